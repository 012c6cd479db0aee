package policy

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

// parseJSON reads JSON with comments and trailing commas.
func parseJSON(file string, data []byte) (*node, *LoadError) {
	places := newLocator(file, data)
	if offset, deep := tooDeep(data); deep {
		return nil, failAt(places.find(offset), "the policy is nested more than %d levels deep", maxNesting)
	}
	value, err := hujson.Parse(append(data[:len(data):len(data)], '\n')) // a line comment needs its end
	if err != nil {
		at := Position{file, 1, 1}
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &at.Line, &at.Column) // its only form of position
		cause := errors.Unwrap(err).Error()
		hint := "check the quotes, commas and brackets here"
		if strings.Contains(cause, `invalid literal: "`) {
			hint = `in a string, write a backslash as \\ and a line break as \n`
		}
		return nil, failAt(at, "not valid JSON: %.200s; %s", cause, hint)
	}
	return fromJSON(value, places), nil
}

// tooDeep finds where data passes maxNesting. The parser itself would recurse without bound.
func tooDeep(data []byte) (offset int, deep bool) {
	depth := 0
	for at := 0; at < len(data); at++ {
		switch rest := data[at:]; {
		case rest[0] == '"':
			for at++; at < len(data) && data[at] != '"'; at++ {
				if data[at] == '\\' {
					at++
				}
			}
		case bytes.HasPrefix(rest, []byte("//")):
			comment, _, _ := bytes.Cut(rest, []byte("\n"))
			at += len(comment)
		case bytes.HasPrefix(rest, []byte("/*")):
			comment, _, _ := bytes.Cut(rest[2:], []byte("*/"))
			at += len(comment) + 3
		case rest[0] == '{' || rest[0] == '[':
			if depth++; depth > maxNesting {
				return at, true
			}
		case rest[0] == '}' || rest[0] == ']':
			depth--
		}
	}
	return 0, false
}

func fromJSON(value hujson.Value, places *locator) *node {
	n := &node{at: places.find(value.StartOffset)}
	switch v := value.Value.(type) {
	case *hujson.Object:
		n.kind = mapNode
		for _, m := range v.Members {
			key := fromJSON(m.Name, places)
			n.members = append(n.members, member{key, fromJSON(m.Value, places)})
		}
	case *hujson.Array:
		n.kind = listNode
		for _, element := range v.Elements {
			n.items = append(n.items, fromJSON(element, places))
		}
	case hujson.Literal:
		n.text = v.String()
		switch v.Kind() {
		case '"':
			n.kind = textNode
		case '0':
			n.kind = numberNode
		case 't', 'f':
			n.kind = boolNode
		}
	}
	return n
}
