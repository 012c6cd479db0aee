package console

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/store"
)

type logPage struct {
	Calls           []store.Call
	Older           string // the id to go on from
	Filtered        bool
	Servers, Grants []string // to suggest
	CSV, Lines      string   // the exports' addresses, unless the filter is refused
}

func (v *visit) logQuery() admin.Query {
	return admin.Query{Server: v.field("server"), Grant: v.field("grant"), Tool: v.r.Form.Get("tool"), Verdict: v.field("verdict"), Since: v.field("since"), Until: v.field("until")}
}

func showLog(v *visit) error {
	q, p := v.logQuery(), page{Title: "Log", Section: "log", Keeps: true}
	export := func(format string) string {
		return link("/log/export", "format", format, "server", q.Server, "grant", q.Grant, "tool", q.Tool, "verdict", q.Verdict, "since", q.Since, "until", q.Until)
	}
	data := logPage{Filtered: q != admin.Query{}}
	filter, err := q.Filter(time.Now())
	if err != nil {
		v.refused = refusedForm{"filter", err}
		return v.render("log", p, data)
	}
	data.CSV, data.Lines = export("csv"), export("jsonl")
	if filter.Before, _ = strconv.ParseInt(v.field("before"), 10, 64); filter.Before == 0 {
		p.Live = "log"
	}
	var more bool
	var errs [3]error
	data.Calls, more, errs[0] = v.Store.Latest(v.ctx, filter, 50)
	data.Servers, errs[1] = v.busiest(store.ByServer)
	data.Grants, errs[2] = v.busiest(store.ByGrant)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	if more && len(data.Calls) > 0 {
		data.Older = strconv.FormatInt(data.Calls[len(data.Calls)-1].ID, 10)
	}
	return v.render("log", p, data)
}

func (v *visit) busiest(by store.Dimension) (names []string, err error) {
	totals, err := v.Store.Top(v.ctx, store.LastWeek, by, "", 50)
	for _, t := range totals {
		names = append(names, t.Name)
	}
	return names, err
}

func exportLog(v *visit) error {
	export, err := v.Export(v.logQuery(), v.field("format"))
	if err == nil {
		api.Download(v.ctx, v.w, export)
	}
	return err
}

func showChanges(v *visit) error {
	changes, err := v.Store.Changes(v.ctx)
	if err != nil {
		return err
	}
	slices.Reverse(changes)
	return v.render("changes", page{Title: "Changes", Section: "log", Live: "setup approvals"}, partOf(v, changes, 100))
}
