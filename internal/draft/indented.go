package draft

import "strings"

// This file edits the collections of YAML's block style.

// insertIndented writes c as the child of n with that index.
func (d *document) insertIndented(n *node, index int, c child) []splice {
	margin := d.margin(n.written[0].start)
	at := d.lineEnd(n.lead) // above the comments on the first child
	gap := ""
	if index > 0 {
		before := n.written[index-1]
		at = d.afterNotes(before.value.end, margin)
		if index > 1 && (n != d.root || spreads(c.value)) && strings.Contains(d.text[n.written[index-2].value.end:before.start], "\n\n") {
			gap = "\n"
		}
	}
	return []splice{paste(at, gap+"\n"+margin+d.style().blockChild(n.kind, c, margin))}
}

// afterNotes returns the end of a value's last line, or of the comments below it that are indented beyond margin.
func (d *document) afterNotes(end int, margin string) int {
	end = d.lineEnd(end)
	for end < len(d.text) && len(d.indent(end+1)) > len(margin) && d.has(d.afterBlanks(end+1), "#") {
		end = d.lineEnd(end + 1)
	}
	return end
}

// replaceIndented writes value in place of the value of c, a child of n.
func (d *document) replaceIndented(n *node, c child, value *node) []splice {
	old, s := c.value, d.style()
	if n.kind == mapKind && spreads(value) && len(d.commentsIn(old.lead, old.end)) == 0 {
		margin := d.margin(c.start)
		return []splice{cut(old.lead, old.end), paste(d.afterNotes(old.end, margin), s.underKey(value, margin))}
	}
	text := s.short(value)
	if old.start == old.lead {
		text = " " + text
	}
	for _, comment := range d.commentsIn(old.start, old.end) { // on the header of a block scalar
		text += " " + comment
	}
	return []splice{{old.span, text}}
}

// removeIndented takes out the lines of the child of n with that index.
func (d *document) removeIndented(n *node, index int, fate commentFate) []splice {
	c := n.written[index]
	start, end := d.lineStart(c.start), d.lineEnd(c.value.end)
	var kept []string
	if fate == keepComments {
		for _, comment := range d.commentsIn(start, end) {
			kept = append(kept, d.margin(c.start)+comment)
		}
	}
	switch {
	case kept != nil:
	case start == 0:
		end = min(end+1, len(d.text))
	case strings.HasSuffix(d.text[:start], "\n\n") && (d.has(end, "\n\n") || end+1 >= len(d.text)):
		start -= 2 // one blank line is enough between its neighbours
	default:
		start--
	}
	removal := splice{span{start, end}, strings.Join(kept, "\n")}
	if len(n.written) > 1 {
		return []splice{removal}
	}
	opening, closing := brackets(n.kind)
	return []splice{paste(n.lead, " "+opening+closing), removal}
}
