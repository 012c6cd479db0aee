package policy

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/wire"
)

// A quantifier says how an entry reads a list under [*].
type quantifier uint8

const (
	every quantifier = iota // require
	some                    // deny_if and require_approval_if
)

// An entry is conditions that must hold together.
type entry struct {
	rule       Rule
	over       quantifier
	conditions []*condition
	root       group
}

// A group is the conditions about one value: the arguments, or an element of a
// list. Conditions over the same list share a group, and so speak of the same element.
type group struct {
	checks []check
	lists  []*listGroup
}

type check struct {
	steps []step // from the group's value
	*condition
}

type listGroup struct {
	steps []step     // from the outer group's value to the list
	first *condition // to name in a message
	group
}

func (l *loader) entry(conditions []*node, rule Rule, over quantifier) *entry {
	e := &entry{rule: rule, over: over}
	for _, n := range conditions {
		if c := l.condition(n, over); c != nil {
			e.conditions = append(e.conditions, c)
			e.root.add(c.path.steps, c)
		}
	}
	return e
}

func (g *group) add(steps []step, c *condition) {
	each := slices.Index(steps, eachElement)
	if each < 0 {
		g.checks = append(g.checks, check{steps, c})
		return
	}
	at := slices.IndexFunc(g.lists, func(list *listGroup) bool { return slices.Equal(list.steps, steps[:each]) })
	if at < 0 {
		at, g.lists = len(g.lists), append(g.lists, &listGroup{steps: steps[:each], first: c})
	}
	g.lists[at].add(steps[each+1:], c)
}

type truth uint8

const (
	isTrue truth = iota
	isFalse
	undecidable
	ambiguous // the call has a key that differs only by case from one that the entry reads
)

// Which truth prevails when two meet. Ambiguity always does, so nothing is skipped in search of it.
var (
	inConjunction = [...]int{isTrue: 0, undecidable: 1, isFalse: 2, ambiguous: 3}
	inDisjunction = [...]int{isFalse: 0, isTrue: 1, undecidable: 2, ambiguous: 3}
)

// A finding is the truth of an entry or a part of it, and why it is not true.
type finding struct {
	truth     truth
	condition *condition
	cause     error
}

func (f *finding) meet(other finding, rank *[4]int) {
	if rank[other.truth] > rank[f.truth] {
		*f = other
	}
}

func doubt(c *condition, cause error) finding {
	if _, ok := errors.AsType[*wire.CaseError](cause); ok {
		return finding{ambiguous, c, cause}
	}
	return finding{undecidable, c, cause}
}

// evaluate is one step of a decision, of the given kind.
func (e *entry) evaluate(call *Call, kind string) finding {
	f := e.root.evaluate(call.Arguments, e.over, call)
	call.step(&e.rule, kind, f.truth.public())
	return f
}

func (g *group) evaluate(v wire.Value, over quantifier, call *Call) finding {
	all := finding{truth: isTrue}
	for _, c := range g.checks {
		all.meet(c.evaluate(v, call), &inConjunction)
	}
	for _, list := range g.lists {
		all.meet(list.evaluateEach(v, over, call), &inConjunction)
	}
	return all
}

func (c check) evaluate(from wire.Value, call *Call) (f finding) {
	v, err := follow(from, c.steps)
	holds := false
	switch {
	case err != nil:
		v = reached(from, c.steps)
	case c.mark != "":
		holds = slices.Contains(call.Marks, c.mark)
		v = wire.Value(strconv.FormatBool(holds))
	case c.expression != nil:
		holds, err = c.expression.holds(call)
	default:
		holds, err = c.holds(v, call.Files)
	}
	if err != nil {
		f = doubt(c.condition, err)
	} else if !holds {
		f = finding{truth: isFalse, condition: c.condition}
	}
	call.see(c.condition, v, f)
	return f
}

func (g *listGroup) evaluateEach(v wire.Value, over quantifier, call *Call) finding {
	list, err := follow(v, g.steps)
	if err == nil && list == nil {
		return g.evaluate(nil, over, call)
	} else if err == nil && list.Type() != wire.Array {
		err = &shapeError{wire.Array, list.Type()}
	}
	if err != nil {
		call.see(g.first, reached(v, g.steps), doubt(g.first, err))
		return doubt(g.first, err)
	}
	result, rank := finding{truth: isTrue}, &inConjunction
	if over == some {
		result, rank = finding{truth: isFalse, condition: g.first}, &inDisjunction
	}
	for element := range list.Elements() {
		result.meet(g.evaluate(element, over, call), rank)
	}
	return result
}

// String words the entry for the agent.
func (e *entry) String() string {
	parts := make([]string, len(e.conditions))
	for i, c := range e.conditions {
		parts[i] = c.String()
	}
	return strings.Join(parts, " and ")
}
