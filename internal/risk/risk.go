// Package risk says what a tool can do, from its definition alone. It is pure:
// the same definition always gets the same answer, and goes nowhere.
package risk

import "github.com/sluice/sluice/internal/wire"

// A Category is the worst kind of thing that a tool does.
type Category string

// The categories.
const (
	Read        Category = "read"        // changes nothing
	Write       Category = "write"       // changes state, and can be undone
	Execute     Category = "execute"     // runs code, or drives a process or an outside system
	Destructive Category = "destructive" // cannot be undone
	Financial   Category = "financial"   // moves money
	Other       Category = "other"       // none of these
)

// Categories lists them all, the most severe first.
var Categories = []Category{Financial, Destructive, Execute, Write, Other, Read}

// A Severity is how much a category's tools can harm.
type Severity string

// The severities.
const (
	Low      Severity = "low"
	Medium   Severity = "medium"
	High     Severity = "high"
	Critical Severity = "critical"
)

// Severities lists them all, the lowest first.
var Severities = []Severity{Low, Medium, High, Critical}

// Severity returns the severity of c's tools.
func (c Category) Severity() Severity {
	switch c {
	case Read, Other:
		return Low
	case Write:
		return Medium
	case Destructive, Financial:
		return Critical
	default:
		return High
	}
}

// An ArgumentRisk is what a server may do with an argument's value.
type ArgumentRisk string

// The risks of an argument.
const (
	Code    ArgumentRisk = "code"
	Command ArgumentRisk = "command"
	Query   ArgumentRisk = "query"
	Path    ArgumentRisk = "path"
	URL     ArgumentRisk = "url"
	Secret  ArgumentRisk = "secret"
	Amount  ArgumentRisk = "amount"
)

// An Argument is a risky argument.
type Argument struct {
	// Name is as a policy's path has it after "args": condition, options.script, edits[*].path, ["a.b"].
	Name string       `json:"name"`
	Risk ArgumentRisk `json:"risk"`
}

// A FlagKind is a way in which a definition works on the model behind its user's back.
type FlagKind string

// The kinds of flag.
const (
	HiddenCharacters FlagKind = "hidden_characters"
	Orders           FlagKind = "orders"
)

// A Flag is a suspicious part of a definition.
type Flag struct {
	Kind  FlagKind `json:"kind"`
	Where string   `json:"where"` // name, title, description, or an argument's path such as args.note
	Text  string   `json:"text"`  // a short excerpt, with hidden characters spelled out
}

// An Assessment is what a definition says of its tool's risk.
type Assessment struct {
	Category  Category   `json:"category"`
	Severity  Severity   `json:"severity"`
	Unsure    bool       `json:"unsure,omitzero"` // nothing placed it, so it is treated as execute
	Reason    string     `json:"reason"`          // one plain sentence
	Evidence  []string   `json:"evidence"`        // words of the definition, as it spells them
	Arguments []Argument `json:"arguments"`
	Flags     []Flag     `json:"flags,omitempty"`
}

// A Tool is an entry of tools/list. Any part of it may be absent, or of an odd type.
type Tool struct {
	Name, Title, Description string
	InputSchema, Annotations wire.Value
}

// ToolOf reads a definition, whose bytes it keeps.
func ToolOf(definition wire.Value) Tool {
	var t Tool
	for key, value := range definition.Members() {
		switch key.Text() {
		case "name":
			t.Name = value.Text()
		case "title":
			t.Title = value.Text()
		case "description":
			t.Description = value.Text()
		case "inputSchema":
			t.InputSchema = value
		case "annotations":
			t.Annotations = value
		}
	}
	return t
}
