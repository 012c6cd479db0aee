package clients

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

func parseTOML(data []byte) (*node, error) {
	// The parser sees only syntax. The decoder also refuses a key that is set twice.
	if err := toml.Unmarshal(data, &struct{}{}); err != nil {
		if placed, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := placed.Position()
			err = fmt.Errorf("line %d, column %d: %w", line, column, err)
		}
		return nil, err
	}
	var parser unstable.Parser
	parser.Reset(data)
	root := &node{kind: objectNode}
	for table := root; parser.NextExpression(); {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			table.assign(expression, data)
		} else {
			table = root.descend(expression.Key())
		}
	}
	return root, parser.Error()
}

func spanOf(n *unstable.Node) span { return span{int(n.Raw.Offset), int(n.Raw.Offset + n.Raw.Length)} }

// descend follows a dotted key, and makes the tables on its way.
func (n *node) descend(keys unstable.Iterator) *node {
	for keys.Next() {
		key := string(keys.Node().Data)
		child := n.at(key)
		if child == nil {
			child = &node{kind: objectNode, key: key}
			n.children = append(n.children, child)
		}
		child.keySpans = append(child.keySpans, spanOf(keys.Node()))
		n = child
	}
	return n
}

func (n *node) assign(pair *unstable.Node, data []byte) {
	member := n.descend(pair.Key())
	member.fill(pair.Value(), data)
	// The parser gives the range of the pair, but not that of an array or a table in it.
	whole, afterKey := spanOf(pair), member.keySpans[len(member.keySpans)-1].end
	member.lead, member.span = whole.start, span{whole.end - len(bytes.TrimLeft(data[afterKey:whole.end], " \t=")), whole.end}
}

func (n *node) fill(value *unstable.Node, data []byte) {
	n.span = spanOf(value)
	switch children := value.Children(); value.Kind {
	case unstable.Array:
		for n.kind = arrayNode; children.Next(); {
			element := &node{}
			element.fill(children.Node(), data)
			n.children = append(n.children, element)
		}
	case unstable.InlineTable:
		for n.kind = objectNode; children.Next(); {
			n.assign(children.Node(), data)
		}
	case unstable.String:
		n.kind, n.text = stringNode, string(value.Data)
	default:
		n.kind, n.text = scalarNode, string(value.Data)
	}
}
