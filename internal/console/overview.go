package console

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/quota"
	"github.com/sluice/sluice/internal/store"
)

type overviewPage struct {
	Chart        *chart
	Tools, Rules []rank
	Gauges       []gauge
	Servers      []*admin.Upstream
	MoreServers  int
	Approvals    []*store.Approval
	Waiting      int
}

func showOverview(v *visit) (err error) {
	const shown = 6
	var data overviewPage
	if data.Servers, err = v.Upstreams(v.ctx); err != nil {
		return err
	}
	if len(data.Servers) == 0 && v.who.Role == store.Admin && !v.refreshes() && v.r.URL.RawQuery == "" {
		return v.done("/start", "")
	}
	urgency := func(u *admin.Upstream) int {
		return slices.Index([]bool{u.Health == admin.Failing, u.Unaccepted > 0, true}, true)
	}
	slices.SortStableFunc(data.Servers, func(a, b *admin.Upstream) int { return urgency(a) - urgency(b) })
	data.Servers, data.MoreServers = first(data.Servers, shown), max(len(data.Servers)-shown, 0)
	var errs [5]error
	data.Chart, errs[0] = v.chart(store.Slice{})
	data.Tools, errs[1] = v.ranks(store.ByTool, "", shown)
	data.Rules, errs[2] = v.ranks(store.ByRule, "", shown)
	data.Gauges, errs[3] = v.gauges(func(u store.Usage) bool { return !u.Shadow })
	data.Approvals, errs[4] = v.Store.Approvals(v.ctx, false)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	data.Gauges, data.Approvals, data.Waiting = first(data.Gauges, shown-1), first(data.Approvals, 3), len(data.Approvals)
	return v.render("overview", page{Title: "Overview", Section: "overview", Live: "log approvals setup"}, data)
}

func first[T any](all []T, n int) []T { return all[:min(n, len(all))] }

// A gauge is a counter, and how full it is.
type gauge struct {
	store.Usage
	Percent float64
	Tone    string
	Window  string
}

// gauges returns the counters in use, the fullest first.
func (v *visit) gauges(keep func(store.Usage) bool) (all []gauge, err error) {
	counters, err := v.Store.Counters(v.ctx)
	for _, u := range counters {
		if !keep(u) {
			continue
		}
		used, _ := strconv.ParseFloat(u.Used.String(), 64) // an amount is a number
		most, _ := strconv.ParseFloat(u.Max.String(), 64)
		g := gauge{u, 100, "critical", quota.Window{Length: time.Duration(u.WindowSeconds * float64(time.Second))}.Per()}
		if used < most {
			g.Percent, g.Tone = 100*used/most, map[bool]string{true: "high", false: "low"}[used >= 0.75*most]
		}
		all = append(all, g)
	}
	slices.SortStableFunc(all, func(a, b gauge) int { return cmp.Compare(b.Percent, a.Percent) })
	return all, err
}

type limitsPage struct {
	Gauges part[gauge]
	Marks  []store.Mark
}

func showLimits(v *visit) error {
	gauges, err := v.gauges(func(store.Usage) bool { return true })
	if err != nil {
		return err
	}
	marks, err := v.Store.Marks(v.ctx, "")
	if err != nil {
		return err
	}
	return v.render("limits", page{Title: "Limits", Section: "limits", Live: "log setup"}, limitsPage{partOf(v, gauges, 100), first(marks, 200)})
}
