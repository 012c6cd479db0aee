package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/wire"
)

// holds compares an argument, nil if it is absent. An error means that the
// condition is undecidable, and says what was expected without quoting v.
func (c *condition) holds(v wire.Value, files Files) (bool, error) {
	if v == nil {
		return c.optional || c.op == opExists && !c.exists, nil
	}
	var match bool
	var err error
	switch c.op {
	case opExists:
		return c.exists, nil
	case opEq, opNeq, opIn, opNotIn:
		match, err = c.among(v)
	case opLt, opLte, opGt, opGte:
		return c.orders(v)
	case opContains:
		return c.containedIn(v)
	case opRegex, opWithin, opNotWithin, opHostIn, opHostNotIn:
		if v.Type() != wire.String {
			return false, wrongType(wire.String.String(), v)
		}
		match, err = c.matchesText(v.Text(), files)
	default:
	}
	return match != c.op.negated(), err
}

func (c *condition) matchesText(text string, files Files) (bool, error) {
	switch c.op {
	case opRegex:
		return c.pattern.MatchString(text), nil
	case opWithin, opNotWithin:
		return c.within(text, files)
	default:
		host, err := hostOf(text)
		return slices.ContainsFunc(c.hosts, func(g glob) bool { return g.match(host) }), err
	}
}

var errLongNumber = errors.New("it must be a number of a workable size")

func wrongType(want string, v wire.Value) error {
	return fmt.Errorf("it must be %s, not %s", want, v.Type())
}

func (c *condition) among(v wire.Value) (bool, error) {
	if len(c.values) == 0 {
		return false, nil
	}
	if !slices.ContainsFunc(c.values, func(s scalar) bool { return s.kind == v.Type() }) {
		var kinds []string
		for _, s := range c.values {
			if !slices.Contains(kinds, s.kind.String()) {
				kinds = append(kinds, s.kind.String())
			}
		}
		return false, wrongType(strings.Join(kinds, " or "), v)
	}
	got, ok := scalarOf(v)
	if !ok {
		return false, errLongNumber
	}
	return slices.ContainsFunc(c.values, got.equal), nil
}

func (c *condition) orders(v wire.Value) (bool, error) {
	if v.Type() != wire.Number {
		return false, wrongType(wire.Number.String(), v)
	}
	got, ok := scalarOf(v)
	if !ok {
		return false, errLongNumber
	}
	switch got.number.Compare(c.values[0].number) {
	case -1:
		return c.op == opLt || c.op == opLte, nil
	case 0:
		return c.op == opLte || c.op == opGte, nil
	default:
		return c.op == opGt || c.op == opGte, nil
	}
}

func (c *condition) containedIn(v wire.Value) (bool, error) {
	want := c.values[0]
	switch {
	case v.Type() == wire.String && want.kind == wire.String:
		return strings.Contains(v.Text(), want.text), nil
	case v.Type() != wire.Array && want.kind == wire.String:
		return false, wrongType("a string or a list", v)
	case v.Type() != wire.Array:
		return false, wrongType(wire.Array.String(), v)
	}
	var doubt error
	for element := range v.Elements() {
		got, ok := scalarOf(element)
		if ok && got.equal(want) {
			return true, nil
		}
		if doubt == nil && element.Given() && (!ok || got.kind != want.kind) {
			doubt = fmt.Errorf("each of its elements must be %s", want.kind)
		}
	}
	return false, doubt
}
