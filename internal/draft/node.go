package draft

import (
	"slices"
	"strconv"
	"strings"
)

// A node is a value, with its place in the text if it was read from one.
// Nodes are never changed once built, and reading methods take nil for an absent one.
type node struct {
	kind     kind
	text     string  // of a scalar
	children []child // the data: merge keys are resolved
	flow     bool    // a collection in brackets; when rendered, on one line
	quote    byte    // that a scalar is in, or 0

	span           // without its anchor and tag
	lead    int    // where its colon, dash, anchor and tag end
	anchor  string // that it defines
	alias   bool   // the span is an alias, and the children's places are the anchor's
	written []child
	merged  []*node // the mappings after <<
}

// A child is a member of a mapping, or an item of a list.
type child struct {
	key   string // empty in a list
	value *node
	start int // of its key or dash
	line  int
	bare  bool // a key without a colon, as in {a, b}
}

type span struct{ start, end int }

type kind uint8

const (
	nullKind kind = iota
	boolKind
	numberKind
	textKind
	listKind
	mapKind
)

// A path leads to a node by keys, and by indexes in decimal.
type path []string

func (p path) to(key string) path  { return append(slices.Clip(p), key) }
func (p path) item(index int) path { return p.to(strconv.Itoa(index)) }

func textOf(text string) *node { return &node{kind: textKind, text: text} }

func member(key string, value *node) child { return child{key: key, value: value} }

func mapOf(members ...child) *node { return &node{kind: mapKind, children: members} }

func listOf(items ...*node) *node {
	n := &node{kind: listKind}
	for _, item := range items {
		n.children = append(n.children, child{value: item})
	}
	return n
}

// inline returns n, to be written on one line or not.
func (n *node) inline(flow bool) *node {
	styled := *n
	styled.flow = flow
	return &styled
}

func (n *node) collection() bool { return n != nil && n.kind >= listKind }

// leaf reports that n holds no collection.
func (n *node) leaf() bool {
	return !slices.ContainsFunc(n.children, func(c child) bool { return c.value.collection() })
}

func (n *node) all() []child {
	if n == nil {
		return nil
	}
	return n.children
}

// scalar returns n's text, which is empty for null.
func (n *node) scalar() string {
	if n == nil || n.kind == nullKind {
		return ""
	}
	return n.text
}

// word returns n as the loader reads a keyword.
func (n *node) word() string { return keyword(n.scalar()) }

func keyword(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// find returns the index of key among n's children or its written ones, or -1.
func (n *node) find(among []child, key string) int {
	if n.kind != listKind {
		return slices.IndexFunc(among, func(c child) bool { return c.key == key })
	}
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(among) {
		return i
	}
	return -1
}

func (n *node) at(p ...string) *node {
	for _, key := range p {
		if n == nil {
			return nil
		}
		i := n.find(n.children, key)
		if i < 0 {
			return nil
		}
		n = n.children[i].value
	}
	return n
}

// inherits reports that a merge key would supply key, were it not written.
func (n *node) inherits(key string) bool {
	return n != nil && slices.ContainsFunc(n.merged, func(source *node) bool { return source.at(key) != nil })
}

// with returns n's data with value at p, or without p if value is nil.
// It makes the mappings on the way, and appends what a collection lacks.
func (n *node) with(p path, value *node) *node {
	if len(p) == 0 {
		return value
	}
	out := mapOf()
	if n.collection() {
		out = &node{kind: n.kind, flow: n.flow && len(n.children) > 0, children: slices.Clone(n.children)}
	}
	value = n.at(p[0]).with(p[1:], value)
	switch i := out.find(out.children, p[0]); {
	case value == nil:
		out.children = slices.Delete(out.children, i, i+1)
	case i >= 0:
		out.children[i].value = value
	case out.kind == listKind:
		out.children = append(out.children, child{value: value})
	default:
		out.children = append(out.children, member(p[0], value))
	}
	return out
}

// equal compares data, in which the order of keys does not count.
func (n *node) equal(other *node) bool {
	if other == nil || n.kind != other.kind || n.scalar() != other.scalar() || len(n.children) != len(other.children) {
		return false
	}
	var byKey map[string]*node
	for i, c := range n.children {
		twin := other.children[i].value
		if other.children[i].key != c.key {
			if byKey == nil {
				byKey = make(map[string]*node, len(other.children))
				for _, o := range other.children {
					byKey[o.key] = o.value
				}
			}
			twin = byKey[c.key]
		}
		if !c.value.equal(twin) && !sameProse(c, twin) {
			return false
		}
	}
	return true
}

// sameProse overlooks the line end that a YAML block scalar gains or loses at the end of a file, where it means nothing.
func sameProse(c child, twin *node) bool {
	return (c.key == "reason" || c.key == "on_deny" || c.key == "description") && twin != nil &&
		c.value.kind == textKind && twin.kind == textKind && strings.TrimRight(c.value.text, "\n") == strings.TrimRight(twin.text, "\n")
}

// firstAnchor returns an anchor that is defined in n's text, or "".
func (n *node) firstAnchor() string {
	if n.alias || n.anchor != "" {
		return n.anchor
	}
	for _, c := range n.written {
		if anchor := c.value.firstAnchor(); anchor != "" {
			return anchor
		}
	}
	return ""
}
