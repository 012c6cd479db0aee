package site

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/risk"
	"github.com/sluice/sluice/internal/scan"
)

// A listing is one policy in both spellings.
type listing struct{ YAML, JSON string }

// An answer is a whole policy, and what it does to the tool.
type answer struct{ ID, Question, Text, YAML string }

// alone returns a policy that puts b on t, and denies what it does not list.
// Where a policy cannot hold t's name, it reaches t by its category.
func alone(t *scan.Tool, b scan.Block, byCategory bool) (d scan.Document, yaml string) {
	d = scan.Document{Version: "1", Default: "deny"}
	switch key, named := scan.Key(t.Name); {
	case !named && (b.Action == "deny" || b.Action == "hide"):
	case !named || byCategory:
		d.Categories, yaml = map[risk.Category]scan.Block{t.Category: b}, "categories:\n"+b.YAML(string(t.Category), "  ")
	case b.Action == "hide":
		d.Hide, yaml = []string{key}, "hide:\n  - "+scan.Scalar(key)+"\n"
	default:
		d.Tools, yaml = map[string]scan.Block{key: b}, "tools:\n"+b.YAML(key, "  ")
	}
	return d, "version: \"1\"\ndefault: deny\n" + yaml
}

func recommended(t *scan.Tool, preset scan.Preset) listing {
	d, yaml := alone(t, t.Recommended, preset == scan.Everyday && t.Recommended.Action != "hide")
	return listing{yaml, string(d.JSON())}
}

func answers(t *scan.Tool) (all []answer) {
	add := func(id, question, text string, b scan.Block) {
		_, yaml := alone(t, b, false)
		all = append(all, answer{id, question, text, yaml})
	}
	_, named := scan.Key(t.Name)
	counter, rate := t.Name, profileOf(t.Category).rate
	blocking := "With `deny`, the agent still sees the tool, and each call is refused before it reaches the server. Write `hide` in its place to take the tool out of the agent's list too."
	if !named {
		counter, blocking = string(t.Category), "Leave it to the default. A policy that lists neither the tool nor its category refuses each call before it reaches the server."
	}
	add("limit", "How do I limit it?",
		fmt.Sprintf("Give it a rate. This lets each caller make %d calls in any minute, and refuses the rest. The count survives a restart.", rate),
		scan.Block{Limits: scan.RateLimit(counter, rate)})
	add("block", "How do I block it?", blocking, scan.Block{Action: "deny"})
	add("approve", "How do I have each call approved?",
		"The call waits until a person answers. They see it with `sluice approval list`, and a yes covers that exact call only.",
		scan.Block{Action: "require_approval"})
	if a, ok := optionalRisk(t); ok && named {
		given := scan.Entry{Conditions: []scan.Condition{{Path: scan.ArgumentPath(a), Op: "exists", Value: true}}}
		add("approve-if", "Can it ask only when a risky argument is given?",
			"Yes. A call that has the argument below waits for a person, and any other call runs at once.",
			scan.Block{RequireApprovalIf: []scan.Entry{given}})
	}
	return all
}

// optionalRisk returns a risky argument that a call may leave out: one that is run, if there is one.
func optionalRisk(t *scan.Tool) (found risk.Argument, ok bool) {
	if len(t.Arguments) == 0 {
		return found, false
	}
	parameters := t.Definition.Parameters()
	for _, a := range t.Arguments {
		_, nameable := scan.Key(scan.ArgumentPath(a))
		if !nameable || slices.ContainsFunc(parameters, func(p risk.Parameter) bool { return p.Name == a.Name && p.Required }) {
			continue
		}
		if a.Risk == risk.Code || a.Risk == risk.Command {
			return a, true
		}
		found = cmp.Or(found, a)
	}
	return found, found.Name != ""
}
