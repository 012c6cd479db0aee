package draft

import (
	"strings"

	"github.com/tailscale/hujson"
)

// parseJSON reads JSON with comments and trailing commas.
func parseJSON(text string) (*document, error) {
	value, err := hujson.Parse([]byte(text + "\n")) // a line comment needs its end
	if err != nil {
		return nil, err
	}
	r := jsonReader{document: &document{text: text, json: true}, line: 1}
	r.root = r.node(value)
	r.skipTo(len(text))
	return r.document, nil
}

type jsonReader struct {
	*document
	at, line int
}

// skipTo passes over what lies between literals, and notes its comments.
func (r *jsonReader) skipTo(end int) {
	r.line += strings.Count(r.text[r.at:end], "\n")
	for r.at < end {
		start := r.at
		switch {
		case r.has(start, "//"):
			r.at = r.lineEnd(start)
		case r.has(start, "/*"):
			r.at += strings.Index(r.text[start+2:], "*/") + len("/**/")
		default:
			r.at++
			continue
		}
		r.comments = append(r.comments, span{start, r.at})
	}
}

func (r *jsonReader) node(value hujson.Value) *node {
	r.skipTo(value.StartOffset)
	n := &node{span: span{value.StartOffset, value.EndOffset}, lead: value.StartOffset}
	switch v := value.Value.(type) {
	case *hujson.Object:
		n.kind = mapKind
		for _, m := range v.Members {
			key := r.node(m.Name)
			c := child{key: key.text, start: key.start, line: r.line}
			c.value = r.node(m.Value)
			n.children = append(n.children, c)
		}
	case *hujson.Array:
		n.kind = listKind
		for _, element := range v.Elements {
			r.skipTo(element.StartOffset)
			c := child{start: element.StartOffset, line: r.line}
			c.value = r.node(element)
			n.children = append(n.children, c)
		}
	case hujson.Literal:
		n.text, r.at = v.String(), value.EndOffset
		switch v.Kind() {
		case '"':
			n.kind = textKind
		case '0':
			n.kind = numberKind
		case 't', 'f':
			n.kind = boolKind
		}
	}
	n.flow, n.written = n.collection(), n.children
	return n
}
