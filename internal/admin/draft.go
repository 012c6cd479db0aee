package admin

import (
	"context"
	"regexp"
	"slices"

	"github.com/sluice/sluice/internal/draft"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/risk"
)

// Draft makes one change to a text for a policy, and stores nothing. A limit, a condition
// or a setting lets no tool in, although a new block takes its tools from the default.
func (a *Admin) Draft(ctx context.Context, name, text string, c draft.Change) (string, error) {
	e := edit{file: name, text: draft.Decode([]byte(text))}
	if c.Key == "" || c.Op != draft.SetLimit && c.Op != draft.AddEntry && c.Op != draft.Set {
		return draft.Apply(e.file, e.text, c)
	}
	calls, err := a.callsUnder(ctx, name, c)
	stand := func(changes ...draft.Change) (all []policy.Stance) {
		if err == nil {
			err = e.apply(changes...)
		}
		for i := 0; i < len(calls) && err == nil; i++ {
			all = append(all, e.policy.Standing(calls[i]).Stance)
		}
		return all
	}
	before, after := stand(), stand(c)
	for i := range after {
		if !looser(after[i], before[i]) {
			continue
		}
		if !slices.Equal(before, stand(draft.Change{Op: draft.Op(before[i]), Section: c.Section, Key: c.Key})) && err == nil {
			err = conflict("a block for %.80s would also let in %.80s, which the default now stops; first choose what the block does with its calls", c.Key, calls[i].Tool)
		}
		break
	}
	return e.text, err
}

// callsUnder returns a call of each tool that is known, and of one that the change is about if that may not be.
func (a *Admin) callsUnder(ctx context.Context, name string, c draft.Change) (calls []policy.Call, err error) {
	uses, err := a.Uses(ctx)
	if err != nil {
		return nil, err
	}
	tools, err := a.Tools(ctx, ServersOf(uses, name)...)
	for _, t := range tools {
		calls = append(calls, t.Call())
	}
	example := policy.Call{Tool: ToolOf(c.Key), Definition: &policy.Definition{Category: risk.Other, Late: true}}
	if c.Section == "categories" {
		example.Definition = &policy.Definition{Category: risk.Category(c.Key)}
	}
	wide := c.Section == "categories" || wildcard.MatchString(escaped.ReplaceAllString(c.Key, ""))
	if len(calls) == 0 || !wide && !slices.ContainsFunc(tools, func(t Tool) bool { return t.Tool == example.Tool }) {
		calls = append(calls, example)
	}
	return calls, err
}

var wildcard = regexp.MustCompile(`[*?[{]`)
