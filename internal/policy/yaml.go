package policy

import (
	"bytes"
	"errors"
	"io"
	"math/big"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// parseYAML reads the one document in data.
func parseYAML(file string, data []byte, maxBytes int) (*node, *LoadError) {
	r := yamlReader{file: file, room: maxBytes, limit: maxBytes, anchored: map[*yaml.Node]anchored{}}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	root := &node{at: Position{file, 1, 1}}
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return root, nil
		}
		if err != nil {
			return nil, r.syntaxError(err, data)
		}
		for _, content := range document.Content {
			n, failure := r.convert(content, 0)
			switch {
			case failure != nil:
				return nil, failure
			case n.kind == nullNode:
			case root.kind != nullNode:
				return nil, failAt(n.at, "a second YAML document starts here; a policy is one document, so merge them")
			default:
				root = n
			}
		}
	}
}

type yamlReader struct {
	file        string
	room, limit int // in bytes, with aliases expanded
	anchored    map[*yaml.Node]anchored
}

// anchored is a converted node, which its aliases share.
type anchored struct {
	node *node
	size int
}

func (r *yamlReader) syntaxError(err error, data []byte) *LoadError {
	at, cause := Position{r.file, 1, 1}, err.Error()
	if e, ok := errors.AsType[*yaml.LoadError](err); ok {
		at.Line, at.Column, cause = max(e.Mark.Line, 1), max(e.Mark.Column, 1), e.Message
	}
	lines := bytes.SplitN(data, []byte("\n"), at.Line+1)
	line, hint := string(lines[min(at.Line, len(lines))-1]), "check the indentation, and put text that starts with * or holds a colon in quotes"
	switch {
	case strings.HasPrefix(line, "```"):
		hint = "remove the Markdown fence around the policy"
	case bytes.Contains(data, []byte("\u00a0")):
		hint = "replace the file's no-break spaces with plain ones"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		hint = "indent with spaces, not tabs"
	}
	return failAt(at, "not valid YAML: %.200s; %s", cause, hint)
}

func (r *yamlReader) convert(y *yaml.Node, depth int) (*node, *LoadError) {
	at := Position{r.file, y.Line, y.Column}
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	known, seen := r.anchored[y]
	before := r.room
	r.room -= max(known.size, len(y.Value), 1)
	switch {
	case depth > maxNesting:
		return nil, failAt(at, "the policy is nested more than %d levels deep; look for an alias inside its own anchor", maxNesting)
	case r.room < 0:
		return nil, failAt(at, "with its aliases expanded, the policy is larger than the limit of %d bytes; use fewer, or raise --max-policy-size", r.limit)
	case seen:
		return known.node, nil
	}
	n := &node{at: at}
	var err *LoadError
	if y.Kind == yaml.ScalarNode {
		err = fillScalar(n, y)
	} else {
		err = r.fillCollection(n, y, depth)
	}
	if y.Anchor != "" {
		r.anchored[y] = anchored{n, before - r.room}
	}
	return n, err
}

func (r *yamlReader) fillCollection(n *node, y *yaml.Node, depth int) *LoadError {
	children := make([]*node, len(y.Content))
	for i, child := range y.Content {
		var err *LoadError
		if children[i], err = r.convert(child, depth+1); err != nil {
			return err
		}
		if child.Anchor == "" {
			child.Content = nil // so that the two trees are never both whole
		}
	}
	if y.Kind == yaml.SequenceNode {
		n.kind, n.items = listNode, children
		return nil
	}
	n.kind = mapNode
	var merged []*node
	for i := 0; i+1 < len(children); i += 2 {
		switch key, value := children[i], children[i+1]; {
		case y.Content[i].ShortTag() != "!!merge":
			n.members = append(n.members, member{key, value})
		case value.kind == listNode:
			merged = append(merged, value.items...)
		default:
			merged = append(merged, value)
		}
	}
	return merge(n, merged)
}

// merge gives n the members of its << mappings that it lacks. Earlier ones win.
func merge(n *node, sources []*node) *LoadError {
	if len(sources) == 0 {
		return nil
	}
	owner := map[string]*node{}
	for _, m := range n.members {
		owner[m.key.text] = n
	}
	for _, source := range sources {
		if source.kind != mapNode {
			return failAt(source.at, "<< takes a mapping, not %s", source.kind)
		}
		for _, m := range source.members {
			if owner[m.key.text] == nil {
				owner[m.key.text] = source
				n.members = append(n.members, m)
			}
		}
	}
	return nil
}

var (
	leadingZero = regexp.MustCompile(`^[-+]?0[0-9_]+$`)
	// The library takes a decimal for text when it does not fit a float64.
	decimalNumber = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)
)

func fillScalar(n *node, y *yaml.Node) *LoadError {
	n.kind, n.text = textNode, y.Value
	plain := y.Style == 0
	switch tag := y.ShortTag(); {
	case tag == "!!null":
		n.kind = nullNode
	case tag == "!!bool":
		n.kind, n.text = boolNode, strings.ToLower(y.Value)
	case plain && leadingZero.MatchString(y.Value):
		return failAt(n.at, "%s is octal to some YAML readers and decimal to others; drop the leading zero, or put it in quotes if it is text", y.Value)
	case tag == "!!int" || tag == "!!float" || plain && decimalNumber.MatchString(y.Value):
		n.kind, n.text = numberNode, strings.ReplaceAll(y.Value, "_", "")
		if len(n.text) < 100 && strings.ContainsAny(n.text, "xob") {
			if whole, ok := new(big.Int).SetString(n.text, 0); ok {
				n.text = whole.String()
			}
		}
	case tag != "!!str" && tag != "!!timestamp" && tag != "!!merge":
		return failAt(n.at, "the YAML tag %s has no meaning here; put text that starts with ! in quotes", tag)
	case plain && strings.IndexAny(y.Value, "“”‘’„«") == 0:
		return failAt(n.at, `%.80s is in curly quotes, which YAML keeps as part of the text; use straight ones (")`, y.Value)
	}
	return nil
}
