package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Stance is what a policy does with a tool before it reads a call's arguments.
type Stance string

// The stances.
const (
	Allows Stance = "allow"
	Asks   Stance = "require_approval"
	Denies Stance = "deny"
	Hides  Stance = "hide"
)

// A Standing is all that a policy holds for one tool.
type Standing struct {
	Stance     Stance   `json:"action"`
	Rule       string   `json:"rule"` // that gives the stance
	Line       int      `json:"line"`
	Limits     []string `json:"limits"`     // in words, such as "10 a minute"
	Conditions int      `json:"conditions"` // entries that read a call's arguments
}

// Standing gathers the blocks that match a call's tool.
func (p *Policy) Standing(call Call) (s Standing) {
	blocks, listing := p.match(nil, call.Tool, call.Definition)
	var denies, asks *Rule
	if d, denied := p.checkDefinition(call); denied {
		denies = d.Rule
	}
	if listing == nil && p.fallback.ask {
		asks = &p.fallback.rule
	}
	always := func(e *entry, rule **Rule) {
		if len(e.conditions) == 0 {
			*rule = cmp.Or(*rule, &e.rule)
		} else {
			s.Conditions++
		}
	}
	for _, b := range blocks {
		s.Conditions += len(b.require)
		for _, e := range b.denyIf {
			always(e, &denies)
		}
		for _, a := range b.askIf {
			always(a.entry, &asks)
		}
		for _, limit := range b.limits {
			s.Limits = append(s.Limits, limit.words())
		}
	}
	rules := []*Rule{p.hiddenBy(call.Tool, blocks), cmp.Or(p.deniedBy(blocks, listing), denies), asks, cmp.Or(listing, &p.fallback.rule)}
	first := slices.IndexFunc(rules, func(r *Rule) bool { return r != nil })
	s.Stance, s.Rule, s.Line = []Stance{Hides, Denies, Asks, Allows}[first], rules[first].ID, rules[first].At.Line
	return s
}

func (limit *Limit) words() string {
	text := limit.Ceiling.Max.String()
	if limit.Ceiling.Exclusive {
		text = "under " + text
	}
	if limit.costFrom != nil {
		text += " of " + limit.costFrom.text
	}
	if text += " " + limit.Window.Per(); limit.per != nil {
		text += " for each " + limit.per.text
	}
	return text
}

// String words a standing: "asks first, 10 a minute, 2 conditions".
func (s Standing) String() string {
	parts := []string{map[Stance]string{Allows: "allowed", Asks: "asks first", Denies: "denied", Hides: "hidden"}[s.Stance]}
	if s.Stance == Denies || s.Stance == Hides {
		return parts[0]
	}
	if parts = append(parts, s.Limits...); s.Conditions == 1 {
		parts = append(parts, "1 condition")
	} else if s.Conditions > 1 {
		parts = append(parts, fmt.Sprint(s.Conditions, " conditions"))
	}
	return strings.Join(parts, ", ")
}
