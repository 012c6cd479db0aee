package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/risk"
)

// A Definition is what the gate knows of a tool from its pin.
type Definition struct {
	Category risk.Category
	Schema   *Schema
	Late     bool // it came after the server's first listing, and nobody has accepted it
	Changed  bool // the server now describes it otherwise
}

// OnToolChange is what happens to a tool that no longer matches its pin.
type OnToolChange string

// The values of on_tool_change.
const (
	WarnOfChange OnToolChange = "warn"
	BlockChange  OnToolChange = "block"
	AllowChange  OnToolChange = "allow"
)

// An override gives the tools that match it a category.
type override struct {
	glob     glob
	category risk.Category
	at       Position
}

// anyName stands for the tools of a category. Unlike "*", it is not all_tools.
var anyName = newGlob("**")

func categoryNames() []string {
	names := make([]string, len(risk.Categories))
	for i, c := range risk.Categories {
		names[i] = string(c)
	}
	return names
}

// definitions reads the keys that speak of tools' definitions, once all other blocks are known.
func (l *loader) definitions(p *Policy, f fields) {
	for _, m := range l.members(f.get("categories"), "categories") {
		category := risk.Category(l.keyword(m.key, "category", categoryNames()...))
		if first := p.categories[category]; first != nil && category != "" {
			l.fail(m.key.at, "the category %s is already on line %d; keep one, or merge the two", category, first.rule.At.Line)
		}
		p.categories[category] = l.block(m.value, Rule{ID: "/categories/" + string(category), At: m.key.at}, anyName)
		p.categories[category].category = category
	}
	for _, m := range l.members(f.get("risk"), "risk") {
		p.overrides = append(p.overrides, override{l.glob(m.key, "the tool name"), risk.Category(l.keyword(m.value, "category", categoryNames()...)), m.key.at})
	}
	slices.SortStableFunc(p.overrides, func(a, b override) int {
		return slices.Index(risk.Categories, a.category) - slices.Index(risk.Categories, b.category)
	})
	if n := f.get("risk"); len(p.overrides) > 0 && len(p.categories) == 0 {
		l.warn(n.at, "risk can never match: the policy has no categories; add some, or remove it")
	}
	change := f.get("on_tool_change")
	p.OnToolChange = cmp.Or(OnToolChange(l.keyword(change, "on_tool_change", "warn", "block", "allow")), WarnOfChange)
	need := func(rule Rule) {
		if p.needs == nil || rule.At.Line < p.needs.At.Line {
			p.needs = &rule
		}
	}
	if p.OnToolChange == BlockChange {
		p.changeRule = Rule{ID: "/on_tool_change", At: change.at}
		need(p.changeRule)
	}
	if len(p.categories) > 0 {
		need(Rule{ID: "/categories", At: f.get("categories").at})
	}
	for _, b := range p.allBlocks() {
		if b.validate != nil {
			need(Rule{ID: b.validate.ID, At: b.validate.At})
		}
	}
}

// NeedsDefinitions reports whether a [Call] must come with its tool's definition.
func (p *Policy) NeedsDefinitions() bool { return p.needs != nil }

// CategoryOf returns a tool's category under p, given the one that was pinned.
// An override by name wins over those by glob, of which the most severe does.
func (p *Policy) CategoryOf(tool string, pinned risk.Category) risk.Category {
	if at := slices.IndexFunc(p.overrides, func(o override) bool { return o.glob.text == tool }); at >= 0 {
		return p.overrides[at].category
	}
	if at := slices.IndexFunc(p.overrides, func(o override) bool { return o.glob.match(tool) }); at >= 0 {
		return p.overrides[at].category
	}
	return pinned
}

// checkDefinition denies a call whose tool has no definition, or one that is blocked.
func (p *Policy) checkDefinition(call Call) (d Decision, denied bool) {
	switch {
	case p.needs == nil:
		return d, false
	case call.Definition == nil:
		return denial(p.needs, "The server has not listed a tool "+shortName(call.Tool)+", and the policy needs its definition."), true
	case call.Definition.Changed && p.OnToolChange == BlockChange:
		return denial(&p.changeRule, "The server has changed the definition of "+shortName(call.Tool)+", and nobody has accepted that."), true
	}
	return d, false
}

// validate denies a call that breaks its tool's schema, if any block asks for that.
func validate(blocks []*block, call *Call) (d Decision, denied bool) {
	for _, b := range blocks {
		if b.validate == nil {
			continue
		}
		err := call.Definition.Schema.check(call.Arguments)
		if call.Trace != nil {
			truth := truthOf(err == nil)
			call.Trace(Step{b.validate, "validate_arguments", truth, []Seen{{"the arguments fit the pinned schema", "args", call.Arguments, opSchema, truth}}})
		}
		if err != nil {
			return denial(b.validate, fmt.Sprintf("The arguments of %s will not do: %v.", shortName(call.Tool), err)), true
		}
		break
	}
	return d, false
}
