package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/clients"
	"github.com/sluice/sluice/internal/store"
)

type grantsPage struct {
	Grants part[*store.Grant]
	Calls  map[string]int64
	Local  []string // those of `sluice run`
}

func showGrants(v *visit) error {
	grants, errGrants := v.Grants(v.ctx, time.Now())
	guards, errGuards := v.Store.Guards(v.ctx)
	calls, err := v.callsBy(store.ByGrant, "")
	if err := cmp.Or(errGrants, errGuards, err); err != nil {
		return err
	}
	data := grantsPage{Grants: partOf(v, matching(v, grants, func(g *store.Grant) string { return g.Name }), 100), Calls: calls}
	for _, g := range guards {
		data.Local = append(data.Local, g.Grant)
	}
	slices.Sort(data.Local)
	data.Local = slices.Compact(data.Local)
	return v.render("grants", page{Title: "Grants", Section: "grants", Live: "log setup", Keeps: true}, data)
}

// A grantForm offers each server, with a choice of its policy.
type grantForm struct {
	Grant    *store.Grant // nil for a new one
	Servers  []string
	Policies []string // values and labels
}

// PolicyOf returns the policy that a server's select starts with.
func (f grantForm) PolicyOf(server string) string {
	if f.Grant == nil {
		return ""
	}
	return f.Grant.Servers[server]
}

func (v *visit) grantForm(g *store.Grant) (grantForm, error) {
	upstreams, errServers := v.Upstreams(v.ctx)
	policies, err := v.Policies(v.ctx)
	f := grantForm{Grant: g, Policies: []string{"", "No access"}}
	for _, u := range upstreams {
		if u.Registered {
			f.Servers = append(f.Servers, u.Name)
		}
	}
	for _, p := range policies {
		f.Policies = append(f.Policies, p.Name, "Under the policy "+p.Name)
	}
	return f, cmp.Or(errServers, err)
}

func showNewGrant(v *visit) error {
	form, err := v.grantForm(nil)
	if err != nil {
		return err
	}
	return v.render("new-grant", page{Title: "New grant", Section: "grants"}, form)
}

func (v *visit) readGrant() (admin.GrantChange, error) {
	c := admin.GrantChange{Servers: map[string]string{}, Expires: v.field("expires"), Shadow: new(v.field("shadow") != "")}
	for _, server := range v.r.PostForm["server"] {
		if name := v.field("policy_" + server); name != "" {
			c.Servers[server] = name
		}
	}
	if len(c.Servers) == 0 {
		return c, wrong("servers", "choose a policy for at least one server")
	}
	return c, nil
}

func addGrant(v *visit) error {
	change, err := v.readGrant()
	var issued admin.Issued
	if err == nil {
		issued, err = v.AddGrant(v.field("name"), change)
	}
	switch {
	case err != nil && v.guided():
		v.home = link("/start", "server", v.field("server"))
		return v.again("grant", err, showStart)
	case err != nil:
		v.home = "/new/grant"
		return v.again("grant", err, showNewGrant)
	}
	return showIssued(v, issued)
}

type issuedPage struct {
	admin.Issued
	Step    int // of the guided path, or 0
	Configs []clients.Config
	Arrival arrival
}

// An arrival is a grant's latest calls since a moment. The grant's own page makes it for the live part of the one that shows its token.
type arrival struct {
	Grant string
	Calls []store.Call
}

func showIssued(v *visit, issued admin.Issued) (err error) {
	data := issuedPage{Issued: issued, Arrival: arrival{Grant: issued.Name}}
	if data.Configs, err = clients.Configs(issued.URLs(v.console.options.URL), issued.Token); err != nil {
		return err
	}
	if v.guided() {
		data.Step = stepConnect
	}
	v.home = link(at("grants", issued.Name), "since", time.Now().UTC().Format(time.RFC3339Nano))
	return v.render("issued", page{Title: "Connect " + issued.Name, Section: "grants", Live: "log"}, data)
}

type grantPage struct {
	Name    string
	Grant   *store.Grant // nil for one of `sluice run`
	Form    grantForm
	Chart   *chart
	Gauges  []gauge
	Marks   []store.Mark
	Calls   []store.Call
	Arrival *arrival
}

func showGrant(v *visit) error {
	data := grantPage{Name: v.name()}
	var errs [5]error
	data.Calls, _, errs[0] = v.Store.Latest(v.ctx, store.Filter{Grant: v.name()}, 8)
	g, err := v.Grant(v.ctx, v.name(), time.Now())
	if err != nil && len(data.Calls) == 0 {
		if guards, _ := v.Store.Guards(v.ctx); !slices.ContainsFunc(guards, func(g store.Guard) bool { return g.Grant == v.name() }) {
			return err
		}
	}
	if since, err := time.Parse(time.RFC3339Nano, v.field("since")); err == nil {
		data.Arrival = &arrival{v.name(), slices.DeleteFunc(slices.Clone(data.Calls), func(c store.Call) bool { return c.Time.Before(since) })}
	}
	if data.Grant = g; g != nil && v.who.Role == store.Admin {
		data.Form, errs[1] = v.grantForm(g)
	}
	data.Chart, errs[2] = v.chart(store.Slice{Grant: v.name()})
	data.Gauges, errs[3] = v.gauges(func(u store.Usage) bool { return u.Grant == v.name() })
	data.Marks, errs[4] = v.Store.Marks(v.ctx, v.name())
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	data.Gauges = first(data.Gauges, 20)
	return v.render("grant", page{Title: "Grant " + v.name(), Section: "grants", Live: "log setup"}, data)
}

func setGrant(v *visit) error {
	change, err := v.readGrant()
	if err == nil {
		_, err = v.SetGrant(v.name(), change)
	}
	if v.home = at("grants", v.name()); err != nil {
		return v.again("grant", err, showGrant)
	}
	return v.done(v.home, "Saved. The token and the counts are the same.")
}

func rotateGrant(v *visit) error {
	issued, err := v.Rotate(v.name())
	if err != nil {
		return err
	}
	return showIssued(v, issued)
}

func setGrantState(v *visit) error {
	state := store.GrantState(v.field("state"))
	if state != store.Active && state != store.Paused && state != store.Revoked {
		return wrong("state", "choose to pause, resume or revoke")
	}
	g, err := v.SetState(v.name(), state)
	if err != nil {
		return err
	}
	return v.done(at("grants", v.name()), "The grant %s is %s.", g.Name, g.State)
}

func unmarkGrant(v *visit) error {
	cleared, err := v.Unmark(v.ctx, v.name(), v.r.PostForm["mark"]...)
	if err != nil {
		return err
	}
	return v.done("/limits", "Cleared %s of %s.", count(len(cleared), "mark"), v.name())
}
