package draft

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// The library takes a decimal for text when it does not fit a float64.
var yamlDecimal = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)

func (r *yamlReader) scalar(n *node, y *yaml.Node) {
	n.kind, n.text = textKind, y.Value
	switch tag := y.ShortTag(); {
	case tag == "!!null":
		n.kind = nullKind
	case tag == "!!bool":
		n.kind, n.text = boolKind, strings.ToLower(y.Value)
	case tag == "!!int" || tag == "!!float" || y.Style == 0 && yamlDecimal.MatchString(y.Value):
		n.kind = numberKind
	}
	switch {
	case y.Style&yaml.DoubleQuotedStyle != 0:
		r.quoted(n, `"`, `\`)
	case y.Style&yaml.SingleQuotedStyle != 0:
		r.quoted(n, `'`, `''`)
	case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		r.skipUntil("#" + yamlSpace)
		keeps := strings.Contains(r.text[n.start:r.at], "+")
		if after := r.afterBlanks(r.at); r.has(after, "#") {
			r.at = after
			r.comment()
		}
		r.words(y.Value)
		r.at = r.afterBlanks(r.at)
		for keeps && r.at+1 < len(r.text) && r.endsLine(r.at+1) {
			r.at = r.lineEnd(r.at + 1)
		}
	default:
		r.words(y.Value)
	}
}

// quoted passes over a scalar in which escape starts a pair of bytes that do not end it.
func (r *yamlReader) quoted(n *node, quote, escape string) {
	n.quote = quote[0]
	for r.expect(quote); r.at < len(r.text); r.at++ {
		if r.has(r.at, escape) && r.at+1 < len(r.text) {
			r.at++
		} else if r.has(r.at, quote) {
			r.at++
			return
		}
	}
}

// words passes over a scalar without escapes, whose text differs from its value only in white space.
func (r *yamlReader) words(value string) {
	for word := range strings.FieldsFuncSeq(value, func(c rune) bool { return strings.ContainsRune(yamlSpace, c) }) {
		if r.skipSpace(); !r.has(r.at, word) {
			r.lost = true
			return
		}
		r.at += len(word)
	}
}
