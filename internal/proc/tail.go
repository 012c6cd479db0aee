package proc

import (
	"bytes"
	"io"
	"strings"
	"sync"
)

const tailBytes = 2048

// A tail passes a stream on, and keeps its end.
type tail struct {
	copyTo io.Writer

	mu   sync.Mutex
	kept []byte
	cut  bool
}

// Write never fails: a child must not block because nobody reads its log.
func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	if t.kept = append(t.kept, p...); len(t.kept) > tailBytes {
		t.kept, t.cut = t.kept[:copy(t.kept, t.kept[len(t.kept)-tailBytes:])], true
	}
	t.mu.Unlock()
	if t.copyTo != nil {
		_, _ = t.copyTo.Write(p)
	}
	return len(p), nil
}

// String starts at a line, or else a word, so that no secret is cut loose from what marks it as one.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := bytes.TrimSpace(t.kept)
	if t.cut {
		start := bytes.IndexByte(kept, '\n')
		if start < 0 {
			start = bytes.IndexByte(kept, ' ')
		}
		kept = kept[start+1:]
	}
	return strings.ToValidUTF8(string(kept), "\uFFFD")
}
