package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/wire"
)

// A Call is what [Policy.Decide] judges.
type Call struct {
	Tool      string
	Arguments wire.Value // an object, or absent
	Files     Files      // nil where the server's file system is out of reach

	Definition *Definition // where the policy needs it, and the tool has one

	Server, Grant string // for CEL, as is Now
	Now           time.Time
	Marks         []string // that the grant has, where the policy reads them
	Repeats       int      // from the session's [Streak], where the policy counts them

	// Trace, if set, is told of each rule that is looked at, in order.
	Trace func(Step)
	seen  []Seen
}

// A Decision is the policy's answer to a call, before any count is consulted.
type Decision struct {
	Verdict Verdict
	Rule    *Rule
	Reason  string   // why it is denied or pending, in words for the agent; never holds an argument's value
	Charges []Charge // what an allowed call must take, all or none

	ApprovalTimeout time.Duration // of a pending call
	NeedsAnother    bool          // its caller may not approve it
	Marks           []string      // that the call sets, if it runs
	Redaction       *Redaction    // of its result, or nil
}

// denial gives the rule's own message, or else the reason.
func denial(rule *Rule, reason string) Decision {
	return Decision{Verdict: Denied, Rule: rule, Reason: cmp.Or(rule.Message, reason)}
}

// cannotCheck denies a call that a rule cannot judge. The agent always hears what was expected.
func cannotCheck(rule *Rule, path *argPath, cause error) Decision {
	reason := fmt.Sprintf("%s cannot be checked: %v.", path.text, cause)
	if rule.Message != "" {
		reason = rule.Message + " " + reason
	}
	return Decision{Verdict: Denied, Rule: rule, Reason: reason}
}

// Decide judges a tool call. Every block that matches applies, and the strictest outcome wins.
func (p *Policy) Decide(call Call) Decision {
	var room [4]*block
	blocks, listing := p.match(room[:0], call.Tool, call.Definition)
	for _, b := range blocks {
		call.note(&b.rule, "block")
	}
	if rule := p.hiddenBy(call.Tool, blocks); rule != nil {
		call.note(rule, "hide")
		return denial(rule, notAllowed(call.Tool))
	}
	if rule := p.deniedBy(blocks, listing); rule != nil && (call.Definition != nil || len(p.categories) == 0) {
		call.note(rule, map[bool]string{true: "default", false: "action"}[rule == &p.fallback.rule])
		return denial(rule, notAllowed(call.Tool))
	}
	if d, denied := p.checkDefinition(call); denied {
		call.note(d.Rule, "definition")
		return d
	}
	if d, denied := validate(blocks, &call); denied {
		return d
	}
	for _, b := range blocks {
		for _, e := range b.require {
			if f := e.evaluate(&call, "require"); f.cause != nil {
				return cannotCheck(&e.rule, f.condition.path, f.cause)
			} else if f.truth == isFalse {
				return denial(&e.rule, fmt.Sprintf("%s is allowed only when %s.", shortName(call.Tool), f.condition))
			}
		}
	}
	for _, b := range blocks {
		for _, e := range b.denyIf {
			switch f := e.evaluate(&call, "deny_if"); {
			case f.cause != nil:
				return cannotCheck(&e.rule, f.condition.path, f.cause)
			case len(e.conditions) == 0:
				return denial(&e.rule, notAllowed(call.Tool))
			case f.truth == isTrue:
				return denial(&e.rule, fmt.Sprintf("%s is not allowed when %s.", shortName(call.Tool), e))
			}
		}
	}
	if d, denied := checkRepeats(blocks, &call); denied {
		return d
	}
	d := charge(Decision{Verdict: Allowed, Rule: cmp.Or(listing, &p.fallback.rule), Marks: marksOf(blocks)}, blocks, &call)
	if d.Verdict == Denied {
		return d
	}
	d.Redaction = redactionOf(blocks)
	return p.ask(d, blocks, listing != nil, &call)
}

// Lists reports whether a call's tool stays in tools/list.
func (p *Policy) Lists(call Call) bool {
	blocks, listing := p.match(nil, call.Tool, call.Definition)
	// A changed description must not reach the model, which is what it would be for.
	if _, denied := p.checkDefinition(call); denied || p.hiddenBy(call.Tool, blocks) != nil {
		return false
	}
	return !p.hideDenied || !p.deniesAll(blocks, listing)
}

// AlwaysDenies reports whether a call's tool is denied whatever its arguments.
func (p *Policy) AlwaysDenies(call Call) bool {
	return !p.Lists(call) || p.deniesAll(p.match(nil, call.Tool, call.Definition))
}

func (p *Policy) deniesAll(blocks []*block, listing *Rule) bool {
	return p.deniedBy(blocks, listing) != nil || slices.ContainsFunc(blocks, func(b *block) bool {
		return slices.ContainsFunc(b.denyIf, func(e *entry) bool { return len(e.conditions) == 0 })
	})
}

// HidesTools reports whether any tool can be left out of tools/list.
func (p *Policy) HidesTools() bool {
	return p.hideDenied || len(p.hide) > 0 || p.needs != nil ||
		slices.ContainsFunc(p.allBlocks(), func(b *block) bool { return b.action == hide })
}

// match appends the blocks that apply to a tool, and returns the one that lists it, if any.
func (p *Policy) match(blocks []*block, tool string, definition *Definition) (matched []*block, listing *Rule) {
	if b := p.exact[tool]; b != nil {
		blocks = append(blocks, b)
	}
	for _, b := range p.globs {
		if b.glob.match(tool) {
			blocks = append(blocks, b)
		}
	}
	if len(blocks) > 0 {
		listing = &blocks[0].rule
	}
	if definition != nil {
		if b := p.categories[p.CategoryOf(tool, definition.Category)]; b != nil {
			if blocks = append(blocks, b); listing == nil && !definition.Late {
				listing = &b.rule
			}
		}
	}
	return append(blocks, p.everyTool...), listing
}

func (p *Policy) hiddenBy(tool string, blocks []*block) *Rule {
	for i := range p.hide {
		if p.hide[i].glob.match(tool) {
			return &p.hide[i].rule
		}
	}
	return withAction(blocks, hide)
}

func (p *Policy) deniedBy(blocks []*block, listing *Rule) *Rule {
	if listing == nil && !p.fallback.allow && !p.fallback.ask {
		return &p.fallback.rule
	}
	return withAction(blocks, deny)
}

func withAction(blocks []*block, a action) *Rule {
	for _, b := range blocks {
		if b.action == a {
			return &b.actionRule
		}
	}
	return nil
}

func (p *Policy) allBlocks() []*block {
	return slices.Concat(slices.Collect(maps.Values(p.exact)), p.globs, slices.Collect(maps.Values(p.categories)), p.everyTool)
}

func notAllowed(tool string) string { return shortName(tool) + " is not allowed by the policy." }

func shortName(tool string) string { return fmt.Sprintf("%.128s", tool) }
