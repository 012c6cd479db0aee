// Package gdbmi drives gdb through its machine interface, MI3: for native
// programs, for Windows programs under Wine, and for recorded runs.
package gdbmi

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A record is one line of gdb's output.
type record struct {
	token int
	kind  byte   // ^ for a result; *, + or = for news; ~, @ or & for text
	class string // such as done or stopped
	value        // its results, or its text
}

// A value is a text, a tuple or a list. A part that is missing reads as empty.
type value struct {
	name  string // empty in most lists
	text  string
	parts []value
}

func (v value) get(name string) value {
	for _, part := range v.parts {
		if part.name == name {
			return part
		}
	}
	return value{}
}

func (v value) str(name string) string { return v.get(name).text }

func (v value) number(name string) int {
	n, _ := strconv.Atoi(v.str(name))
	return n
}

const maxDepth = 64

var errSyntax = errors.New("not a record of gdb's machine interface")

func parseRecord(line string) (record, error) {
	rest := strings.TrimLeft(line, "0123456789")
	if rest == "" {
		return record{}, errSyntax
	}
	r := record{kind: rest[0]}
	r.token, _ = strconv.Atoi(line[:len(line)-len(rest)]) // most records have none
	p := parser{rest: rest[1:]}
	switch r.kind {
	case '~', '@', '&':
		r.text = p.text()
	case '^', '*', '+', '=':
		r.class, p.rest, _ = strings.Cut(p.rest, ",")
		if p.rest != "" {
			r.parts = p.values(0)
		}
	default:
		p.failed = true
	}
	if p.failed || p.rest != "" {
		return record{}, errSyntax
	}
	return r, nil
}

type parser struct {
	rest   string
	failed bool
}

func (p *parser) take(mark string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, mark)
	return found
}

func (p *parser) values(depth int) []value {
	values := []value{p.value(depth)}
	for !p.failed && p.take(",") {
		values = append(values, p.value(depth))
	}
	return values
}

// value takes a name wherever there is one, because gdb strays from its grammar both ways.
func (p *parser) value(depth int) value {
	var v value
	if i := strings.IndexAny(p.rest, `="{[]},`); i > 0 && p.rest[i] == '=' {
		v.name, p.rest = p.rest[:i], p.rest[i+1:]
	}
	switch {
	case depth > maxDepth:
		p.failed = true
	case p.take("{"):
		v.parts = p.until("}", depth+1)
	case p.take("["):
		v.parts = p.until("]", depth+1)
	default:
		v.text = p.text()
	}
	return v
}

func (p *parser) until(closing string, depth int) []value {
	if p.take(closing) {
		return nil
	}
	values := p.values(depth)
	p.failed = p.failed || !p.take(closing)
	return values
}

func (p *parser) text() string {
	var text strings.Builder
	for open := p.take(`"`); open; {
		i := strings.IndexAny(p.rest, `"\`)
		if i < 0 {
			break
		}
		text.WriteString(p.rest[:i])
		p.rest = p.rest[i:]
		if p.take(`"`) {
			return text.String()
		}
		if len(p.rest) < 2 {
			break
		}
		text.WriteByte(p.escape())
	}
	p.failed = true
	return ""
}

func (p *parser) escape() byte {
	if len(p.rest) >= 4 {
		if octal, err := strconv.ParseUint(p.rest[1:4], 8, 8); err == nil {
			p.rest = p.rest[4:]
			return byte(octal)
		}
	}
	c := p.rest[1]
	p.rest = p.rest[2:]
	if i := strings.IndexByte("abefnrtv", c); i >= 0 {
		return "\a\b\x1b\f\n\r\t\v"[i]
	}
	return c
}

// quote makes one parameter of any text. It holds no line end, so it cannot begin another command.
func quote(text string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ' || c == 0x7f:
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}
