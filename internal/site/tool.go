package site

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/risk"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/visible"
)

// A ToolPage is what the template "tool" shows.
type ToolPage struct {
	*scan.Tool
	Preset scan.Preset

	MarkedName, MarkedDescription []span
	About                         []span
	Parameters                    []parameter
	Claims                        []string // its annotations
	Profile                       profile
	Attacks                       []attack
	Named                         bool // a policy can hold its name
	Policy                        listing
	Answers                       []answer
}

type parameter struct {
	risk.Parameter
	Type  string
	About []span
	Risk  risk.ArgumentRisk
}

// NewToolPage explains a tool of a report that was made with preset.
func NewToolPage(t *scan.Tool, preset scan.Preset) *ToolPage {
	p := &ToolPage{
		Tool: t, Preset: preset,
		MarkedName:        spans(t.Name, t.Evidence, visible.Hidden),
		MarkedDescription: prose(t.Description, t.Evidence),
		About:             prose(strings.TrimSpace(t.Description), nil),
		Parameters:        parametersOf(t),
		Profile:           profileOf(t.Category),
		Policy:            recommended(t, preset),
		Answers:           answers(t),
	}
	_, p.Named = scan.Key(t.Name)
	for _, hint := range []string{"readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"} {
		if claim := string(t.Definition.Annotations.Peek(hint)); claim == "true" || claim == "false" {
			p.Claims = append(p.Claims, hint+": "+claim)
		}
	}
	p.Attacks = slices.Clone(p.Profile.attacks)
	at := map[risk.ArgumentRisk]int{}
	for _, a := range t.Arguments {
		if _, told := at[a.Risk]; !told {
			at[a.Risk], p.Attacks = len(p.Attacks), append(p.Attacks, attackThrough(a.Risk))
		}
		through := &p.Attacks[at[a.Risk]].Through
		*through = append(*through, a.Name)
	}
	return p
}

func parametersOf(t *scan.Tool) (all []parameter) {
	risks := map[string]risk.ArgumentRisk{}
	for _, a := range t.Arguments {
		risks[a.Name] = a.Risk
	}
	for _, p := range t.Definition.Parameters() {
		types := slices.Compact(slices.Sorted(slices.Values(p.Types)))
		all = append(all, parameter{p, strings.Join(types, " or "), prose(p.Description, nil), risks[p.Name]})
	}
	return all
}
