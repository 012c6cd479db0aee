package console

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/draft"
	"github.com/sluice/sluice/internal/wire"
)

// editDraft does what the pressed button says to the sketch, and shows it again. It stores nothing.
func editDraft(v *visit) error {
	s, err := v.sketch()
	if err != nil {
		return err
	}
	data := &builderPage{sketch: s}
	verb, rest, _ := strings.Cut(v.field("do"), " ")
	if verb == "review" {
		return review(v, s, rest == "all")
	}
	if err := data.do(v, verb, rest); err != nil {
		return v.again("edit", err, data.show)
	}
	return data.show(v)
}

func (data *builderPage) do(v *visit, verb, rest string) (err error) {
	section, key, _ := strings.Cut(v.r.PostForm.Get("block"), "/") // the one that the form was drawn for
	c := draft.Change{Section: section, Key: key}
	if err := data.applySettings(v, c); err != nil {
		return err
	}
	switch verb {
	case "action":
		c.Op = draft.Op(rest)
	case "limit":
		c.Op, c.Limit = draft.SetLimit, &draft.Limit{Max: v.field("max"), Window: v.field("window"), Scope: v.field("scope"), Per: v.field("per"), IncrementFrom: v.field("increment_from")}
	case "entry":
		return data.addEntry(v, c)
	case "remove":
		if v.field("shown") != digestOf(data.Text) {
			return refusal{http.StatusConflict, "The text has changed since the form was drawn, so nothing was removed. The form now matches it."}
		}
		list, index, _ := strings.Cut(rest, " ")
		c.Op, c.List = draft.Remove, list
		c.Index, _ = strconv.Atoi(index)
	default:
		return data.doWhole(v, verb)
	}
	if err = data.change(v, c); err == nil && verb == "limit" {
		forget(v, "max", "per", "increment_from")
	}
	return err
}

// change leaves the text as it is if it fails.
func (data *builderPage) change(v *visit, c draft.Change) error {
	text, err := v.Draft(v.ctx, data.Name, data.Text, c)
	if err == nil {
		data.Text = text
	}
	return err
}

// doWhole does what is about no one block.
func (data *builderPage) doWhole(v *visit, verb string) (err error) {
	if data.Key != v.r.PostForm.Get("block") {
		forget(v, "op_", "value_", "path_", "arguments")
	}
	switch verb {
	case "open":
		if v.field("pattern") == "" {
			return wrong("pattern", "give a tool's name, or a pattern such as read_*")
		}
		data.Key = "tools/" + v.field("pattern")
		forget(v, "pattern", "op_", "value_")
	case "try":
		arguments := jsontext.Value(cmp.Or(v.field("arguments"), "{}"))
		if arguments.Compact(jsontext.AllowDuplicateNames(false)) != nil {
			return wrong("arguments", `the arguments are not valid JSON; write them like {"path": "/srv/app"}`)
		}
		_, key, _ := strings.Cut(data.Key, "/")
		data.Tried, err = v.Try(v.ctx, data.Name, data.Text, admin.ToolOf(key), wire.Value(arguments))
	case "preset":
		report, err := v.Report(v.ctx, v.field("from"), v.field("preset"))
		if err != nil {
			return err
		}
		data.Text, v.notice = string(report.YAML()), "The text is now the preset's. Nothing is saved yet."
	case "learn":
		learned, err := v.Learn(v.ctx, admin.Query{Server: cmp.Or(v.field("from"), data.Name), Since: v.field("since")}, nil)
		if err != nil {
			return err
		}
		text, err := learned.Text(false)
		if err != nil {
			return err
		}
		data.Text = string(text)
		v.notice = strings.Join(append([]string{"Learned " + count(learned.Tools, "tool") + " from " + count(learned.Calls, "call") + ". Nothing is saved yet."}, learned.Warnings...), " ")
	}
	return err
}

// applySettings writes each setting that was changed in the form. One that was changed in the text stays.
func (data *builderPage) applySettings(v *visit, block draft.Change) (failure error) {
	var names []string
	for name := range v.r.PostForm {
		if strings.HasPrefix(name, "was_") {
			names = append(names, strings.TrimPrefix(name, "was_"))
		}
	}
	slices.Sort(names)
	for _, name := range first(names, 16) {
		c := draft.Change{Op: draft.Set, Value: v.field(name)}
		if c.Value == v.field("was_"+name) {
			continue
		}
		var own bool
		if c.Setting, own = strings.CutPrefix(name, "own_"); own {
			c.Section, c.Key = block.Section, block.Key
		}
		if err := data.change(v, c); err != nil && failure == nil {
			failure = &admin.FieldError{Field: name, Err: err}
		}
	}
	return failure
}

// forget empties the fields whose names start so, once they have been used.
func forget(v *visit, prefixes ...string) {
	for name := range v.r.Form {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			delete(v.r.Form, name)
		}
	}
}

// Setting is an input that shows the text's value, unless another has just been refused.
func (p view) Setting(name, label, value string) setting {
	in := p.Input("edit."+name, label)
	if in.Error == "" {
		in.Value = value
	}
	return setting{in, value}
}

type setting struct {
	In  input
	Was string
}

// Of makes it a select, which also offers a value that only the text knows of.
func (s setting) Of(choices ...string) setting {
	if s.In.Choices = choices; !slices.ContainsFunc(s.In.Options(), func(o []string) bool { return o[0] == s.Was }) {
		s.In.Choices = append(s.In.Choices, s.Was, cmp.Or(s.Was, "Not set"))
	}
	return s
}
