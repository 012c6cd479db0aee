package console

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
)

// A chart is calls over time, as bars stacked by verdict. Lengths are percentages.
type chart struct {
	Period  store.Period
	Sums    []slab // for the whole period
	Total   int64
	Top     int64 // of the scale
	Middle  int64
	Columns []column
	Ticks   []time.Time
	Form    string // of the ticks
}

type column struct {
	X, Width float64
	Title    string
	Slabs    []slab
}

// A slab is one verdict's part of a bar.
type slab struct {
	Verdict     policy.Verdict
	Calls       int64
	From, Reach float64
	Link        string
}

// stack lays the verdicts end to end, on a scale that ends at most.
func stack(v store.Verdicts, most int64) (slabs []slab) {
	from := 0.0
	for i, n := range []int64{v.Allowed, v.Denied, v.RateLimited, v.Pending} {
		reach := 100 * float64(n) / float64(max(most, 1))
		if n > 0 {
			reach = max(reach, 0.8) // a single call still shows
		}
		slabs, from = append(slabs, slab{Verdict: policy.Verdicts[i], Calls: n, From: from, Reach: reach}), from+reach
	}
	return slabs
}

// roundUp gives an even top of a scale.
func roundUp(n int64) int64 {
	for unit := int64(1); ; unit *= 10 {
		for _, times := range []int64{2, 3, 4, 6, 8, 10, 12, 16} {
			if n <= times*unit && times*unit%2 == 0 {
				return times * unit
			}
		}
	}
}

func (v *visit) period() (store.Period, error) { return admin.ParsePeriod(v.field("period")) }

func (v *visit) chart(of store.Slice) (*chart, error) {
	period, err := v.period()
	if err != nil {
		return nil, err
	}
	buckets, err := v.Store.Timeline(v.ctx, period, of)
	if err != nil {
		return nil, err
	}
	c, layout := &chart{Period: period, Form: "clock"}, "15:04 UTC"
	if period.Step() >= 24*time.Hour {
		c.Form, layout = "day", "2 Jan"
	}
	var sum store.Verdicts
	for _, b := range buckets {
		sum = store.Verdicts{Allowed: sum.Allowed + b.Allowed, Denied: sum.Denied + b.Denied, RateLimited: sum.RateLimited + b.RateLimited, Pending: sum.Pending + b.Pending}
		c.Top = max(c.Top, roundUp(b.Total()))
	}
	c.Total, c.Middle, c.Sums = sum.Total(), c.Top/2, stack(sum, sum.Total())
	for i, s := range c.Sums {
		c.Sums[i].Link = link("/log", "server", of.Server, "tool", of.Tool, "grant", of.Grant, "verdict", string(s.Verdict), "since", buckets[0].Start.UTC().Format(time.RFC3339))
	}
	width := 100 / float64(len(buckets))
	for i, b := range buckets {
		title := fmt.Sprintf("%s: %d allowed, %d denied, %d rate limited, %d pending", b.Start.UTC().Format(layout), b.Allowed, b.Denied, b.RateLimited, b.Pending)
		slabs := stack(b.Verdicts, c.Top)
		for j := range slabs {
			slabs[j].From = 100 - slabs[j].From - slabs[j].Reach // a screen's y grows downwards
		}
		c.Columns = append(c.Columns, column{(float64(i) + 0.14) * width, 0.72 * width, title, slabs})
	}
	c.Ticks = []time.Time{buckets[0].Start, buckets[len(buckets)/2].Start, buckets[len(buckets)-1].Start}
	return c, nil
}

// A rank is a row of a list of the busiest.
type rank struct {
	store.Total
	Calls int64
	Slabs []slab
}

func (v *visit) ranks(by store.Dimension, server string, limit int) ([]rank, error) {
	period, err := v.period()
	if err != nil {
		return nil, err
	}
	totals, err := v.Store.Top(v.ctx, period, by, server, limit)
	ranks := make([]rank, len(totals))
	for i, t := range totals {
		ranks[i] = rank{t, t.Total(), stack(t.Verdicts, totals[0].Total())}
	}
	return ranks, err
}

// callsBy returns the calls in the period, by name.
func (v *visit) callsBy(by store.Dimension, server string) (map[string]int64, error) {
	ranks, err := v.ranks(by, server, 0)
	calls := map[string]int64{}
	for _, r := range ranks {
		calls[r.Name] = r.Calls
	}
	return calls, err
}
