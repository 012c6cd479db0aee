package clients

import (
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// parseJSON takes comments and trailing commas, and a file with nothing else.
func parseJSON(data []byte) (*node, error) {
	value, err := hujson.Parse(slices.Concat(data, []byte("\n"))) // which ends a last comment
	if err != nil {
		if _, err := hujson.Parse(slices.Concat([]byte("{}"), data, []byte("\n"))); err == nil {
			return &node{kind: objectNode}, nil
		}
		cause, _, quotes := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), "invalid literal")
		if quotes { // what follows may be a secret
			cause += "invalid value"
		}
		return nil, errors.New(cause)
	}
	root := fromJSON(value)
	if !root.is(objectNode) {
		return nil, errors.New("it is not a JSON object")
	}
	return root, nil
}

func fromJSON(value hujson.Value) *node {
	n := &node{span: span{value.StartOffset, value.EndOffset}}
	switch v := value.Value.(type) {
	case hujson.Literal:
		if n.text = v.String(); v.Kind() == '"' {
			n.kind = stringNode
		}
	case *hujson.Array:
		n.kind = arrayNode
		for _, element := range v.Elements {
			n.children = append(n.children, fromJSON(element))
		}
	case *hujson.Object:
		n.kind = objectNode
		for _, member := range v.Members {
			name, child := fromJSON(member.Name), fromJSON(member.Value)
			child.key, child.keySpans, child.lead = name.text, []span{name.span}, name.start
			n.children = append(n.children, child)
		}
	}
	return n
}
