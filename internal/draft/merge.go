package draft

import (
	"fmt"

	"github.com/aymanbagabas/go-udiff"
)

// Merge joins two edits of one text. It fails if they touch the same lines, or if the
// result does not load, or has a rule in a block where neither of them put it.
func Merge(original, theirs, ours string) (string, bool) {
	edits, ok := udiff.Merge(udiff.Lines(original, theirs), udiff.Lines(original, ours))
	merged, err := udiff.Apply(original, edits)
	var blocks [4]map[[2]string]string
	for i, text := range []string{original, theirs, ours, merged} {
		if err == nil {
			blocks[i], err = gists(text)
		}
	}
	for _, some := range blocks {
		for key := range some {
			was, a, b, got := blocks[0][key], blocks[1][key], blocks[2][key], blocks[3][key]
			ok = ok && (a == was && got == b || b == was && got == a || a == b && got == a || a != was && b != was && a != "" && b != "")
		}
	}
	return merged, ok && err == nil
}

// gists says what each block holds, wherever it stands. A new policy's text is empty.
func gists(text string) (map[[2]string]string, error) {
	if text == "" {
		return nil, nil
	}
	outline, err := Read("merged", text)
	if err != nil {
		return nil, err
	}
	all := map[[2]string]string{}
	for _, b := range outline.Blocks {
		gist := fmt.Sprint(b.Action, b.Settings, b.Others)
		for _, item := range b.Items {
			gist += "\n" + item.Words
		}
		all[[2]string{b.Section, b.Key}] = gist
	}
	return all, nil
}
