package console

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/risk"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/store"
)

type serversPage struct {
	Servers part[*admin.Upstream]
	Calls   map[string]int64
}

func showServers(v *visit) error {
	all, errServers := v.Upstreams(v.ctx)
	calls, err := v.callsBy(store.ByServer, "")
	if err := cmp.Or(errServers, err); err != nil {
		return err
	}
	return v.render("servers", page{Title: "Servers", Section: "servers", Live: "log setup"}, serversPage{partOf(v, all, 100), calls})
}

// A binding is a policy that holds a server, and for whom.
type binding struct {
	Name    string
	Source  *admin.Source // nil if it cannot be read
	Problem string
	Grants  []string
	Shadow  []string // those of them in shadow mode
	Shared  []string // other servers that it holds

	policy *policy.Policy // nil if it does not load
}

// Label is what people call the policy.
func (b *binding) Label() string {
	if b.Source == nil {
		return b.Name
	}
	return b.Source.Label()
}

// Uptake says whether what the text says is what is enforced: in force, loading, idle or shadow.
func (b *binding) Uptake() string {
	running, loaded := b.Source.Uptake()
	switch {
	case b.Source.Path != "" && running == 0, b.Source.Path == "" && len(b.Grants) == 0:
		return "idle"
	case loaded < running:
		return "loading"
	case b.policy.Shadow || len(b.Shadow) > 0 || slices.ContainsFunc(b.Source.Guards, func(g store.Guard) bool { return g.Running && g.Shadow }):
		return "shadow"
	}
	return "in force"
}

func (v *visit) bindings(server string) (all []*binding, err error) {
	registry, err := v.Store.Registry(v.ctx)
	if err != nil {
		return nil, err
	}
	uses, err := v.Uses(v.ctx)
	for _, u := range uses {
		if u.Server != server {
			continue
		}
		if len(all) == 0 || all[len(all)-1].Name != u.Policy {
			others := slices.DeleteFunc(admin.ServersOf(uses, u.Policy), func(s string) bool { return s == server })
			all = append(all, &binding{Name: u.Policy, Shared: others})
		}
		if last := all[len(all)-1]; u.Grant != "" {
			last.Grants = append(last.Grants, u.Grant)
			if g := registry.Grants[u.Grant]; g != nil && g.Shadow && !admin.IsFile(u.Policy) {
				last.Shadow = append(last.Shadow, u.Grant)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *binding) int { return len(b.Grants) - len(a.Grants) })
	return all, err
}

func (b *binding) load(v *visit) {
	var err error
	if b.Source, err = v.Source(v.ctx, b.Name); err == nil {
		b.policy, err = v.console.compiled.load(b.Source)
	}
	if err != nil {
		b.Problem = sentence(err.Error())
	}
}

// A toolTable is a server's tools, the riskiest first.
type toolTable struct {
	Server     string
	All        int
	Severities []severityCount
	Rows       part[toolRow]
	Ruled      bool // the rows have standings
}

type severityCount struct {
	Severity risk.Severity
	Tools    int
}

type toolRow struct {
	admin.Tool
	Assessed *scan.Tool
	Standing policy.Standing
	Calls    int64
}

func (v *visit) toolTable(server string, under *policy.Policy) (*toolTable, error) {
	tools, errTools := v.Tools(v.ctx, server)
	calls, err := v.callsBy(store.ByTool, server)
	if err := cmp.Or(errTools, err); err != nil {
		return nil, err
	}
	t, rows, counts := &toolTable{Server: server, All: len(tools), Ruled: under != nil}, make([]toolRow, len(tools)), map[risk.Severity]int{}
	for i, tool := range tools {
		rows[i].Tool = tool
		counts[tool.Category.Severity()]++
	}
	for _, s := range slices.Backward(risk.Severities) {
		t.Severities = append(t.Severities, severityCount{s, counts[s]})
	}
	t.Rows = partOf(v, matching(v, rows, func(r toolRow) string { return r.Tool.Tool }), 100)
	for i := range t.Rows.Items {
		row := &t.Rows.Items[i]
		if row.Assessed, row.Calls = row.Assess(), calls[row.Tool.Tool]; under != nil {
			row.Standing = under.Standing(row.Call())
		}
	}
	return t, nil
}

type serverPage struct {
	*admin.Upstream
	Info     *admin.ServerInfo
	URL      string
	Policies []*binding
	Shown    *binding
	Table    *toolTable
	Chart    *chart
}

func showServer(v *visit) (err error) {
	data := serverPage{URL: v.console.options.URL + "/mcp/" + v.name()}
	if data.Upstream, err = v.Upstream(v.ctx, v.name()); err != nil {
		return err
	}
	if data.Registered {
		if data.Info, err = v.serverInfo(); err != nil {
			return err
		}
	}
	if data.Policies, err = v.bindings(v.name()); err != nil {
		return err
	}
	var under *policy.Policy
	if data.Shown = chosen(v, data.Policies); data.Shown != nil {
		under = data.Shown.policy
	}
	if data.Table, err = v.toolTable(v.name(), under); err != nil {
		return err
	}
	if data.Chart, err = v.chart(store.Slice{Server: v.name()}); err != nil {
		return err
	}
	return v.render("server", page{Title: v.name(), Section: "servers", Live: "log setup", Keeps: true}, data)
}

// chosen loads the policy that the request names, or else the one that most grants have.
func chosen(v *visit, all []*binding) *binding {
	if len(all) == 0 {
		return nil
	}
	b := all[max(0, slices.IndexFunc(all, func(b *binding) bool { return b.Name == v.field("policy") }))]
	for _, other := range all {
		if other == b {
			b.load(v)
		} else if admin.IsFile(other.Name) {
			other.Source, _ = v.Source(v.ctx, other.Name) // only for its label
		}
	}
	return b
}

func (v *visit) serverInfo() (*admin.ServerInfo, error) {
	infos, err := v.Servers(v.ctx, v.name())
	if err != nil {
		return nil, err
	}
	return &infos[0], nil
}

type toolChangesPage struct {
	Server  string
	Changes part[admin.ToolChange]
}

func showToolChanges(v *visit) error {
	changes, err := v.ToolChanges(v.ctx, v.name())
	if err != nil {
		return err
	}
	return v.render("tool-changes", page{Title: "Changed tools of " + v.name(), Section: "servers"}, toolChangesPage{v.name(), partOf(v, changes, 50)})
}

func acceptToolChanges(v *visit) error {
	digests := v.r.PostForm["digest"]
	if one := v.field("only"); one != "" {
		digests = []string{one}
	}
	accepted, err := v.AcceptTools(v.ctx, v.name(), digests)
	if v.home = at("servers", v.name(), "changes"); err != nil {
		return v.again("accept", err, showToolChanges)
	}
	return v.done(v.home, "Accepted %s.", count(len(accepted), "definition"))
}
