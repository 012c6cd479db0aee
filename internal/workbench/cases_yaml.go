package workbench

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/wire"
)

// A caseReader reads YAML nodes, and gathers what is wrong with them. An absent node is nil.
type caseReader struct {
	file     string
	room     int // in bytes, with aliases expanded
	problems []policy.Problem
}

func (r *caseReader) at(n *yaml.Node) policy.Position {
	return policy.Position{File: r.file, Line: max(n.Line, 1), Column: max(n.Column, 1)}
}

func (r *caseReader) fail(n *yaml.Node, format string, args ...any) {
	if p := (policy.Problem{At: r.at(n), Message: fmt.Sprintf(format, args...)}); len(r.problems) < 100 && !slices.Contains(r.problems, p) {
		r.problems = append(r.problems, p)
	}
}

// parse returns the one document in data, with its aliases resolved, or nil.
func (r *caseReader) parse(data []byte) *yaml.Node {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(policy.Text(data)))
	err := decoder.Decode(&document)
	if err == nil {
		if err = decoder.Decode(&second); err == nil {
			r.fail(&second, "a second YAML document starts here; put its cases in the first, or in a file of their own")
		}
	}
	switch e, placed := errors.AsType[*yaml.LoadError](err); {
	case err != nil && !errors.Is(err, io.EOF) && placed:
		r.fail(&yaml.Node{Line: e.Mark.Line, Column: e.Mark.Column}, "not valid YAML: %.200s; check the indentation and the quotes", e.Message)
	case err != nil && !errors.Is(err, io.EOF):
		r.fail(&document, "not valid YAML: %.200s", err.Error())
	case len(document.Content) == 0:
		r.fail(&document, "the file is empty, or its text is damaged; it needs a list under cases")
	case r.resolve(&document, 0):
		return document.Content[0]
	}
	return nil
}

func (r *caseReader) resolve(n *yaml.Node, depth int) bool {
	const maxDepth = 64
	if r.room -= len(n.Value) + 1; r.room < 0 || depth > maxDepth {
		r.fail(n, "with its aliases expanded, the file is over %d bytes or %d levels deep; split it, or use fewer aliases", policy.MaxBytes, maxDepth)
		return false
	}
	for i, child := range n.Content {
		if child.Kind == yaml.AliasNode {
			n.Content[i] = child.Alias
		}
		if !r.resolve(n.Content[i], depth+1) {
			return false
		}
	}
	return true
}

// mapping takes any keys where none are known.
func (r *caseReader) mapping(n *yaml.Node, what string, known ...string) map[string]*yaml.Node {
	members := map[string]*yaml.Node{}
	if n == nil {
		return members
	} else if n.Kind != yaml.MappingNode {
		r.fail(n, "%s must be a mapping of keys to values", what)
		return members
	}
	for pair := range slices.Chunk(n.Content, 2) {
		switch key := r.text(pair[0], "a key"); {
		case pair[0].ShortTag() == "!!merge":
			r.fail(pair[0], "a case file cannot merge with <<; write the keys out")
		case len(known) > 0 && !slices.Contains(known, key):
			r.fail(pair[0], "unknown key %.80q in %s; %s", key, what, policy.Hint(key, known))
		case members[key] != nil:
			r.fail(pair[0], "the key %.80q is given twice; keep one", key)
		default:
			members[key] = pair[1]
		}
	}
	return members
}

func (r *caseReader) list(n *yaml.Node, what string) []*yaml.Node {
	if n == nil {
		return nil
	} else if n.Kind != yaml.SequenceNode || len(n.Content) == 0 {
		r.fail(n, "%s must be a list of one item or more", what)
		return nil
	}
	return n.Content
}

func (r *caseReader) text(n *yaml.Node, what string) string {
	if n == nil {
		return ""
	} else if n.Kind != yaml.ScalarNode || n.Value == "" {
		r.fail(n, "%s must be text, and not empty", what)
	}
	return n.Value
}

func caseKeyword[T ~string](r *caseReader, n *yaml.Node, what string, known []T) T {
	word := strings.ToLower(r.text(n, what))
	if word != "" && !slices.Contains(known, T(word)) {
		names := make([]string, len(known))
		for i, name := range known {
			names[i] = string(name)
		}
		r.fail(n, "unknown value %.80q for %s; %s", word, what, policy.Hint(word, names))
	}
	return T(word)
}

func (r *caseReader) object(n *yaml.Node, what string) wire.Value {
	if n == nil {
		return nil
	} else if n.Kind != yaml.MappingNode {
		r.fail(n, "%s must be a mapping of keys to values", what)
	}
	return r.appendJSON(nil, n)
}

var jsonNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`) })

// appendJSON copies a number's digits, which a float64 would round.
func (r *caseReader) appendJSON(out []byte, n *yaml.Node) []byte {
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.MappingNode:
		r.mapping(n, "the value") // for its keys' faults
		out = append(out, '{')
		for i := 0; i+1 < len(n.Content); i += 2 {
			if i > 0 {
				out = append(out, ',')
			}
			out = r.appendJSON(append(wire.AppendQuote(out, n.Content[i].Value), ':'), n.Content[i+1])
		}
		return append(out, '}')
	case n.Kind == yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range n.Content {
			if i > 0 {
				out = append(out, ',')
			}
			out = r.appendJSON(out, item)
		}
		return append(out, ']')
	case tag == "!!null":
		return append(out, "null"...)
	case tag == "!!bool" && (strings.EqualFold(n.Value, "true") || strings.EqualFold(n.Value, "false")):
		return append(out, strings.ToLower(n.Value)...)
	case n.Style == 0 && jsonNumber().MatchString(n.Value):
		return append(out, n.Value...)
	case tag != "!!str" && tag != "!!timestamp":
		r.fail(n, "JSON has no value like %.80s; write a number in plain decimal digits, and put text in quotes", n.Value)
	}
	return wire.AppendQuote(out, n.Value)
}
