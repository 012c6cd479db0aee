package admin

import (
	"cmp"
	"context"
	"time"

	"github.com/sluice/sluice/internal/quota"
	"github.com/sluice/sluice/internal/store"
)

// A Status is what is in force and what waits, at one moment.
type Status struct {
	StateDir         string            `json:"state_dir" jsonschema:"The folder, or the database."`
	CountersAt       string            `json:"counters_at,omitzero" jsonschema:"The Redis that has the counts."`
	RetentionSeconds float64           `json:"retention_seconds"`
	Counters         []store.Usage     `json:"counters"`
	Approvals        []*store.Approval `json:"approvals"`        // that wait
	Unaccepted       map[string]int64  `json:"unaccepted_tools"` // by server
	Marks            []store.Mark      `json:"marks"`
}

// Status reads the present one.
func (a *Admin) Status(ctx context.Context) (Status, error) {
	keep, err := a.Store.Retention(ctx)
	s, errs := Status{StateDir: a.Store.Place(), CountersAt: a.Store.CountersPlace(), RetentionSeconds: keep.Seconds(), Unaccepted: map[string]int64{}}, [4]error{}
	var pins map[string]store.PinCount
	s.Counters, errs[0] = a.Store.Counters(ctx)
	s.Approvals, errs[1] = a.Store.Approvals(ctx, false)
	pins, errs[2] = a.Store.PinnedServers(ctx)
	s.Marks, errs[3] = a.Store.Marks(ctx, "")
	for server, n := range pins {
		if n.Waiting > 0 {
			s.Unaccepted[server] = n.Waiting
		}
	}
	return s, cmp.Or(err, cmp.Or(errs[:]...))
}

// A Retention is how long calls are kept, and what a change of that removes.
type Retention struct {
	Seconds      float64 `json:"retention_seconds"`
	RemovedCalls int64   `json:"removed_calls"`
}

// ParseRetention reads a time to keep calls for.
func ParseRetention(text string) (time.Duration, error) {
	keep, ok := ParseSpan(text)
	if !ok || keep <= 0 || keep > 100*365*quota.Day {
		return 0, invalid("keep", "%.80q is not a time to keep calls for; give a duration with its unit, such as 30d, 12w or 48h", text)
	}
	return keep, nil
}

// Retain sets how long calls are kept, and removes the older ones. A dry run only counts them.
func (a *Admin) Retain(ctx context.Context, text string, dryRun bool) (r Retention, err error) {
	keep, err := ParseRetention(text)
	if r.Seconds = keep.Seconds(); err != nil {
		return r, err
	}
	if dryRun {
		r.RemovedCalls, err = a.Store.CallsOlderThan(ctx, keep)
	} else if err = a.Store.Retain(keep, a.By); err == nil {
		r.RemovedCalls, err = a.Store.Prune(ctx)
	}
	return r, err
}
