package api

import (
	"context"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/store"
)

// The inputs of the routes about the log as a whole.
type (
	// A TimelineQuery picks all calls, or those of one grant, one server or one tool of a server.
	TimelineQuery struct {
		Period string `json:"period,omitzero" jsonschema:"1h, 24h (the default), 7d or 30d."`
		Server string `json:"server,omitzero"`
		Tool   string `json:"tool,omitzero" jsonschema:"It needs server."`
		Grant  string `json:"grant,omitzero" jsonschema:"It stands alone."`
	}
	// A TopQuery picks what to rank.
	TopQuery struct {
		By     string `path:"by" json:"-" jsonschema:"server, grant, tool or rule."`
		Period string `json:"period,omitzero" jsonschema:"1h, 24h (the default), 7d or 30d."`
		Server string `json:"server,omitzero"`
		Limit  int64  `json:"limit,omitzero" jsonschema:"100 by default."`
	}
	// Earlier is the heads of some checkpoints.
	Earlier struct {
		Heads []store.Head `json:"heads,omitempty"`
	}
	// A NewRetention says how long calls are kept.
	NewRetention struct {
		Keep   string `json:"keep" jsonschema:"A duration, such as 30d."`
		DryRun bool   `json:"dry_run,omitzero" jsonschema:"Only count the calls that would go."`
	}
)

// A Verified is what the check of the log found.
type Verified struct {
	Intact bool `json:"intact"`
	store.Verification
}

func timeline(ctx context.Context, a *admin.Admin, in TimelineQuery) (page Page[store.Bucket], err error) {
	period, err := admin.ParsePeriod(in.Period)
	if in.Grant != "" && in.Server+in.Tool != "" || in.Tool != "" && in.Server == "" {
		err = malformed("", "give a grant, a server, or a server and a tool")
	}
	if err == nil {
		page.Items, err = a.Store.Timeline(ctx, period, store.Slice{Server: in.Server, Tool: in.Tool, Grant: in.Grant})
	}
	return page, err
}

func top(ctx context.Context, a *admin.Admin, in TopQuery) (page Page[store.Total], err error) {
	period, err := admin.ParsePeriod(in.Period)
	by, paging := store.Dimension(in.By), Paging{Limit: in.Limit}
	if by != store.ByServer && by != store.ByGrant && by != store.ByTool && by != store.ByRule {
		err = malformed("by", "rank by server, grant, tool or rule")
	}
	if err == nil {
		err = paging.bound()
	}
	if err == nil {
		page.Items, err = a.Store.Top(ctx, period, by, in.Server, int(paging.Limit))
	}
	return page, err
}

// The routes about the log as a whole.
var (
	GetStatus = route("getStatus", "GET /status", store.Viewer, "Show each counter's use, the marks, and what waits",
		func(ctx context.Context, a *admin.Admin, _ Nothing) (admin.Status, error) { return a.Status(ctx) })
	_           = route("getTimeline", "GET /timeline", store.Viewer, "Count calls by verdict over time", timeline)
	_           = route("getTop", "GET /top/{by}", store.Viewer, "Rank servers, grants, tools, or the rules that stopped calls", top)
	ListChanges = route("listChanges", "GET /log/changes", store.Viewer, "List what operators have changed, oldest first",
		func(ctx context.Context, a *admin.Admin, in Paging) (Page[store.Change], error) {
			return paged(a.Store.Changes(ctx))(in, func(c store.Change) string { return rising(c.ID) })
		})
	GetCheckpoint = route("getCheckpoint", "GET /log/checkpoint", store.Viewer, "Show the heads of the log's hash chains, to keep elsewhere",
		func(ctx context.Context, a *admin.Admin, _ Nothing) (store.Checkpoint, error) {
			return a.Store.Checkpoint(ctx)
		})
	VerifyLog = route("verifyLog", "POST /log/verify", store.Viewer, "Check that no record was changed or removed",
		func(ctx context.Context, a *admin.Admin, in Earlier) (Verified, error) {
			found, err := a.Store.Verify(ctx, in.Heads)
			return Verified{len(found.Problems) == 0, found}, err
		})
	GetRetention = route("getRetention", "GET /log/retention", store.Viewer, "Show how long calls are kept",
		func(ctx context.Context, a *admin.Admin, _ Nothing) (admin.Retention, error) {
			keep, err := a.Store.Retention(ctx)
			return admin.Retention{Seconds: keep.Seconds()}, err
		})
	SetRetention = route("setRetention", "PUT /log/retention", store.Admin, "Set how long calls are kept, and remove the older ones",
		func(ctx context.Context, a *admin.Admin, in NewRetention) (admin.Retention, error) {
			return a.Retain(ctx, in.Keep, in.DryRun)
		})
)
