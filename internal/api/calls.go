package api

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/workbench"
)

// The inputs of the routes about calls.
type (
	// A CallQuery picks calls.
	CallQuery struct {
		Paging
		admin.Query
		Oldest bool  `json:"oldest_first,omitzero"`
		After  int64 `json:"after,omitzero" jsonschema:"Only calls with a higher id, to follow the log."`
	}
	// An ExportQuery picks calls and a format.
	ExportQuery struct {
		admin.Query
		Format string `json:"format,omitzero" jsonschema:"jsonl, the default, or csv."`
	}
	// A CallPath names a call.
	CallPath struct {
		ID int64 `path:"id" json:"-"`
	}
	// An Inquiry asks why a logged call got its verdict.
	Inquiry struct {
		CallPath
		Candidate
	}
	// A Candidate is a policy that is not stored.
	Candidate struct {
		Text string `json:"text,omitzero"`
		File string `json:"file,omitzero" jsonschema:"What to call the text in positions."`

		MaxBytes int `json:"-"` // only a local caller can raise the limit
	}
	// A Rehearsal is a policy, and the logged calls to run through it.
	Rehearsal struct {
		Candidate
		admin.Query
		Policy string `json:"policy,omitzero" jsonschema:"Only the calls that this stored policy governs."`

		Progress func(read int) `json:"-"` // for a local caller
	}
	// A Lesson picks the calls to learn from.
	Lesson struct {
		admin.Query
		JSON bool `json:"json,omitzero" jsonschema:"Write JSON, and not commented YAML."`

		Progress func(read int, upTo time.Time) `json:"-"` // for a local caller
	}
)

// An Explained is a logged call, judged again.
type Explained struct {
	*workbench.Explanation
	SamePolicy bool `json:"same_policy"` // as the one that it was logged under
}

// A Learned is a policy drawn from the log.
type Learned struct {
	Text     string   `json:"text"`
	Calls    int      `json:"calls"`
	Tools    int      `json:"tools"`
	Warnings []string `json:"warnings"`
}

func (c Candidate) load() (*policy.Policy, error) {
	return policy.Load(cmp.Or(c.File, "text"), []byte(c.Text), cmp.Or(c.MaxBytes, policy.MaxBytes))
}

func listCalls(ctx context.Context, a *admin.Admin, in CallQuery) (page Page[store.Call], err error) {
	const pageBytes = 8 << 20
	filter, err := in.Filter(time.Now())
	if err != nil {
		return page, err
	}
	cursor, err := strconv.ParseInt(cmp.Or(in.Cursor, "0"), 10, 64)
	if err != nil || cursor < 0 {
		return page, errCursor
	}
	limit, more := int(cmp.Or(in.Limit, maxLimit)), false
	if filter.After = in.After; !in.Oldest {
		filter.Before = cursor
		page.Items, more, err = a.Store.Latest(ctx, filter, limit)
	} else {
		size := 0
		filter.After = max(in.After, cursor)
		for call, err := range a.Store.Calls(ctx, filter) {
			if more = len(page.Items) == limit || size > pageBytes; err != nil {
				return page, err
			} else if more {
				break
			}
			page.Items, size = append(page.Items, call), size+len(call.Arguments)
		}
	}
	if more && len(page.Items) > 0 {
		page.Next = strconv.FormatInt(page.Items[len(page.Items)-1].ID, 10)
	}
	return page, err
}

func explainCall(ctx context.Context, a *admin.Admin, in Inquiry) (out Explained, err error) {
	call, err := a.Call(ctx, in.ID)
	if err != nil {
		return out, err
	}
	load := in.load
	if in.Text == "" && in.File == "" {
		source, err := a.PolicyOf(ctx, &call)
		if err != nil {
			return out, err
		}
		load = source.Load
	}
	p, err := load()
	if err != nil {
		return out, err
	}
	out.SamePolicy = call.Policy == p.Digest
	out.Explanation, err = workbench.ExplainLogged(ctx, a.Store, p, &call, true)
	return out, err
}

// The routes about calls.
var (
	ListCalls = route("listCalls", "GET /calls", store.Viewer, "List logged calls, newest first", listCalls)
	_         = route("exportCalls", "GET /calls/export", store.Viewer, "Download every matching call, oldest first",
		func(_ context.Context, a *admin.Admin, in ExportQuery) (admin.Export, error) {
			return a.Export(in.Query, cmp.Or(in.Format, "jsonl"))
		})
	GetCall = route("getCall", "GET /calls/{id}", store.Viewer, "Show a logged call",
		func(ctx context.Context, a *admin.Admin, in CallPath) (store.Call, error) { return a.Call(ctx, in.ID) })
	ExplainCall = route("explainCall", "POST /calls/{id}/explain", store.Viewer, "Judge a logged call again, by a text or by its grant's policy, after its server's earlier calls", explainCall)
	Replay      = route("replay", "POST /replay", store.Viewer, "Run logged calls through a text, and show what would change",
		func(ctx context.Context, a *admin.Admin, in Rehearsal) (*workbench.ReplayReport, error) {
			p, err := in.load()
			if err != nil {
				return nil, err
			}
			return a.Replay(ctx, p, in.Query, in.Policy, in.Progress)
		})
	Learn = route("learn", "POST /learn", store.Viewer, "Write the tightest sensible policy for logged calls, and store nothing",
		func(ctx context.Context, a *admin.Admin, in Lesson) (Learned, error) {
			learned, err := a.Learn(ctx, in.Query, in.Progress)
			if err != nil {
				return Learned{}, err
			}
			text, err := learned.Text(in.JSON)
			return Learned{string(text), learned.Calls, learned.Tools, learned.Warnings}, err
		})
)
