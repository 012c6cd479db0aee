package console

import (
	"slices"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/scan"
)

// The steps of the guided path. The last two are on the page that shows the token.
const (
	stepServer = iota + 1
	stepTools
	stepPolicy
	stepGrant
	stepConnect
)

type startPage struct {
	Step     int
	Commands bool
	Server   *admin.Upstream
	Others   []*admin.Upstream // registered ones, to go on with
	Tools    *toolTable
	Report   *scan.Report
	Policy   string
}

// showStart finds the step from what the store has, so that the path can be left and taken up again.
func showStart(v *visit) (err error) {
	data := startPage{Step: stepServer, Commands: !v.NoCommands}
	if name := v.field("server"); name == "" || v.refused.name == "server" {
		data.Others, err = v.Upstreams(v.ctx)
		data.Others = first(slices.DeleteFunc(data.Others, func(u *admin.Upstream) bool { return !u.Registered }), 12)
	} else if data.Server, err = v.Upstream(v.ctx, name); err == nil {
		err = data.advance(v)
	}
	if err != nil {
		return err
	}
	return v.render("start", page{Title: "Set up a server", Section: "servers"}, data)
}

func (data *startPage) advance(v *visit) (err error) {
	stored, err := v.SourceOrNew(v.ctx, data.Server.Name)
	switch {
	case err != nil:
	case !data.Server.Listed || v.field("step") == "" && stored.Digest == admin.NoPolicy:
		data.Step = stepTools
		data.Tools, err = v.toolTable(data.Server.Name, nil)
	case stored.Digest == admin.NoPolicy:
		data.Step = stepPolicy
		if data.Report, err = v.Report(v.ctx, data.Server.Name, v.field("preset")); err == nil {
			data.Policy = string(data.Report.YAML())
		}
	default:
		data.Step = stepGrant
	}
	return err
}

// guided reports whether a form is one of the guided path.
func (v *visit) guided() bool { return v.field("guided") != "" }

func acceptRecommended(v *visit) error {
	report, err := v.Report(v.ctx, v.name(), v.field("preset"))
	if err != nil {
		return err
	}
	text := report.YAML()
	if shown := v.field("shown"); shown != digestOf(string(text)) {
		return v.done(link("/start", "server", v.name(), "step", "policy", "preset", v.field("preset")), "The server's tools have changed since that page was made. This is the policy for them now.")
	}
	if _, err := v.SetPolicy(v.ctx, v.name(), admin.Document{Text: text, Base: admin.NoPolicy, Note: "the preset " + string(report.Preset)}); err != nil {
		return err
	}
	return v.done(link("/start", "server", v.name()), "The policy %s is saved.", v.name())
}
