package policy

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A glob matches names. Unlike in a shell, * also matches slashes: a name is not a path.
type glob struct {
	text    string
	pattern string // for doublestar; empty when text has no special character
}

const globSpecials = `*?[]{}\`

var everyName = newGlob("*")

// Slashes become a character that no name holds, and "/**/" may be a single slash.
var hideSlashes = strings.NewReplacer("/**/", "{\x00,\x00*\x00}", "**", "*", "/", "\x00")

func newGlob(text string) glob {
	if !strings.ContainsAny(text, globSpecials) {
		return glob{text: text}
	}
	return glob{text, hideSlashes.Replace(text)}
}

func (l *loader) glob(n *node, what string) glob { return l.checkedGlob(n, l.name(n, what)) }

// checkedGlob compiles text, which n spells.
func (l *loader) checkedGlob(n *node, text string) glob {
	const maxChoices = 1024 // the matcher tries each in turn
	g := newGlob(text)
	choices := 1
	for _, group := range strings.Split(g.pattern, "{")[1:] {
		choices = min(choices*(strings.Count(group, ",")+1), maxChoices+1)
	}
	if !doublestar.ValidatePattern(g.pattern) {
		l.fail(n.at, `%.80q is not a valid glob; close its brackets and braces, or put \ before them`, n.text)
	} else if choices > maxChoices {
		l.fail(n.at, "the glob has more than %d alternatives; split it", maxChoices)
	}
	return g
}

func (g glob) literal() bool { return g.pattern == "" }

// match also takes a name that is the glob's own text, special characters and all.
func (g glob) match(name string) bool {
	return name == g.text || g.text == "*" ||
		!g.literal() && doublestar.MatchUnvalidated(g.pattern, strings.ReplaceAll(name, "/", "\x00"))
}

// overlaps reports whether one name might match both. It errs towards yes.
func (g glob) overlaps(other glob) bool {
	switch {
	case g.literal():
		return other.match(g.text)
	case other.literal():
		return g.match(other.text)
	}
	ends := func(g glob) (prefix, suffix string) {
		return g.pattern[:strings.IndexAny(g.pattern, globSpecials)], g.pattern[strings.LastIndexAny(g.pattern, globSpecials)+1:]
	}
	prefix1, suffix1 := ends(g)
	prefix2, suffix2 := ends(other)
	return (strings.HasPrefix(prefix1, prefix2) || strings.HasPrefix(prefix2, prefix1)) &&
		(strings.HasSuffix(suffix1, suffix2) || strings.HasSuffix(suffix2, suffix1))
}
