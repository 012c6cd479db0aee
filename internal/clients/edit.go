package clients

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A draft is a file's text while one entry is edited. Each step parses it again,
// so nodes do not outlive a step. After an error, the steps do nothing.
type draft struct {
	path  string
	entry []string
	data  []byte
	root  *node
	err   error
}

type splice struct {
	span
	text string
}

var errLayout = errors.New("its entry is laid out in a way that Sluice cannot edit")

func (d *draft) at(keys ...string) *node { return d.root.at(d.entry...).at(keys...) }

func (d *draft) raw(n *node) string { return string(d.data[n.start:n.end]) }

// apply takes splices in the order of the text.
func (d *draft) apply(splices ...splice) {
	data := d.data
	for _, s := range slices.Backward(splices) {
		data = slices.Concat(data[:s.start], []byte(s.text), data[s.end:])
	}
	if root, err := parse(d.path, data); err != nil {
		d.err = errLayout
	} else if d.err == nil {
		d.data, d.root = data, root
	}
}

// has reports whether the member stands in one piece, and fails the draft if not.
func (d *draft) has(n *node) bool {
	if n == nil || n.bare() {
		d.err = errLayout
	}
	return d.err == nil
}

func (d *draft) set(n *node, raw string) {
	if d.has(n) {
		d.apply(splice{n.span, raw})
	}
}

func (d *draft) rename(n *node, key string) {
	if d.err != nil {
		return
	}
	var splices []splice
	for _, s := range n.keySpans {
		splices = append(splices, splice{s, d.spell(key)})
	}
	d.apply(splices...)
}

// add puts a member after another.
func (d *draft) add(after *node, key, raw string) {
	if !d.has(after) {
		return
	}
	separator := "," + d.gap(after.lead)
	if d.onItsOwnLine(after) {
		separator = d.newline() + string(d.data[d.indent(after.lead):after.lead])
	}
	dotted := string(d.data[after.lead:after.keySpans[0].start])
	d.apply(splice{span{after.end, after.end}, separator + dotted + d.pair(key, raw)})
}

// remove undoes add, and also copes with a member that has since been moved.
func (d *draft) remove(parent, n *node) {
	if !d.has(n) {
		return
	}
	before := len(bytes.TrimRight(d.data[:n.lead], " \t\r\n"))
	if d.onItsOwnLine(n) {
		start := len(bytes.TrimSuffix(bytes.TrimSuffix(d.data[:d.indent(n.lead)], []byte("\n")), []byte("\r")))
		d.apply(splice{span: span{start, n.end}})
		return
	}
	comma := -1
	if i := slices.Index(parent.children, n); i > 0 {
		comma = d.commaAfter(parent.children[i-1].end)
	}
	switch next := d.commaAfter(n.end); {
	case comma >= 0 && comma == before-1:
		d.apply(splice{span: span{comma, n.end}})
	case next >= 0:
		d.apply(splice{span: span{n.lead, n.end}}, splice{span: span{next, next + 1}})
	case comma >= 0:
		d.apply(splice{span: span{comma, comma + 1}}, splice{span: span{n.lead, n.end}})
	default:
		d.apply(splice{span: span{n.lead, n.end}})
	}
}

// onItsOwnLine reports a member of TOML that no braces enclose, so that no comma goes with it.
func (d *draft) onItsOwnLine(member *node) bool {
	var enclosed func(*node) bool
	enclosed = func(n *node) bool {
		return n.start < member.start && member.end < n.end || slices.ContainsFunc(n.children, enclosed)
	}
	return isTOML(d.path) && !enclosed(d.root)
}

// commaAfter finds the comma that follows a value, past any comments; or -1.
func (d *draft) commaAfter(offset int) int {
	for rest := d.data[offset:]; ; {
		switch rest = bytes.TrimLeft(rest, " \t\r\n"); {
		case bytes.HasPrefix(rest, []byte(",")):
			return len(d.data) - len(rest)
		case bytes.HasPrefix(rest, []byte("/*")):
			_, rest, _ = bytes.Cut(rest[2:], []byte("*/"))
		case bytes.HasPrefix(rest, []byte("//")), bytes.HasPrefix(rest, []byte("#")):
			_, rest, _ = bytes.Cut(rest, []byte("\n"))
		default:
			return -1
		}
	}
}

// indent finds the start of the blanks before offset.
func (d *draft) indent(offset int) int { return len(bytes.TrimRight(d.data[:offset], " \t")) }

// gap is what would part a neighbour from what stands at offset: a new line like its own, or a space.
func (d *draft) gap(offset int) string {
	if start := d.indent(offset); start > 0 && d.data[start-1] == '\n' {
		return d.newline() + string(d.data[start:offset])
	}
	return " "
}

func (d *draft) newline() string {
	if bytes.Contains(d.data, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

func (d *draft) pair(key, raw string) string {
	if isTOML(d.path) {
		return d.spell(key) + " = " + raw
	}
	return d.spell(key) + ": " + raw
}

func (d *draft) spell(key string) string {
	special := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
	}
	if isTOML(d.path) && key != "" && !strings.ContainsFunc(key, special) {
		return key
	}
	return quote(key)
}

// quote spells strings for JSON and TOML alike, with commas between them.
func quote(texts ...string) string {
	var out []byte
	for i, text := range texts {
		if i > 0 {
			out = append(out, ", "...)
		}
		out, _ = jsontext.AppendQuote(out, text) // invalid UTF-8 is replaced, which the check after an edit notices
	}
	return string(out)
}
