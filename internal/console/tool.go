package console

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/site"
	"github.com/sluice/sluice/internal/store"
)

type toolPage struct {
	Server, Key string
	Risk        *site.ToolPage
	Policies    []*binding
	Shown       *binding
	Standing    policy.Standing
	Rate        int // to suggest, a minute
	Change      *admin.ToolChange
	Chart       *chart
	Calls       []store.Call
}

func showTool(v *visit) error {
	server, name := v.name(), v.r.Form.Get("name")
	tools, err := v.Tools(v.ctx, server)
	if err != nil {
		return err
	}
	found := slices.IndexFunc(tools, func(t admin.Tool) bool { return t.Tool == name })
	if found < 0 {
		return refusal{http.StatusNotFound, "The server has listed no such tool through Sluice. An agent can try any name; the log shows what became of such calls."}
	}
	tool := tools[found]
	data := toolPage{Server: server, Risk: site.NewToolPage(tool.Assess(), scan.Standard), Rate: 10}
	if limits := data.Risk.Recommended.Limits; limits != nil {
		data.Rate = limits[0].Max
	}
	data.Key, _ = scan.Key(name)
	var errs [4]error
	data.Policies, errs[0] = v.bindings(server)
	if data.Shown = chosen(v, data.Policies); data.Shown != nil && data.Shown.policy != nil {
		data.Standing = data.Shown.policy.Standing(tool.Call())
	}
	if tool.Waits() {
		var changes []admin.ToolChange
		if changes, errs[1] = v.ToolChanges(v.ctx, server, name); len(changes) > 0 {
			data.Change = &changes[0]
		}
	}
	data.Chart, errs[2] = v.chart(store.Slice{Server: server, Tool: name})
	data.Calls, _, errs[3] = v.Store.Latest(v.ctx, store.Filter{Server: server, Tool: name}, 5)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	return v.render("tool", page{Title: name, Section: "servers", Live: "log setup"}, data)
}

func setToolRule(v *visit) error {
	rule := admin.ToolRule{Tool: v.r.Form.Get("name"), Action: v.field("action"), Max: v.field("max"), Window: v.field("window")}
	here := link(at("servers", v.name(), "tool"), "name", rule.Tool, "policy", v.field("policy"))
	saved, err := v.SetRule(v.ctx, v.field("policy"), rule)
	switch {
	case err != nil:
		return v.again("rule", err, showTool)
	case !saved.Changed:
		return v.done(here, "The policy says that already.")
	}
	return v.done(here, "Saved as version %d of the policy.", saved.Version)
}
