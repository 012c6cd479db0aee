// Package scan makes a server's risk report, and the policy that it recommends.
package scan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/risk"
	"github.com/sluice/sluice/internal/wire"
)

// A Report is a server's tools, the riskiest first, and a policy for them.
type Report struct {
	Server   string   `json:"server"`
	Preset   Preset   `json:"preset"`
	Tools    []Tool   `json:"tools"`
	Policy   Document `json:"policy"`
	Warnings []string `json:"warnings,omitempty"`
}

// A Tool is one tool's risk, and its rule.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
	risk.Assessment
	Recommended Block  `json:"recommended"`
	Rule        string `json:"rule"` // Recommended, in words

	Definition risk.Tool `json:"-"`
}

// Scan assesses each tool, and writes the preset's policy.
func Scan(server string, listing Listing, preset Preset) *Report {
	r := &Report{Server: server, Preset: preset}
	if listing.Incomplete {
		r.warn("the list has a nextCursor, so later pages are missing, and the policy knows nothing of their tools")
	}
	byName := make(map[string]Tool, len(listing.Tools))
	for i, entry := range listing.Tools {
		definition := risk.ToolOf(entry)
		if definition.Name == "" {
			r.warn("entry %d is left out: it is %s", i+1, lacking(entry))
			continue
		}
		tool := Tool{Name: definition.Name, Description: definition.Description, Assessment: risk.Assess(definition), Definition: definition}
		if twin, twice := byName[tool.Name]; twice {
			r.warn("%.80q is listed more than once; the riskiest counts", tool.Name)
			if rank(twin) <= rank(tool) {
				tool, twin = twin, tool
			}
			tool.Flags = append(tool.Flags, twin.Flags...)
			tool.Arguments = append(tool.Arguments, slices.DeleteFunc(twin.Arguments, func(a risk.Argument) bool { return slices.Contains(tool.Arguments, a) })...)
		}
		byName[tool.Name] = tool
	}
	r.Tools = slices.SortedFunc(maps.Values(byName), func(a, b Tool) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a.Name, b.Name)) })
	r.recommend(listing)
	return r
}

func rank(t Tool) int { return slices.Index(risk.Categories, t.Category) }

func lacking(entry wire.Value) string {
	if entry.Type() != wire.Object {
		return entry.Type().String() + ", not a tool"
	}
	return "a tool without a name"
}

func (r *Report) warn(format string, args ...any) {
	const most = 50
	if len(r.Warnings) < most {
		r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
	}
}

// AtLeast counts the tools of a severity, or a higher one.
func (r *Report) AtLeast(severity risk.Severity) (n int) {
	for _, t := range r.Tools {
		if slices.Index(risk.Severities, t.Severity) >= slices.Index(risk.Severities, severity) {
			n++
		}
	}
	return n
}

// Summary says, a line for each rule, which tools the policy limits, asks about or hides.
func (r *Report) Summary() (lines []string) {
	const named = 8
	var rules []string
	names := map[string][]string{}
	for _, t := range r.Tools {
		if names[t.Rule] == nil && t.Rule != ruleAllow {
			rules = append(rules, t.Rule)
		}
		names[t.Rule] = append(names[t.Rule], t.Name)
	}
	for _, rule := range rules {
		line := rule + ": " + strings.Join(names[rule][:min(named, len(names[rule]))], ", ")
		if more := len(names[rule]) - named; more > 0 {
			line += fmt.Sprintf(", and %d more", more)
		}
		lines = append(lines, line)
	}
	return lines
}
