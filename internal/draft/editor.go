package draft

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

var errByHand = errors.New("this change cannot be made safely in the way the policy is written; edit the text")

// A commentFate says what becomes of the comments inside what is removed.
type commentFate bool

const (
	keepComments commentFate = true
	dropComments commentFate = false
)

// An editor changes a document one value at a time. It makes each change twice, to the data and to the text,
// and goes on only if the new text reads as the new data. After an error it does nothing.
type editor struct {
	*document
	err error
}

func (e *editor) at(p path) *node { return e.root.at(p...) }

// put writes value at p. A scalar takes over the quotes of the one that it replaces.
func (e *editor) put(p path, value *node) {
	if old := e.at(p); old != nil && !value.collection() {
		if old.kind != nullKind && old.text == value.text {
			return
		}
		if old.quote != 0 {
			value = &node{kind: textKind, text: value.text, quote: old.quote}
		}
	}
	e.edit(p, value, keepComments)
}

// push appends item to the list at p, which need not exist.
func (e *editor) push(p path, item *node) {
	if list := e.at(p); list.collection() {
		e.put(p.item(len(list.children)), item)
	} else {
		e.put(p, listOf(item))
	}
}

// drop removes what is at p, if anything.
func (e *editor) drop(p path, fate commentFate) {
	if e.at(p) != nil {
		e.edit(p, nil, fate)
	}
}

// inherited reports that a merge key supplies p, so that dropping it would not be the end of it.
func (e *editor) inherited(p path) bool { return e.at(p[:len(p)-1]).inherits(p[len(p)-1]) }

func (e *editor) edit(p path, value *node, fate commentFate) {
	if e.err != nil {
		return
	}
	want := e.root.with(p, value)
	splices, anchor, err := e.plan(p, want, fate)
	if err != nil {
		e.err = err
		return
	}
	next, err := parse(e.spliced(splices))
	switch {
	case err == nil && next.json == e.json && want.equal(next.root) && (fate == dropComments || len(next.comments) == len(e.comments)):
		e.document = next
	case anchor != "":
		e.err = fmt.Errorf("other parts of the policy share this one through the anchor &%s, and would change with it; edit the text", anchor)
	default:
		e.err = errByHand
	}
}

// plan returns the splices that make the text agree with want, which differs from it only at p, and an anchor
// that they touch. Where p leads through an alias or a merge key, that place gets a copy of its own.
func (d *document) plan(p path, want *node, fate commentFate) (splices []splice, anchor string, err error) {
	n := d.root
	for depth, key := range p {
		anchor = cmp.Or(n.anchor, anchor)
		index, last := n.find(n.written, key), depth == len(p)-1
		if last && len(want.children) < len(n.children) {
			if n.inherits(key) {
				return nil, "", fmt.Errorf("%.80q comes from a << merge key, which other parts of the policy may share; edit the text", key)
			}
			return d.remove(n, index, fate), cmp.Or(n.written[index].value.firstAnchor(), anchor), nil
		}
		want = want.at(key)
		if index < 0 {
			return d.insert(n, member(key, want)), anchor, nil
		}
		c := n.written[index]
		if last || c.value.alias || len(c.value.written) == 0 && len(d.commentsIn(c.value.start, c.value.end)) == 0 {
			return d.replace(n, c, want), cmp.Or(c.value.anchor, anchor), nil
		}
		n = c.value
	}
	return nil, "", errByHand
}

func (d *document) insert(n *node, c child) []splice {
	index := d.place(n, c)
	if index > 0 && c.value.collection() && c.value.leaf() {
		if like := n.written[index-1].value; like.kind == c.value.kind && len(like.written) > 0 {
			c.value = c.value.inline(like.flow && !d.multiline(like.span))
		}
	}
	if n.flow {
		return d.insertBracketed(n, index, c)
	}
	return d.insertIndented(n, index, c)
}

// place returns where a person would put c: an action first, a setting with those at the top, all else last.
func (d *document) place(n *node, c child) int {
	switch {
	case n.kind == listKind || c.value.collection() || len(n.written) == 0:
	case n == d.root:
		if i := slices.IndexFunc(n.written, func(c child) bool { return c.value.collection() || c.value.kind == nullKind }); i > 0 {
			return i
		}
	case c.key == "action" && len(n.merged) == 0:
		return 0
	}
	return len(n.written)
}

func (d *document) replace(n *node, c child, value *node) []splice {
	if n.flow {
		return d.replaceBracketed(c, value)
	}
	return d.replaceIndented(n, c, value)
}

func (d *document) remove(n *node, index int, fate commentFate) []splice {
	if n.flow {
		return d.removeBracketed(n, index, fate)
	}
	return d.removeIndented(n, index, fate)
}
