package console

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/draft"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/risk"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/workbench"
)

// A sketch is a policy while it is edited. It lives in the page's form, and the
// text is its only state: the form is drawn from it, and changes it in place.
type sketch struct {
	Name, Label string
	Text        string
	Base        string // the digest of what the edit began from
	Original    string // and its text, for a merge
	Key         string // SECTION/KEY of the block that the form shows
}

func sketchOf(s *admin.Source) sketch {
	text := draft.Decode([]byte(s.Text))
	return sketch{Name: s.Name, Label: s.Label(), Text: text, Base: s.Digest, Original: text}
}

func (v *visit) sketch() (sketch, error) {
	now, err := v.SourceOrNew(v.ctx, v.name())
	if err != nil {
		return sketch{}, err
	}
	v.home = at("policies", v.name())
	if now.Digest == admin.NoPolicy {
		v.home = link(v.home, "new", "1")
	}
	text := func(name string) string { return draft.Decode([]byte(v.r.PostForm.Get(name))) }
	if v.field("base") == "" {
		return sketch{}, wrong("base", "the form does not say which text it began from; load the page again")
	}
	return sketch{v.name(), now.Label(), text("text"), v.field("base"), text("original"), v.r.Form.Get("key")}, nil
}

type builderPage struct {
	sketch
	Servers  []string
	Problems []policy.Problem // why the text does not load, or else its warnings
	Outline  *draft.Outline   // nil if it does not load
	Choices  []choiceGroup
	Block    *blockForm
	Tried    *workbench.Explanation
	Theirs   string // the diff that somebody else has saved meanwhile
}

type choiceGroup struct {
	Label   string
	Choices [][2]string // a value and its label
}

// A blockForm is the block that is being edited, which the text may not have yet.
type blockForm struct {
	draft.Block
	Exists    bool
	Tool      *scan.Tool // if the key is a known tool's
	Standing  *policy.Standing
	Arguments []argumentRow
}

func showBuilder(v *visit) error {
	read := v.Source
	if v.field("new") != "" {
		read = v.SourceOrNew
	}
	source, err := read(v.ctx, v.name())
	if err != nil {
		return err
	}
	data := &builderPage{sketch: sketchOf(source)}
	if data.Key = v.r.Form.Get("key"); source.Digest == admin.NoPolicy {
		data.Text = starter
	}
	return data.show(v)
}

func (data *builderPage) show(v *visit) error {
	uses, err := v.Uses(v.ctx)
	if err != nil {
		return err
	}
	data.Servers = admin.ServersOf(uses, data.Name)
	tools, err := v.Tools(v.ctx, data.Servers...)
	if err != nil {
		return err
	}
	p, err := policy.Load(data.Label, []byte(data.Text), policy.MaxBytes)
	if err == nil {
		data.Problems = p.Warnings
		data.Outline, err = draft.Read(data.Label, data.Text)
	}
	if faults, broken := errors.AsType[*policy.LoadError](err); broken {
		data.Problems = faults.Problems
	} else if err != nil {
		return err
	} else {
		data.offer(p, tools)
	}
	data.Problems = first(data.Problems, 20)
	return v.render("builder", page{Title: "Policy " + data.Label, Section: "policies", Keeps: true}, data)
}

// offer lists the blocks that the text has and those that it could, and opens the chosen one.
func (data *builderPage) offer(p *policy.Policy, tools []admin.Tool) {
	known, others, wider := choiceGroup{Label: "Tools, the riskiest first"}, choiceGroup{Label: "Other names and patterns"}, choiceGroup{Label: "Many tools at once"}
	byKey := map[string]admin.Tool{}
	for _, t := range tools {
		if key, ok := scan.Key(t.Tool); ok && byKey[key].Pin == nil {
			byKey[key] = t
			known.Choices = append(known.Choices, [2]string{"tools/" + key, t.Tool + " — " + p.Standing(t.Call()).String()})
		}
	}
	for _, b := range data.Outline.Blocks {
		if b.Section == "tools" && byKey[b.Key].Pin == nil {
			others.Choices = append(others.Choices, [2]string{"tools/" + b.Key, b.Key})
		}
	}
	wider.Choices = [][2]string{{"all_tools/", "Every tool"}}
	for _, c := range risk.Categories {
		wider.Choices = append(wider.Choices, [2]string{"categories/" + string(c), "Every " + string(c) + " tool"})
	}
	data.Key = cmp.Or(data.Key, slices.Concat(known.Choices, others.Choices, wider.Choices)[0][0])
	section, key, _ := strings.Cut(data.Key, "/")
	data.Block = &blockForm{Block: draft.Block{Section: section, Key: key}}
	for _, b := range data.Outline.Blocks {
		if b.Section == section && strings.EqualFold(b.Key, key) && (section != "tools" || b.Key == key) {
			data.Block.Block, data.Block.Exists = b, true
		}
	}
	if t := byKey[key]; section == "tools" && t.Pin != nil {
		data.Block.Tool, data.Block.Standing = t.Assess(), new(p.Standing(t.Call()))
		data.Block.Arguments = argumentRows(data.Block.Tool)
	} else if section == "tools" && !data.Block.Exists {
		others.Choices = append(others.Choices, [2]string{data.Key, key})
	}
	data.Choices = slices.DeleteFunc([]choiceGroup{known, others, wider}, func(g choiceGroup) bool { return g.Choices == nil })
}

// Current is the action that is shown as chosen.
func (b *blockForm) Current() string {
	switch {
	case b.Standing != nil:
		return string(b.Standing.Stance)
	case b.Exists:
		return cmp.Or(b.Action, string(policy.Allows))
	}
	return ""
}
