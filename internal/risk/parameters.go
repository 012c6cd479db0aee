package risk

// A Parameter is a place in a tool's arguments, as its schema describes it.
type Parameter struct {
	Name           string // as in [Argument]
	Description    string
	Types, Choices []string
	Required       bool
}

// Parameters lists the places that [Assess] reads, each before those inside it.
func (t Tool) Parameters() (all []Parameter) {
	for _, p := range parametersOf(t.InputSchema) {
		all = append(all, Parameter{Name: p.path, Description: p.description(), Types: p.types, Choices: p.choices, Required: p.required})
	}
	return all
}
