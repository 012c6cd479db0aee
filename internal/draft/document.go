package draft

import (
	"cmp"
	"slices"
	"strings"
)

// A document is a text, and what stands where in it.
type document struct {
	text     string
	json     bool
	root     *node
	comments []span // in order
}

// parse tells the syntaxes apart as the loader does.
func parse(text string) (*document, error) {
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "/") {
		if d, err := parseJSON(text); err == nil {
			return d, nil
		}
	}
	return parseYAML(text)
}

// A splice puts text in place of a span.
type splice struct {
	span
	text string
}

func cut(start, end int) splice        { return splice{span: span{start, end}} }
func paste(at int, text string) splice { return splice{span{at, at}, text} }

// spliced applies splices in the order of the text, and then of the slice.
func (d *document) spliced(splices []splice) string {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	at := 0
	for _, s := range splices {
		out.WriteString(d.text[at:max(at, s.start)])
		out.WriteString(s.text)
		at = max(at, s.end)
	}
	out.WriteString(d.text[at:])
	return out.String()
}

func (d *document) lineStart(at int) int { return strings.LastIndexByte(d.text[:at], '\n') + 1 }

// lineEnd returns the offset of the next line end, or the end of the text.
func (d *document) lineEnd(at int) int {
	if i := strings.IndexByte(d.text[at:], '\n'); i >= 0 {
		return at + i
	}
	return len(d.text)
}

// indent returns the blanks that start the line of an offset.
func (d *document) indent(at int) string {
	start := d.lineStart(at)
	return d.text[start:d.afterBlanks(start)]
}

// margin returns the spaces that line up with an offset in YAML's block style, where only dashes can precede it.
func (d *document) margin(at int) string { return strings.Repeat(" ", at-d.lineStart(at)) }

func (d *document) afterBlanks(at int) int {
	return len(d.text) - len(strings.TrimLeft(d.text[at:], " \t"))
}

func (d *document) beforeBlanks(at int) int { return len(strings.TrimRight(d.text[:at], " \t")) }

func (d *document) startsLine(at int) bool { return d.beforeBlanks(at) == d.lineStart(at) }
func (d *document) endsLine(at int) bool   { return d.afterBlanks(at) == d.lineEnd(at) }
func (d *document) multiline(s span) bool  { return strings.Contains(d.text[s.start:s.end], "\n") }

func (d *document) has(at int, prefix string) bool { return strings.HasPrefix(d.text[at:], prefix) }

// commentFrom returns the index of the first comment that starts at or after an offset.
func (d *document) commentFrom(at int) (index int, startsThere bool) {
	return slices.BinarySearchFunc(d.comments, at, func(c span, at int) int { return cmp.Compare(c.start, at) })
}

func (d *document) commentsIn(start, end int) (texts []string) {
	from, _ := d.commentFrom(start)
	to, _ := d.commentFrom(end)
	for _, c := range d.comments[from:to] {
		texts = append(texts, d.text[c.start:c.end])
	}
	return texts
}

// nextToken skips white space and comments.
func (d *document) nextToken(at int) int {
	for {
		at = len(d.text) - len(strings.TrimLeft(d.text[at:], " \t\n"))
		i, found := d.commentFrom(at)
		if !found {
			return at
		}
		at = d.comments[i].end
	}
}

// nesting returns by how much the document first indents a collection of that kind under a key.
func (d *document) nesting(n *node, of kind) (step string, found bool) {
	for _, c := range n.written {
		v := c.value
		if v.alias || len(v.written) == 0 {
			continue
		}
		if first := v.written[0].start; n.kind == mapKind && v.kind == of && v.flow == d.root.flow &&
			d.multiline(span{c.start, first}) && d.startsLine(first) && d.startsLine(c.start) {
			return strings.TrimPrefix(d.indent(first), d.indent(c.start)), true
		}
		if step, found = d.nesting(v, of); found {
			return step, true
		}
	}
	return "", false
}

// style returns the document's habits, for new text to follow.
func (d *document) style() style {
	s := style{json: d.json}
	s.step, _ = d.nesting(d.root, mapKind)
	if members := d.root.written; s.step == "" && d.root.flow && len(members) > 0 {
		s.step = d.indent(members[0].start)
	}
	s.step = cmp.Or(s.step, "  ")
	var found bool
	if s.dashStep, found = d.nesting(d.root, listKind); !found {
		s.dashStep = s.step
	}
	return s
}
