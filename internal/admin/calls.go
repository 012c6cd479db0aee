package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
)

// A Query is a filter of the log as people type it.
type Query struct {
	Server  string `json:"server,omitzero"`
	Grant   string `json:"grant,omitzero"`
	Tool    string `json:"tool,omitzero"`
	Verdict string `json:"verdict,omitzero" jsonschema:"allowed, denied, rate_limited or pending."`
	Since   string `json:"since,omitzero" jsonschema:"A duration before now, such as 90m or 7d, a date, or a date and time."`
	Until   string `json:"until,omitzero" jsonschema:"Like since."`
}

// VerdictNames lists the verdicts as they are typed.
func VerdictNames() []string {
	names := make([]string, len(policy.Verdicts))
	for i, verdict := range policy.Verdicts {
		names[i] = string(verdict)
	}
	return names
}

// Filter reads q as of now.
func (q Query) Filter(now time.Time) (f store.Filter, err error) {
	f = store.Filter{Server: q.Server, Grant: q.Grant, Tool: q.Tool, Verdict: policy.Verdict(strings.ToLower(q.Verdict))}
	if q.Verdict != "" && !slices.Contains(policy.Verdicts, f.Verdict) {
		return f, invalid("verdict", "unknown verdict %.80q; %s", q.Verdict, policy.Hint(q.Verdict, VerdictNames()))
	}
	if q.Since != "" {
		f.Since, err = ParseWhen("since", q.Since, now, -1)
	}
	if q.Until != "" && err == nil {
		f.Until, err = ParseWhen("until", q.Until, now, -1)
	}
	return f, err
}

// Call returns a logged call.
func (a *Admin) Call(ctx context.Context, id int64) (store.Call, error) {
	for call, err := range a.Store.Calls(ctx, store.Filter{After: max(id, 1) - 1, Before: max(id+1, 1)}) {
		return call, err
	}
	return store.Call{}, &NotFoundError{"call with the id", fmt.Sprint(id), "`sluice log --json` and `sluice policy replay` show the ids in the log"}
}

// ParsePeriod reads the span of a chart. The default is a day.
func ParsePeriod(text string) (store.Period, error) {
	if text == "" {
		return store.LastDay, nil
	} else if !slices.Contains(store.Periods, store.Period(text)) {
		return "", invalid("period", "%.80q is not a period; use one of %v", text, store.Periods)
	}
	return store.Period(text), nil
}
