package draft

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"
)

func blame(field, format string, args ...any) error {
	return &FieldError{field, fmt.Sprintf(format, args...)}
}

// fieldOf names the input behind a key, where that differs.
var fieldOf = map[string]string{"on_deny": "message", "conditions": "path"}

// check has the loader judge value at p of a policy that holds nothing else, so that its rules and its words
// exist once. There each value has a line to itself, and the line of a problem tells whose it is.
func check(p path, value *node) error {
	var probe probe
	probe.write("", mapOf(member("default", textOf("deny"))).with(p, value))
	if probe.err != nil {
		return probe.err
	}
	if problem, failed := firstProblem(load("probe.json", strings.Join(probe.lines, "\n"))); failed {
		return &FieldError{probe.fields[problem.At.Line-1], problem.Message}
	}
	return nil
}

func checkKey(section, key string) error {
	if key == "" {
		return blame("key", "the change names no tool or category")
	}
	if !utf8.ValidString(key) {
		return blame("key", "the name is not UTF-8 text")
	}
	if err := check(path{section, key}, mapOf()); err != nil {
		return blame("key", "%v", err)
	}
	return nil
}

// A probe is the lines of a JSON document, and the field that each comes from.
type probe struct {
	lines, fields []string
	err           error
}

func (p *probe) line(field, text string) {
	p.lines, p.fields = append(p.lines, text), append(p.fields, field)
}

func (p *probe) write(field string, n *node) {
	s := style{json: true}
	if !n.collection() {
		if !utf8.ValidString(n.text) {
			p.err = blame(field, "the %s is not UTF-8 text", field)
		}
		p.line(field, s.inline(n))
		return
	}
	opening, closing := brackets(n.kind)
	p.line(field, opening)
	for _, c := range n.children {
		p.line(field, s.label(n.kind, c.key))
		p.write(cmp.Or(fieldOf[c.key], c.key, field), c.value)
		p.line(field, ",")
	}
	p.line(field, closing)
}
