package clients

import (
	"bytes"
	"path/filepath"
	"slices"
)

type kind int

const (
	scalarNode kind = iota // a number, a date, true, false or null
	stringNode
	arrayNode
	objectNode
)

// A span is a range of a file's bytes.
type span struct{ start, end int }

// A node is a value of JSON or TOML, and where it stands. The nil node is an absent one.
type node struct {
	span     // empty for a TOML table without braces
	kind     kind
	text     string
	children []*node

	// Of an object's member:
	key      string
	keySpans []span // TOML may spell a table's key many times
	lead     int    // where the member starts, which in TOML may be at a dotted prefix
}

func isTOML(path string) bool { return filepath.Ext(path) == ".toml" }

func parse(path string, data []byte) (*node, error) {
	// Spaces in place of a byte order mark keep every offset.
	if rest, marked := bytes.CutPrefix(data, []byte("\ufeff")); marked {
		data = append([]byte("   "), rest...)
	}
	if isTOML(path) {
		return parseTOML(data)
	}
	return parseJSON(data)
}

// at follows keys. Of two members with one key the last counts, as in the clients' parsers.
func (n *node) at(keys ...string) *node {
	if len(keys) == 0 {
		return n
	}
	if n.is(objectNode) {
		for _, child := range slices.Backward(n.children) {
			if child.key == keys[0] {
				return child.at(keys[1:]...)
			}
		}
	}
	return nil
}

func (n *node) is(k kind) bool { return n != nil && n.kind == k }

func (n *node) bare() bool { return n.span == span{} }

func (n *node) String() string {
	if n == nil {
		return ""
	}
	return n.text
}

func (n *node) members() []*node {
	if !n.is(objectNode) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.children), func(child *node) bool { return n.at(child.key) != child })
}

func (n *node) strings() (texts []string) {
	if n.is(arrayNode) {
		for _, child := range n.children {
			texts = append(texts, child.text)
		}
	}
	return texts
}

// flat reports whether n is absent, or of this kind and holds only plain values.
func (n *node) flat(k kind) bool {
	return n == nil || n.kind == k && !slices.ContainsFunc(n.children, func(child *node) bool { return child.kind > stringNode })
}
