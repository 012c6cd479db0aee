package console

import (
	"html/template"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/admin"
)

// A refusedForm is the one form of a page that was sent, and why it would not do.
type refusedForm struct {
	name string
	err  error
}

// again shows a page once more, with its form as it was typed and the error at its field.
func (v *visit) again(form string, err error, show func(*visit) error) error {
	v.refused = refusedForm{form, err}
	return show(v)
}

// An input is a field of a form, as the templates draw it.
type input struct {
	ID, Name, Label, Hint, Value, Error string
	Example                             string
	Choices                             []string // values and labels in turn
	Needed                              bool
	values                              []string
	sent                                bool
}

// Input takes a field as FORM.NAME. It has what was typed, if that form was refused.
func (p view) Input(id, label string) input {
	form, name, _ := strings.Cut(id, ".")
	in := input{ID: strings.ReplaceAll(id, ".", "-"), Name: name, Label: label}
	if in.sent = p.visit.refused.name == form || p.Keeps; in.sent {
		in.values, in.Value = p.visit.r.Form[name], p.visit.r.Form.Get(name)
	}
	if err := p.visit.refused.err; p.visit.refused.name == form && admin.FieldOf(err) == name {
		in.Error = sentence(err.Error())
	}
	return in
}

// Or gives the value of a form that has not been sent.
func (in input) Or(value string) input {
	if !in.sent || in.values == nil && in.Choices != nil {
		in.Value = value
	}
	return in
}

// Is gives the value, whatever was sent.
func (in input) Is(value string) input { in.Value = value; return in }

// Says gives the hint.
func (in input) Says(hint string) input { in.Hint = hint; return in }

// Like gives the placeholder.
func (in input) Like(example string) input { in.Example = example; return in }

// Required has the browser ask for a value.
func (in input) Required() input { in.Needed = true; return in }

// Of gives the values and labels of a select.
func (in input) Of(choices ...string) input { in.Choices = choices; return in }

// Among is Of, for a list.
func (in input) Among(choices []string) input { return in.Of(choices...) }

// Options pairs the choices.
func (in input) Options() [][]string { return slices.Collect(slices.Chunk(in.Choices, 2)) }

// Ticked reports whether the box of a value is, given how it starts.
func (in input) Ticked(value string, atFirst bool) bool {
	return !in.sent && atFirst || slices.Contains(in.values, value)
}

// CSRF is part of every form that posts.
func (p view) CSRF() template.HTML {
	return template.HTML(`<input type="hidden" name="csrf" value="` + p.visit.csrf() + `">`)
}

// sentence turns an error's text into one.
func sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if first, size := utf8.DecodeRuneInString(text); slices.Contains(openers, word) {
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	if strings.HasSuffix(text, ".") || strings.HasSuffix(text, "?") || strings.Contains(text, "\n") {
		return text
	}
	return text + "."
}

// openers are words of ours. Any other may be a name, whose case matters.
var openers = strings.Fields("a an the there this that no nothing somebody unknown header variable choose give name tick it its in for since until expires max")

// lines reads a box that has one entry on each.
func lines(text string) (all []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			all = append(all, line)
		}
	}
	return all
}

func wrong(field, text string) error {
	return &admin.FieldError{Field: field, Err: refusal{statusInvalid, text}}
}
