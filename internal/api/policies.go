package api

import (
	"cmp"
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/draft"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/internal/workbench"
)

// The inputs of the routes about policies.
type (
	// A PolicyText is a policy's next version.
	PolicyText struct {
		Named
		Text string `json:"text"`
		Base string `json:"base,omitzero" jsonschema:"The digest of the text that was edited, or none for a new policy. If the policy is now another, the answer is 409."`
		Note string `json:"note,omitzero"`
		File string `json:"file,omitzero" jsonschema:"What to call the text in errors."`

		MaxBytes int `json:"-"` // only a local caller can raise the limit
	}
	// A VersionPath names a version.
	VersionPath struct {
		Named
		Version int64 `path:"version" json:"-"`
	}
	// A Rollback names the version to bring back.
	Rollback struct {
		Named
		Version int64  `json:"version,omitzero" jsonschema:"By default the one before the last."`
		Base    string `json:"base,omitzero"`
	}
	// A NewRule is for one tool of a policy.
	NewRule struct {
		Named
		admin.ToolRule
	}
	// A DraftChange is an edit of a text.
	DraftChange struct {
		Named
		Text   string       `json:"text"`
		Change draft.Change `json:"change"`
	}
	// A Proposal is a text to compare with a policy.
	Proposal struct {
		Named
		Text     string `json:"text"`
		AllCalls bool   `json:"all_calls,omitzero" jsonschema:"Replay the whole log, and not only the latest calls."`
	}
	// A Trial is a call to judge by a text.
	Trial struct {
		Named
		Text      string         `json:"text,omitzero" jsonschema:"By default the policy's own."`
		Tool      string         `json:"tool"`
		Arguments jsontext.Value `json:"arguments,omitzero"`
	}
)

// A Text is a document that has not been stored.
type Text struct {
	Text string `json:"text"`
}

// The routes about policies. In their paths the name of a guard's file does as well as a stored policy's.
var (
	ListPolicies = route("listPolicies", "GET /policies", store.Viewer, "List the stored policies",
		func(ctx context.Context, a *admin.Admin, in Paging) (Page[admin.PolicyInfo], error) {
			return paged(a.Policies(ctx))(in, func(p admin.PolicyInfo) string { return p.Name })
		})
	ListPolicyFiles = route("listPolicyFiles", "GET /policy-files", store.Viewer, "List the files that local guards follow",
		func(ctx context.Context, a *admin.Admin, in Paging) (Page[admin.PolicyFile], error) {
			return paged(a.PolicyFiles(ctx))(in, func(f admin.PolicyFile) string { return f.Path })
		})
	GetPolicy = route("getPolicy", "GET /policies/{name}", store.Viewer, "Show a policy's present text",
		func(ctx context.Context, a *admin.Admin, in Named) (*admin.Source, error) {
			return a.Source(ctx, in.Name)
		})
	SetPolicy = route("setPolicy", "PUT /policies/{name}", store.Admin, "Make a text the policy's next version",
		func(ctx context.Context, a *admin.Admin, in PolicyText) (admin.Saved, error) {
			return a.SetPolicy(ctx, in.Name, admin.Document{
				File: in.File, Text: []byte(in.Text), MaxBytes: in.MaxBytes, Base: in.Base, Retyped: admin.IsFile(in.Name), Note: in.Note,
			})
		})
	ListVersions = route("listVersions", "GET /policies/{name}/versions", store.Viewer, "List a policy's versions, oldest first",
		func(ctx context.Context, a *admin.Admin, in NamedPaging) (Page[store.PolicyVersion], error) {
			return paged(a.History(ctx, in.Name))(in.Paging, func(v store.PolicyVersion) string { return rising(v.Version) })
		})
	GetVersion = route("getVersion", "GET /policies/{name}/versions/{version}", store.Viewer, "Show one version",
		func(ctx context.Context, a *admin.Admin, in VersionPath) (*admin.Source, error) {
			return a.Version(ctx, in.Name, in.Version)
		})
	RollBack = route("rollBack", "POST /policies/{name}/rollback", store.Admin, "Make an earlier version's text the next version",
		func(ctx context.Context, a *admin.Admin, in Rollback) (admin.Saved, error) {
			return a.RollBack(ctx, in.Name, in.Version, in.Base)
		})
	SetRule = route("setRule", "POST /policies/{name}/rules", store.Admin, "Allow, deny, hide, rate-limit or ask about one tool, keeping the rest of the text",
		func(ctx context.Context, a *admin.Admin, in NewRule) (admin.Saved, error) {
			return a.SetRule(ctx, in.Name, in.ToolRule)
		})
	DraftPolicy = route("draftPolicy", "POST /policies/{name}/draft", store.Viewer, "Make one change to a text, comments kept, and store nothing",
		func(ctx context.Context, a *admin.Admin, in DraftChange) (Text, error) {
			text, err := a.Draft(ctx, in.Name, in.Text, in.Change)
			return Text{text}, err
		})
	ReviewPolicy = route("reviewPolicy", "POST /policies/{name}/review", store.Viewer, "Show a text's diff, and what it would change for tools and logged calls",
		func(ctx context.Context, a *admin.Admin, in Proposal) (*admin.Review, error) {
			return a.Review(ctx, in.Name, in.Text, in.AllCalls)
		})
	TryCall = route("tryCall", "POST /policies/{name}/explain", store.Viewer, "Show each rule that a call would meet; no server is called",
		func(ctx context.Context, a *admin.Admin, in Trial) (*workbench.Explanation, error) {
			now, err := a.SourceOrNew(ctx, in.Name)
			if err != nil {
				return nil, err
			}
			return a.Try(ctx, in.Name, cmp.Or(in.Text, now.Text), in.Tool, wire.Value(in.Arguments))
		})
)

// rising spells a number that is not negative so that its text sorts as it does.
func rising(n int64) string { return fmt.Sprintf("%019d", n) }
