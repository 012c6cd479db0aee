package draft

import "strings"

// This file edits the collections of JSON and of YAML's flow style.

// commaAfter returns the offset of the comma that follows c.
func (d *document) commaAfter(c child) (at int, found bool) {
	at = d.nextToken(c.value.end)
	return at, d.has(at, ",")
}

// beforeClosing returns the end of the last token or comment inside n.
func (d *document) beforeClosing(n *node) int {
	at := len(strings.TrimRight(d.text[:n.end-1], " \t\n"))
	if d.endsLine(at) {
		return d.lineEnd(at)
	}
	return at
}

// spell spells a value from a line that has that indent. Only JSON spreads its brackets over lines.
func (d *document) spell(value *node, indent string) string {
	if d.json {
		return d.style().bracketed(value, indent)
	}
	return d.style().inline(value)
}

// insertBracketed writes c as the child of n with that index.
func (d *document) insertBracketed(n *node, index int, c child) []splice {
	s := d.style()
	label := s.label(n.kind, c.key)
	if len(n.written) == 0 {
		if !d.multiline(n.span) {
			return []splice{paste(n.start+1, label+s.inline(c.value))}
		}
		indent := d.indent(n.start) + s.step
		return []splice{paste(d.beforeClosing(n), "\n"+indent+label+d.spell(c.value, indent))}
	}

	neighbour := n.written[max(index-1, 0)]
	indent, end := d.indent(neighbour.start), neighbour.value.end
	if !d.startsLine(neighbour.start) {
		if index == 0 {
			return []splice{paste(neighbour.start, label+s.inline(c.value)+", ")}
		}
		return []splice{paste(end, ", "+label+s.inline(c.value))}
	}
	line := "\n" + indent + label + d.spell(c.value, indent)
	if index == 0 {
		return []splice{paste(d.afterRemarks(n.start+1), line+",")}
	}
	if comma, found := d.commaAfter(neighbour); found {
		return []splice{paste(d.afterRemarks(comma+1), line+",")}
	}
	return []splice{paste(end, ","), paste(d.afterRemarks(end), line)}
}

// afterRemarks returns the end of an offset's line if only comments are left on it, and else the offset.
func (d *document) afterRemarks(at int) int {
	end := at
	for !d.endsLine(end) {
		i, found := d.commentFrom(d.afterBlanks(end))
		if !found {
			return at
		}
		end = d.comments[i].end
	}
	return d.lineEnd(end)
}

// replaceBracketed writes value in place of the value of c.
func (d *document) replaceBracketed(c child, value *node) []splice {
	old, text := c.value, d.style().inline(value)
	if d.startsLine(c.start) {
		text = d.spell(value, d.indent(c.start))
	}
	switch {
	case c.bare:
		return []splice{paste(old.lead, ": "+text)}
	case old.end == old.lead: // nothing follows the colon
		text = " " + text
	case d.has(old.end, "#"):
		text += " "
	}
	return []splice{{old.span, text}}
}

// removeBracketed takes out the child of n with that index, and one comma.
func (d *document) removeBracketed(n *node, index int, fate commentFate) []splice {
	c := n.written[index]
	start, end := c.start, c.value.end
	var kept string
	if fate == keepComments {
		for _, comment := range d.commentsIn(start, end) {
			kept += comment + "\n" + d.indent(start)
		}
	}
	outside := len(d.commentsIn(n.start, start)) + len(d.commentsIn(end, n.end))
	if len(n.written) == 1 && kept == "" && outside == 0 {
		return []splice{cut(n.start+1, n.end-1)}
	}

	var splices []splice
	comma, followed := d.commaAfter(c)
	switch {
	case followed && comma == d.afterBlanks(end):
		end = comma + 1
	case followed:
		splices = append(splices, cut(comma, comma+1))
	case index > 0:
		comma, _ = d.commaAfter(n.written[index-1])
		splices = append(splices, cut(comma, comma+1))
	}
	switch after := d.afterBlanks(end); {
	case kept != "" && !d.startsLine(start):
		kept = " " + kept
	case d.startsLine(start) && d.endsLine(end):
		kept = strings.TrimRight(kept, " \t\n")
		if end = after; kept == "" {
			start = d.lineStart(start) - 1
		}
	case d.startsLine(start), followed && d.nextToken(end) == after:
		end = after
	case !d.has(end, "#"):
		start = d.beforeBlanks(start)
	}
	return append(splices, splice{span{start, end}, kept})
}
