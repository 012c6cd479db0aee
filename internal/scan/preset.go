package scan

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/risk"
)

// A Preset is a way from risks to rules.
type Preset string

// The presets.
const (
	Standard Preset = "standard"
	Careful  Preset = "careful"
	ReadOnly Preset = "read-only"
	Everyday Preset = "everyday"
)

// Presets names them all.
var Presets = []string{string(Standard), string(Careful), string(ReadOnly), string(Everyday)}

// ParsePreset reads a preset's name, in any case.
func ParsePreset(name string) (Preset, error) {
	if word := strings.ToLower(name); slices.Contains(Presets, word) {
		return Preset(word), nil
	}
	return "", fmt.Errorf("unknown preset %q; %s", name, policy.Hint(name, Presets))
}

// Calls a minute: of one tool under the standard preset, and of a whole category under everyday.
var (
	standardRates = map[risk.Category]int{risk.Write: 30, risk.Execute: 10, risk.Other: 60}
	everydayRates = map[risk.Category]int{risk.Read: 600, risk.Write: 300, risk.Execute: 300, risk.Other: 300}
)

// RateLimit returns the limits of a block that allows so many calls a minute.
func RateLimit(name string, perMinute int) []Limit {
	if perMinute == 0 {
		return nil
	}
	return []Limit{{Counter: strings.ToLower(name) + "_rate", Window: "minute", Max: perMinute, Scope: "grant"}}
}

func everydayBlock(c risk.Category) Block {
	if c.Severity() == risk.Critical {
		return Block{Action: ask}
	}
	return Block{Limits: RateLimit(string(c), everydayRates[c])}
}

func (r *Report) block(t *Tool, schemaFault error) Block {
	p := r.Preset
	given, complete := givenCode(t)
	switch {
	case p == Everyday:
		return everydayBlock(t.Category)
	case p == ReadOnly && t.Category == risk.Read && complete:
		return Block{DenyIf: given}
	case p == ReadOnly || t.Category == risk.Destructive:
		return Block{Action: hide}
	}
	b := Block{Limits: RateLimit(t.Name, standardRates[t.Category]), ValidateArguments: p == Careful}
	if schemaFault != nil {
		b.ValidateArguments = false
		r.warn("the arguments of %.80q are not validated, since that would deny every call: %v", t.Name, schemaFault)
	}
	if t.Category == risk.Financial || p == Careful && (t.Category == risk.Execute || !complete) {
		b.Action = ask
	} else if p == Careful {
		b.RequireApprovalIf = given
	}
	return b
}

// givenCode returns entries that fire when a call has an argument which
// the server runs, and whether a policy can name all of those.
func givenCode(t *Tool) (entries []Entry, complete bool) {
	complete = true
	for _, a := range t.Arguments {
		// What may be a string or a list is named both ways, and [*] on a string would deny.
		whole, each := strings.CutSuffix(a.Name, "[*]")
		covered := each && slices.Contains(t.Arguments, risk.Argument{Name: whole, Risk: a.Risk})
		if path := ArgumentPath(a); (a.Risk == risk.Code || a.Risk == risk.Command) && !covered {
			complete = complete && nameable(path)
			entries = append(entries, Entry{[]Condition{{Path: path, Op: "exists", Value: true}}})
		}
	}
	return entries, complete
}

// ArgumentPath returns how a policy names an argument.
func ArgumentPath(a risk.Argument) string {
	if strings.HasPrefix(a.Name, "[") {
		return "args" + a.Name
	}
	return "args." + a.Name
}

// schemaFaults compiles each tool's schema, if the preset validates. That is most of a scan's work, so all cores share it.
func (r *Report) schemaFaults() []error {
	faults, cores := make([]error, len(r.Tools)), runtime.GOMAXPROCS(0)
	var workers sync.WaitGroup
	for first := 0; first < cores && r.Preset == Careful; first++ {
		workers.Go(func() {
			for i := first; i < len(faults); i += cores {
				faults[i] = policy.NewSchema(r.Tools[i].Definition.InputSchema).Fault()
			}
		})
	}
	workers.Wait()
	return faults
}

func (r *Report) recommend(listing Listing) {
	d := &r.Policy
	if *d = (Document{Version: "1", Default: "deny", Tools: map[string]Block{}}); r.Preset == Everyday {
		d.Default, d.Categories = "allow", map[risk.Category]Block{}
		for _, c := range risk.Categories {
			d.Categories[c] = everydayBlock(c)
		}
	}
	if listing.Resources {
		d.Resources = &Access{Default: "allow"}
	}
	if listing.Prompts {
		d.Prompts = &Access{Default: "allow"}
	}
	faults := r.schemaFaults()
	for i := range r.Tools {
		t := &r.Tools[i]
		t.Recommended = r.block(t, faults[i])
		switch key, named := Key(t.Name); {
		case r.Preset == Everyday:
		case !named:
			t.Recommended = Block{Action: "deny"}
			r.warn("the name %+.80q is too long or too odd for a policy, which leaves it to default: deny", t.Name)
		case t.Recommended.Action == hide:
			d.Hide = append(d.Hide, key)
		default:
			d.Tools[key] = t.Recommended
		}
		if t.Rule = t.Recommended.String(); r.Preset == Everyday && t.Recommended.Limits != nil {
			t.Rule += " for all " + string(t.Category) + " tools"
		}
	}
}
