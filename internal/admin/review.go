package admin

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/sluice/sluice/internal/draft"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/workbench"
)

// A Review is what saving a text would do.
type Review struct {
	Base     string                  `json:"base"` // the digest of the present text, or none
	Diff     string                  `json:"diff"`
	Warnings []string                `json:"warnings"`
	Tools    []Shift                 `json:"tools"`
	Replay   *workbench.ReplayReport `json:"replay"`
	Partial  bool                    `json:"partial"` // only the latest calls were replayed
}

// A Shift is a tool whose standing would change.
type Shift struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
	From   string `json:"from"`
	To     string `json:"to"`
}

// reviewedCalls is as many as can be replayed while a page loads.
const reviewedCalls = 2000

// Diff is the unified one between two policies' texts.
func Diff(before, after string) string {
	return udiff.Unified("before", "after", draft.Decode([]byte(before)), draft.Decode([]byte(after)))
}

// Review compares a text with a policy, which need not exist, and replays the latest calls that it governs, or all.
func (a *Admin) Review(ctx context.Context, name, text string, allCalls bool) (*Review, error) {
	now, err := a.SourceOrNew(ctx, name)
	if err != nil {
		return nil, err
	}
	p, err := policy.Load(now.Label(), []byte(text), policy.MaxBytes)
	if err != nil {
		return nil, err
	}
	uses, err := a.Uses(ctx)
	if err != nil {
		return nil, err
	}
	r := &Review{Base: now.Digest, Diff: Diff(now.Text, text), Warnings: words(p.Warnings)}
	servers := ServersOf(uses, name)
	if old, broken := now.Load(); broken == nil {
		if r.Tools, err = a.shifts(ctx, servers, old, p); err != nil {
			return nil, err
		}
	}
	o := workbench.ReplayOptions{Governs: governs(uses, name)}
	if !allCalls {
		var latest []store.Call
		if latest, r.Partial, err = a.latestOf(ctx, servers); err != nil {
			return nil, err
		}
		o.Calls = func(yield func(store.Call, error) bool) {
			for _, call := range latest {
				if !yield(call, nil) {
					return
				}
			}
		}
	}
	r.Replay, err = workbench.Replay(ctx, a.Store, p, o)
	return r, err
}

func governs(uses []Use, name string) func(server, grant string) bool {
	held := map[Use]bool{}
	for _, u := range uses {
		held[u] = true
	}
	return func(server, grant string) bool { return held[Use{name, server, grant}] }
}

func (a *Admin) shifts(ctx context.Context, servers []string, before, after *policy.Policy) (shifts []Shift, err error) {
	tools, err := a.Tools(ctx, servers...)
	for _, t := range tools {
		call := t.Call()
		if from, to := before.Standing(call).String(), after.Standing(call).String(); from != to {
			shifts = append(shifts, Shift{t.Server, t.Tool, from, to})
		}
	}
	return shifts, err
}

// latestOf returns the latest calls to some servers, oldest first.
func (a *Admin) latestOf(ctx context.Context, servers []string) (calls []store.Call, more bool, err error) {
	const apart = 3 // more servers than this are quicker read together
	if len(servers) > apart {
		servers = []string{""}
	}
	for _, server := range servers {
		some, older, err := a.Store.Latest(ctx, store.Filter{Server: server}, reviewedCalls/len(servers))
		if err != nil {
			return nil, false, err
		}
		calls, more = append(calls, some...), more || older
	}
	slices.SortFunc(calls, func(a, b store.Call) int { return cmp.Compare(a.ID, b.ID) })
	return calls, more, nil
}

// Replay runs the logged calls through p: those that q picks, and if a policy is named, only those that it governs.
func (a *Admin) Replay(ctx context.Context, p *policy.Policy, q Query, name string, progress func(read int)) (*workbench.ReplayReport, error) {
	filter, err := q.Filter(time.Now())
	if err != nil {
		return nil, err
	}
	o := workbench.ReplayOptions{Filter: filter, Progress: progress}
	if name != "" {
		uses, err := a.uses(ctx, true)
		if err != nil {
			return nil, err
		}
		o.Governs = governs(uses, name)
	}
	return workbench.Replay(ctx, a.Store, p, o)
}

// Learn finds the tightest sensible policy for the calls that q picks. progress may be nil.
func (a *Admin) Learn(ctx context.Context, q Query, progress func(read int, upTo time.Time)) (*workbench.Learned, error) {
	filter, err := q.Filter(time.Now())
	if err != nil {
		return nil, err
	}
	var learner workbench.Learner
	read := 0
	for call, err := range a.Store.Calls(ctx, filter) {
		if err != nil {
			return nil, err
		}
		learner.Add(&call)
		if read++; progress != nil {
			progress(read, call.Time)
		}
	}
	return learner.Policy()
}
