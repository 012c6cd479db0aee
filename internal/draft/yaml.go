package draft

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// parseYAML reads the first document that is not empty.
func parseYAML(text string) (*document, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var parsed yaml.Node
		if err := decoder.Decode(&parsed); err != nil {
			return nil, err
		}
		if len(parsed.Content) == 1 && parsed.Content[0].Kind == yaml.MappingNode {
			r := yamlReader{document: &document{text: text}, anchored: map[*yaml.Node]*node{}}
			r.preamble()
			r.root = r.node(parsed.Content[0], false)
			for r.skip(); r.take("---") || r.take("..."); {
				r.skip()
			}
			if r.lost {
				return nil, errByHand
			}
			return r.document, nil
		}
	}
}

// A yamlReader follows the library's tree through the text, since that tree does not say where a value ends.
type yamlReader struct {
	*document
	at       int
	lost     bool // the text was not what the tree promised
	anchored map[*yaml.Node]*node
}

const (
	yamlBreaks = "\n\u0085\u2028\u2029"
	yamlSpace  = " \t" + yamlBreaks
)

func (r *yamlReader) skipSpace() {
	r.at = len(r.text) - len(strings.TrimLeft(r.text[r.at:], yamlSpace))
}

func (r *yamlReader) skipUntil(stops string) {
	if i := strings.IndexAny(r.text[r.at:], stops); i >= 0 {
		r.at += i
	} else {
		r.at = len(r.text)
	}
}

// skip passes over white space and comments, and notes the comments that are new.
func (r *yamlReader) skip() {
	for r.skipSpace(); r.has(r.at, "#"); r.skipSpace() {
		r.comment()
	}
}

func (r *yamlReader) comment() {
	start := r.at
	r.skipUntil(yamlBreaks)
	if last := len(r.comments) - 1; last < 0 || r.comments[last].start < start {
		r.comments = append(r.comments, span{start, r.at})
	}
}

// take passes over token if it comes next, and else stays where it is.
func (r *yamlReader) take(token string) bool {
	before := r.at
	if r.skip(); r.has(r.at, token) {
		r.at += len(token)
		return true
	}
	r.at = before
	return false
}

func (r *yamlReader) expect(token string) { r.lost = !r.take(token) || r.lost }

func (r *yamlReader) preamble() {
	for {
		if r.take("%") {
			r.skipUntil("#" + yamlBreaks)
		} else if !r.take("---") && !r.take("...") {
			return
		}
	}
}

// properties passes over an anchor and a tag, in either order.
func (r *yamlReader) properties(y *yaml.Node) {
	anchored := y.Anchor != "" && r.take("&"+y.Anchor)
	if (y.Style&yaml.TaggedStyle != 0 || y.Kind == yaml.ScalarNode && y.Value != "") && r.take("!") {
		r.skipUntil(yamlSpace)
	}
	if y.Anchor != "" && !anchored {
		r.expect("&" + y.Anchor)
	}
}

func (r *yamlReader) node(y *yaml.Node, inFlow bool) *node {
	r.properties(y)
	n := &node{lead: r.at, anchor: y.Anchor}
	if y.Kind == yaml.ScalarNode && y.Value == "" && y.Style&^yaml.TaggedStyle == 0 {
		if inFlow {
			r.at = r.afterBlanks(r.at) // a comma right after the colon would join the key
		}
		n.span = span{r.at, r.at}
	} else {
		r.skip()
		n.start = r.at
		r.content(n, y)
		n.end = r.at
	}
	if y.Anchor != "" {
		r.anchored[y] = n
	}
	return n
}

func (r *yamlReader) content(n *node, y *yaml.Node) {
	switch y.Kind {
	case yaml.AliasNode:
		r.expect("*" + y.Value)
		if target := r.anchored[y.Alias]; target != nil {
			n.kind, n.text, n.children, n.merged, n.flow, n.alias = target.kind, target.text, target.children, target.merged, target.flow, true
		} else {
			r.lost = true
		}
	case yaml.SequenceNode:
		r.list(n, y)
	case yaml.MappingNode:
		r.mapping(n, y)
	default:
		r.scalar(n, y)
	}
}

func (r *yamlReader) list(n *node, y *yaml.Node) {
	if n.kind, n.flow = listKind, y.Style&yaml.FlowStyle != 0; n.flow {
		r.expect("[")
	}
	for _, item := range y.Content {
		r.skip()
		c := child{start: r.at, line: item.Line}
		if !n.flow {
			r.expect("-")
		}
		if c.value = r.node(item, n.flow); n.flow {
			r.take(",")
		}
		n.written = append(n.written, c)
	}
	if n.children = n.written; n.flow {
		r.expect("]")
	}
}

func (r *yamlReader) mapping(n *node, y *yaml.Node) {
	n.kind, n.flow = mapKind, y.Style&yaml.FlowStyle != 0
	braced := n.flow && r.take("{") // [a: b] holds a mapping without braces
	for pair := range slices.Chunk(y.Content, 2) {
		r.skip()
		c := child{start: r.at, line: pair[0].Line}
		if !r.take("? ") {
			r.take("?\n")
		}
		c.key = r.node(pair[0], n.flow).text
		c.bare = !r.take(":")
		if c.value = r.node(pair[1], n.flow); braced {
			r.take(",")
		}
		switch {
		case pair[0].ShortTag() != "!!merge":
			n.children = append(n.children, c)
		case c.value.kind == listKind:
			for _, source := range c.value.children {
				n.merged = append(n.merged, source.value)
			}
			c.key = mergeKey
		default:
			n.merged, c.key = append(n.merged, c.value), mergeKey
		}
		n.written = append(n.written, c)
	}
	if braced {
		r.expect("}")
	}
	inherit(n)
}

// mergeKey stands for << among written members. No tool has this name, while one may be called "<<".
const mergeKey = "\x00<<"

// inherit gives n the members of its << mappings that it lacks. Earlier ones win.
func inherit(n *node) {
	if len(n.merged) == 0 {
		return
	}
	has := map[string]bool{}
	for _, c := range n.children {
		has[c.key] = true
	}
	for _, source := range n.merged {
		for _, c := range source.children {
			if !has[c.key] {
				has[c.key], n.children = true, append(n.children, c)
			}
		}
	}
}
