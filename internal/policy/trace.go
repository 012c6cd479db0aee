package policy

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/wire"
)

// A Truth is what came of looking at a rule or a condition.
type Truth string

// The truths.
const (
	Holds       Truth = "holds"
	Fails       Truth = "does not hold"
	Undecidable Truth = "undecidable"
)

func truthOf(holds bool) Truth {
	if holds {
		return Holds
	}
	return Fails
}

func (t truth) public() Truth {
	return [...]Truth{isTrue: Holds, isFalse: Fails, undecidable: Undecidable, ambiguous: Undecidable}[t]
}

// A Step is one rule that [Policy.Decide] has looked at.
type Step struct {
	Rule *Rule
	// Kind is the rule's key in the format: block (one that matches), hide, default, action, definition,
	// validate_arguments, require, deny_if, max_repeats, limits or require_approval_if.
	Kind  string
	Truth Truth
	Seen  []Seen
}

// A Seen is a value that a rule has read.
type Seen struct {
	Condition string     // in words
	Path      string     // "args" where the rule reads all arguments; marks.NAME for a mark
	Value     wire.Value // nil if it is absent; the value in the way, if the path cannot be followed
	Op        operator
	Truth     Truth
}

// The operators of what is read other than by a condition.
const (
	opRepeats operator = "max_repeats"
	opSchema  operator = "validate_arguments"
	opCharge  operator = "limit"
)

// OnlyPresence reports whether it mattered only that the value is given, not what it is.
func (s Seen) OnlyPresence() bool { return s.Op == opExists }

// note tells the call's trace of a rule that reads nothing.
func (call *Call) note(rule *Rule, kind string) {
	if call.Trace != nil {
		call.Trace(Step{Rule: rule, Kind: kind, Truth: Holds})
	}
}

// see keeps a value for the step that is being taken.
func (call *Call) see(c *condition, v wire.Value, f finding) {
	if call.Trace != nil {
		call.seen = append(call.seen, Seen{c.String(), c.path.text, v, c.op, f.truth.public()})
	}
}

// step ends the step that is being taken.
func (call *Call) step(rule *Rule, kind string, truth Truth) {
	if call.Trace != nil {
		call.Trace(Step{rule, kind, truth, call.seen})
		call.seen = nil
	}
}

// reached is follow, but gives the value in the way where that fails.
func reached(v wire.Value, steps []step) wire.Value {
	for ; len(steps) > 0; steps = steps[:len(steps)-1] {
		if found, err := follow(v, steps); err == nil {
			return found
		}
	}
	return v
}

func (call *Call) traceLimit(limit *Limit) {
	if call.Trace == nil {
		return
	}
	for _, path := range []*argPath{limit.per, limit.costFrom} {
		if path != nil {
			call.seen = append(call.seen, Seen{"the limit counts by " + path.text, path.text, reached(call.Arguments, path.steps), opCharge, Holds})
		}
	}
	call.step(&limit.Rule, "limits", Holds)
}

// Rules returns every rule about tools that a [Step] can name, in the file's order.
func (p *Policy) Rules() (rules []*Rule) {
	for i := range p.hide {
		rules = append(rules, &p.hide[i].rule)
	}
	for _, b := range p.allBlocks() {
		if rules = append(rules, &b.rule); b.action != allow {
			rules = append(rules, &b.actionRule)
		}
		if b.validate != nil {
			rules = append(rules, b.validate)
		}
		if b.maxRepeats > 0 {
			rules = append(rules, &b.repeatRule)
		}
		for _, e := range slices.Concat(b.require, b.denyIf) {
			rules = append(rules, &e.rule)
		}
		for _, a := range b.askIf {
			rules = append(rules, &a.rule)
		}
		for _, limit := range b.limits {
			rules = append(rules, &limit.Rule)
		}
	}
	slices.SortFunc(rules, func(a, b *Rule) int {
		return cmp.Or(a.At.Line-b.At.Line, a.At.Column-b.At.Column, cmp.Compare(a.ID, b.ID))
	})
	return rules
}
