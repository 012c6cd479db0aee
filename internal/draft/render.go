package draft

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/sluice/sluice/internal/visible"
)

// A style spells values as a document does.
type style struct {
	json     bool
	step     string // one level of indentation
	dashStep string // of a YAML list under its key; may be empty
}

var (
	plainInFlow = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([\pL_/]([\pL\pN_./ -]*[\pL\pN_./-])?|[0-9]+([smhdw/][a-z0-9]*))$`)
	})
	plainInBlock = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\pL[\pL\pN_./ ,;'()!?-]*[\pL\pN.)!?]$`) })
	yamlWord     = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

func unseen(r rune) bool { return r != ' ' && (!unicode.IsPrint(r) || visible.Hidden(r)) }

// quote spells text in double quotes, with only the escapes that JSON and YAML share.
func quote(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case r == '\n':
			out.WriteString(`\n`)
		case r <= 0xFFFF && unseen(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}

func (s style) scalar(n *node, inFlow bool) string {
	switch {
	case n.kind == nullKind:
		return "null"
	case n.kind != textKind:
		return n.text
	case s.json || n.quote == '"' || strings.ContainsFunc(n.text, unseen):
	case n.quote == '\'':
		return "'" + strings.ReplaceAll(n.text, "'", "''") + "'"
	case yamlWord.MatchString(n.text):
	case plainInFlow().MatchString(n.text), !inFlow && plainInBlock().MatchString(n.text):
		return n.text
	}
	return quote(n.text)
}

// label returns what precedes the value of a child of that kind of collection, in brackets.
func (s style) label(parent kind, key string) string {
	if parent == listKind {
		return ""
	}
	return s.scalar(textOf(key), true) + ": "
}

func brackets(k kind) (opening, closing string) {
	if k == listKind {
		return "[", "]"
	}
	return "{", "}"
}

// inline spells n on one line, as it may stand in brackets.
func (s style) inline(n *node) string {
	if !n.collection() {
		return s.scalar(n, true)
	}
	parts := make([]string, len(n.children))
	for i, c := range n.children {
		parts[i] = s.label(n.kind, c.key) + s.inline(c.value)
	}
	opening, closing := brackets(n.kind)
	return opening + strings.Join(parts, ", ") + closing
}

// spreads reports that n is to take several lines.
func spreads(n *node) bool { return len(n.children) > 0 && !n.flow }

// bracketed spells n in brackets, from a line that has that indent.
func (s style) bracketed(n *node, indent string) string {
	if !spreads(n) {
		return s.inline(n)
	}
	parts := make([]string, len(n.children))
	for i, c := range n.children {
		parts[i] = "\n" + indent + s.step + s.label(n.kind, c.key) + s.bracketed(c.value, indent+s.step)
	}
	opening, closing := brackets(n.kind)
	return opening + strings.Join(parts, ",") + "\n" + indent + closing
}

// short spells n on one line in YAML's block style.
func (s style) short(n *node) string {
	if n.collection() {
		return s.inline(n)
	}
	return s.scalar(n, false)
}

// blockChild spells c in YAML's block style. Its first line lacks the margin.
func (s style) blockChild(parent kind, c child, margin string) string {
	switch {
	case parent == listKind && spreads(c.value):
		return "- " + strings.TrimLeft(s.blockChildren(c.value, margin+"  "), "\n ")
	case parent == listKind:
		return "- " + s.short(c.value)
	case spreads(c.value):
		return s.scalar(textOf(c.key), true) + ":" + s.underKey(c.value, margin)
	default:
		return s.label(parent, c.key) + s.short(c.value)
	}
}

// underKey spells n below a key that has that margin, each line after a line end.
func (s style) underKey(n *node, margin string) string {
	if n.kind == listKind {
		return s.blockChildren(n, margin+s.dashStep)
	}
	return s.blockChildren(n, margin+s.step)
}

func (s style) blockChildren(n *node, margin string) string {
	var out strings.Builder
	for _, c := range n.children {
		out.WriteString("\n" + margin + s.blockChild(n.kind, c, margin))
	}
	return out.String()
}
