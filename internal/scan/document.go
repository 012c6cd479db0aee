package scan

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/risk"
	"github.com/sluice/sluice/internal/visible"
	"github.com/sluice/sluice/internal/wire"
)

// A Document is a policy as it is written: as much of the format as a scan uses.
type Document struct {
	Version    string                  `json:"version"`
	Default    string                  `json:"default"`
	Hide       []string                `json:"hide,omitempty"`
	Categories map[risk.Category]Block `json:"categories,omitempty"`
	Tools      map[string]Block        `json:"tools,omitempty"` // by [Key]
	Resources  *Access                 `json:"resources,omitzero"`
	Prompts    *Access                 `json:"prompts,omitzero"`
}

// An Access is the section on resources or prompts.
type Access struct {
	Default string `json:"default"`
}

// A Block is the rules for a tool or a category.
type Block struct {
	Action            string  `json:"action,omitzero"`
	ValidateArguments bool    `json:"validate_arguments,omitzero"`
	DenyIf            []Entry `json:"deny_if,omitempty"`
	RequireApprovalIf []Entry `json:"require_approval_if,omitempty"`
	Limits            []Limit `json:"limits,omitempty"`
}

const (
	hide = "hide"
	ask  = "require_approval"

	ruleAllow = "allow"
)

// An Entry is conditions that hold together.
type Entry struct {
	Conditions []Condition `json:"conditions"`
}

// A Condition is a test of an argument.
type Condition struct {
	Path  string `json:"path"`
	Op    string `json:"op"`
	Value bool   `json:"value"`
}

// A Limit is a rate.
type Limit struct {
	Counter string `json:"counter"`
	Window  string `json:"window"`
	Max     int    `json:"max"`
	Scope   string `json:"scope"`
}

// String words a block: "ask first, 10 a minute".
func (b Block) String() string {
	var parts []string
	if b.Action != "" {
		parts = append(parts, strings.Replace(b.Action, ask, "ask first", 1))
	}
	for verb, entries := range map[string][]Entry{"deny": b.DenyIf, "ask": b.RequireApprovalIf} { // a preset uses one
		var names []string
		for _, e := range entries {
			names = append(names, strings.TrimPrefix(e.Conditions[0].Path, "args."))
		}
		if names != nil {
			parts = append(parts, verb+" if given "+strings.Join(names, " or "))
		}
	}
	for _, limit := range b.Limits {
		parts = append(parts, fmt.Sprintf("%d a %s", limit.Max, limit.Window))
	}
	if b.ValidateArguments {
		parts = append(parts, "validate")
	}
	return cmp.Or(strings.Join(parts, ", "), ruleAllow)
}

var globSpecial = regexp.MustCompile(`[*?\[\]{}\\]`)

// Key returns the key that matches a tool and no other, unless a policy cannot hold its name.
func Key(tool string) (key string, ok bool) {
	return globSpecial.ReplaceAllString(tool, `\$0`), nameable(tool)
}

func nameable(text string) bool {
	const longest = 400 // YAML allows a key 1,024 characters, escapes included
	odd := func(r rune) bool {
		return !unicode.IsPrint(r) || visible.Hidden(r) || strings.ContainsRune("“”‘’\ufffd", r)
	}
	return len(text) <= longest && len(globSpecial.FindAllString(text, 33)) <= 32 && text == strings.TrimSpace(text) && !strings.ContainsFunc(text, odd)
}

// JSON returns the document, indented.
func (d Document) JSON() []byte {
	text, _ := json.Marshal(d, jsontext.WithIndent("  "), json.Deterministic(true)) // it holds only valid text
	return append(text, '\n')
}

var (
	plainWord = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	yamlWord  = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

// Scalar spells text as YAML reads it back.
func Scalar(text string) string {
	if plainWord.MatchString(text) && !yamlWord.MatchString(text) {
		return text
	}
	return string(wire.Quote(text))
}

// YAML returns the block under its key, each line behind indent.
func (b Block) YAML(key, indent string) string {
	var lines []string
	if b.Action != "" {
		lines = append(lines, "action: "+b.Action)
	}
	if b.ValidateArguments {
		lines = append(lines, "validate_arguments: true")
	}
	for _, list := range []struct {
		key     string
		entries []Entry
	}{{"deny_if", b.DenyIf}, {"require_approval_if", b.RequireApprovalIf}} {
		for i, e := range list.entries {
			if i == 0 {
				lines = append(lines, list.key+":")
			}
			c := e.Conditions[0]
			lines = append(lines, fmt.Sprintf("  - conditions: [{path: %s, op: %s, value: %t}]", Scalar(c.Path), c.Op, c.Value))
		}
	}
	for _, l := range b.Limits {
		lines = append(lines, fmt.Sprintf("limits: [{counter: %s, window: %s, max: %d, scope: %s}]", Scalar(l.Counter), l.Window, l.Max, l.Scope))
	}
	if lines == nil {
		return indent + Scalar(key) + ": {}\n"
	}
	return indent + Scalar(key) + ":\n" + indent + "  " + strings.Join(lines, "\n"+indent+"  ") + "\n"
}

// YAML returns the policy, with a comment that gives the reason for each rule.
func (r *Report) YAML() []byte {
	var out, tools, hidden strings.Builder
	d := r.Policy
	comment := func(to *strings.Builder, indent, format string, args ...any) {
		to.WriteString(indent + "# " + visible.Line(fmt.Sprintf("%.300s", fmt.Sprintf(format, args...))) + "\n")
	}
	members := map[risk.Category][]string{}
	for _, t := range r.Tools {
		key, _ := Key(t.Name)
		if members[t.Category] = append(members[t.Category], t.Name); t.Recommended.Action == hide {
			comment(&hidden, "  ", "%s: %s", t.Category, t.Reason)
			hidden.WriteString("  - " + Scalar(key) + "\n")
		} else if b, listed := d.Tools[key]; listed {
			comment(&tools, "  ", "%s: %s", t.Category, t.Reason)
			tools.WriteString(b.YAML(key, "  "))
		}
	}
	comment(&out, "", "A policy for %s, from the preset %s. Edits take effect as you save them.", r.Server, r.Preset)
	fmt.Fprintf(&out, "version: %q\ndefault: %s\n", d.Version, d.Default)
	if d.Resources != nil {
		out.WriteString("resources: {default: allow}\n")
	}
	if d.Prompts != nil {
		out.WriteString("prompts: {default: allow}\n")
	}
	if hidden.Len() > 0 {
		out.WriteString("\n# The agent neither sees these nor can call them.\nhide:\n" + hidden.String())
	}
	if tools.Len() > 0 {
		out.WriteString("\ntools:\n" + tools.String())
	}
	if d.Categories != nil {
		out.WriteString("\n# These cover the server's later tools too. To move a tool, add for example\n#   risk: {some_tool: write}\ncategories:\n")
		for _, c := range risk.Categories {
			for _, line := range wrap(members[c]) {
				comment(&out, "  ", "%s", line)
			}
			out.WriteString(d.Categories[c].YAML(string(c), "  "))
		}
	}
	return []byte(out.String())
}

// wrap fills lines with names.
func wrap(names []string) (lines []string) {
	const width = 100
	for _, name := range names {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(name) < width {
			lines[last] += ", " + name
		} else {
			lines = append(lines, name)
		}
	}
	return lines
}
