package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Verdicts counts calls. A record of a flood counts as the calls that it stands
// for, and a call in shadow mode under the verdict that it was logged with.
type Verdicts struct {
	Allowed     int64 `json:"allowed"`
	Denied      int64 `json:"denied"`
	RateLimited int64 `json:"rate_limited"`
	Pending     int64 `json:"pending"`
}

// Total returns the number of calls.
func (v Verdicts) Total() int64 { return v.Allowed + v.Denied + v.RateLimited + v.Pending }

func (v *Verdicts) add(more Verdicts) {
	v.Allowed += more.Allowed
	v.Denied += more.Denied
	v.RateLimited += more.RateLimited
	v.Pending += more.Pending
}

// A Bucket is the calls of one step of a [Period].
type Bucket struct {
	Start time.Time `json:"start"`
	Verdicts
}

// A Slice is all calls, or those of one grant, one server, or one tool of a server.
type Slice struct{ Server, Tool, Grant string }

// A Dimension is what calls are grouped by.
type Dimension string

// The dimensions.
const (
	ByServer Dimension = "server"
	ByGrant  Dimension = "grant"
	ByTool   Dimension = "tool" // only calls of tools
	ByRule   Dimension = "rule" // only calls that were not allowed
)

var dimensions = [...]Dimension{ByServer, ByGrant, ByTool, ByRule}

// A Total is the calls of one name in a [Dimension].
type Total struct {
	Server string `json:"server,omitzero"` // of a tool or a rule
	Name   string `json:"name"`
	Verdicts
}

// Timeline returns every bucket of the period, empty ones too, oldest first.
func (s *Store) Timeline(ctx context.Context, p Period, of Slice) ([]Bucket, error) {
	w, err := p.at(s.Now())
	if err != nil {
		return nil, err
	}
	var by Dimension
	var want ledgerKey
	switch {
	case of.Grant == "" && of.Tool == "":
		by, want = ByServer, ledgerKey{name: of.Server}
	case of.Server == "" && of.Tool == "":
		by, want = ByGrant, ledgerKey{name: of.Grant}
	case of.Grant == "" && of.Server != "":
		by, want = ByTool, ledgerKey{of.Server, of.Tool}
	default:
		return nil, fmt.Errorf("a timeline is of one grant, one server, or one tool of a server, not of %+v", of)
	}
	var buckets []Bucket
	for start := w.from; start < w.until; start += w.step {
		buckets = append(buckets, Bucket{Start: fromNanos(start)})
	}
	all := of == Slice{}
	err = s.eachCount(ctx, w, by, func(at int64, key ledgerKey, v Verdicts) {
		if all || key == want {
			buckets[(at-w.from)/w.step].add(v)
		}
	})
	if err != nil {
		return nil, err
	}
	return buckets, nil
}

// Top returns the period's totals, busiest first and then by server and name.
// A server narrows tools and rules to its own. A limit of 0 means all.
func (s *Store) Top(ctx context.Context, p Period, by Dimension, server string, limit int) ([]Total, error) {
	w, err := p.at(s.Now())
	if err != nil {
		return nil, err
	}
	if !slices.Contains(dimensions[:], by) {
		return nil, fmt.Errorf("there is no dimension %q", by)
	}
	all, sums := server == "" || by == ByServer || by == ByGrant, ledger{}
	err = s.eachCount(ctx, w, by, func(_ int64, key ledgerKey, v Verdicts) {
		if all || key.server == server {
			sums.add(key, v)
		}
	})
	if err != nil {
		return nil, err
	}
	totals := make([]Total, 0, len(sums))
	for key, v := range sums {
		totals = append(totals, Total{key.server, key.name, *v})
	}
	slices.SortFunc(totals, func(a, b Total) int {
		return cmp.Or(cmp.Compare(b.Total(), a.Total()), strings.Compare(a.Server, b.Server), strings.Compare(a.Name, b.Name))
	})
	if limit > 0 && limit < len(totals) {
		totals = totals[:limit]
	}
	return totals, nil
}

// eachCount visits counts that add up to the window's calls, each with a time in
// its bucket: the stored totals, and then the calls that those do not hold yet.
func (s *Store) eachCount(ctx context.Context, w window, by Dimension, visit func(at int64, key ledgerKey, v Verdicts)) error {
	s.shortenTail(ctx)
	return s.read(ctx, func(snapshot querier) error {
		var start int64
		var entries []byte
		err := snapshot.rows(
			"SELECT start, entries FROM totals WHERE step = ? AND dimension = ? AND start >= ? AND start < ?", w.step, string(by), w.from, w.until,
		)(func(rows scanner) error {
			if err := rows.Scan(&start, &entries); err != nil {
				return err
			}
			return eachEntry(entries, func(key ledgerKey, v Verdicts) { visit(start, key, v) })
		})
		if err != nil {
			return err
		}
		var call countedCall
		return snapshot.rows("SELECT "+countedColumns+` FROM log
			WHERE id >= (SELECT next_id FROM summarized) AND kind = 'call' AND time >= ? AND time < ?`, w.from, w.until,
		)(func(rows scanner) error {
			if err := call.scan(rows); err != nil {
				return err
			}
			if key, counted := call.key(by); counted {
				visit(call.time, key, call.verdicts)
			}
			return nil
		})
	})
}
