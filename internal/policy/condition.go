package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/quota"
	"github.com/sluice/sluice/internal/wire"
)

type operator string

const (
	opEq        operator = "eq"
	opNeq       operator = "neq"
	opIn        operator = "in"
	opNotIn     operator = "not_in"
	opLt        operator = "lt"
	opLte       operator = "lte"
	opGt        operator = "gt"
	opGte       operator = "gte"
	opRegex     operator = "regex"
	opContains  operator = "contains"
	opExists    operator = "exists"
	opWithin    operator = "within"
	opNotWithin operator = "not_within"
	opHostIn    operator = "host_in"
	opHostNotIn operator = "host_not_in"
)

var operatorNames = []string{
	"eq", "neq", "in", "not_in", "lt", "lte", "gt", "gte", "regex", "contains", "exists",
	"within", "not_within", "host_in", "host_not_in",
}

// negated reports whether op holds where its twin does not.
func (op operator) negated() bool {
	return op == opNeq || op == opNotIn || op == opNotWithin || op == opHostNotIn
}

// A condition compares one argument. Which operand is set depends on op.
type condition struct {
	at       Position
	path     *argPath
	op       operator
	optional bool

	values       []scalar
	exists       bool
	pattern      *regexp.Regexp
	folders      []string
	resolveLinks bool
	hosts        []glob
	mark         string // that it reads, in place of an argument
	expression   *expression
}

// A scalar is a string, number or boolean in a form that compares exactly.
type scalar struct {
	kind   wire.Type
	text   string // a string's content, or canonical JSON
	number quota.Amount
}

func (s scalar) equal(other scalar) bool { return s.kind == other.kind && s.text == other.text }

func (s scalar) String() string {
	if s.kind == wire.String {
		return string(wire.Quote(s.text))
	}
	return s.text
}

func numberScalar(n quota.Amount) scalar { return scalar{wire.Number, n.String(), n} }

// scalarOf fails for what is no scalar, and for a number too long to compare.
func scalarOf(v wire.Value) (s scalar, ok bool) {
	switch v.Type() {
	case wire.String:
		return scalar{kind: wire.String, text: v.Text()}, true
	case wire.Bool:
		return scalar{kind: wire.Bool, text: string(v)}, true
	case wire.Number:
		n, err := quota.ParseAmount(string(v))
		return numberScalar(n), err == nil
	default:
		return scalar{}, false
	}
}

// condition returns nil when too little of it is right to go on.
func (l *loader) condition(n *node, over quantifier) *condition {
	f := l.fields(n, "a condition", "path", "op", "value", "optional", "resolve_links", "cel")
	if f.get("cel") != nil {
		return l.expression(f)
	}
	path, value := l.need(f, "path", "args.amount"), l.need(f, "value", "100")
	c := &condition{
		at:           n.at,
		op:           operator(l.keyword(l.need(f, "op", "eq"), "operator", operatorNames...)),
		optional:     l.boolean(f.get("optional"), "optional", false),
		resolveLinks: l.boolean(f.get("resolve_links"), "resolve_links", l.resolveLinks),
	}
	if path == nil || value == nil || c.op == "" {
		return nil
	}
	if c.optional && over != every {
		l.fail(f.get("optional").at, "optional is for conditions under require; here an absent argument already fires nothing")
	}
	if links := f.get("resolve_links"); links != nil && c.op != opWithin && c.op != opNotWithin {
		l.fail(links.at, "resolve_links is for within and not_within; remove it")
	}
	if l.operand(c, value); strings.HasPrefix(path.text, "marks.") {
		l.markCondition(c, path, over)
	} else {
		c.path = l.path(path, "path")
	}
	return c
}

func (l *loader) operand(c *condition, n *node) {
	what := "the value of " + string(c.op)
	switch c.op {
	case opEq, opNeq, opContains:
		c.values = []scalar{l.scalar(n, what)}
	case opIn, opNotIn:
		for _, item := range l.list(n, what) {
			c.values = append(c.values, l.scalar(item, "each value of "+string(c.op)))
		}
	case opLt, opLte, opGt, opGte:
		c.values = []scalar{numberScalar(l.number(n, what))}
	case opExists:
		c.exists = l.boolean(n, what, true)
	case opRegex:
		var err error
		if c.pattern, err = regexp.Compile(l.text(n, what)); err != nil {
			l.fail(n.at, "%.200s; the syntax is RE2, which has no look-around and no back-references", err.Error())
		}
	case opWithin, opNotWithin:
		for _, item := range l.oneOrMany(n, what) {
			c.folders = append(c.folders, l.folder(item))
		}
	case opHostIn, opHostNotIn:
		for _, item := range l.oneOrMany(n, what) {
			c.hosts = append(c.hosts, l.host(item))
		}
	default: // no document spells the others as an op
	}
}

func (l *loader) scalar(n *node, what string) scalar {
	switch n.kind {
	case textNode:
		return scalar{kind: wire.String, text: n.text}
	case boolNode:
		return scalar{kind: wire.Bool, text: n.text}
	case numberNode:
		return numberScalar(l.number(n, what))
	case nullNode:
		l.fail(n.at, "%s cannot be null, which counts as absent; use op: exists, or optional: true", what)
	default:
		l.fail(n.at, "%s must be text, a number or a boolean, not %s; for several values use in or not_in", what, n.kind)
	}
	return scalar{}
}

var phrases = map[operator]string{
	opEq: "is", opNeq: "is not", opIn: "is one of", opNotIn: "is none of",
	opLt: "is less than", opLte: "is at most", opGt: "is more than", opGte: "is at least",
	opRegex: "matches", opContains: "contains", opWithin: "is within", opNotWithin: "is outside",
	opHostIn: "has a host among", opHostNotIn: "has a host other than",
}

// String words the condition for the agent: "args.amount is at most 500".
func (c *condition) String() string {
	const shown = 12
	operands := slices.Clone(c.folders)
	switch {
	case c.expression != nil:
		return fmt.Sprintf("%.300s", strings.Join(strings.Fields(c.expression.source), " "))
	case c.mark != "":
		return "the caller has the mark " + c.mark
	case c.op == opExists && c.exists:
		return c.path.text + " is given"
	case c.op == opExists:
		return c.path.text + " is left out"
	case c.pattern != nil:
		operands = []string{c.pattern.String()}
	}
	for _, value := range c.values[:min(len(c.values), shown+1)] {
		operands = append(operands, value.String())
	}
	for _, host := range c.hosts[:min(len(c.hosts), shown+1)] {
		operands = append(operands, host.text)
	}
	if len(operands) > shown {
		operands = append(operands[:shown], "…")
	}
	if len(operands) == 0 {
		operands = []string{"an empty list"}
	}
	return c.path.text + " " + phrases[c.op] + " " + strings.Join(operands, ", ")
}
