package api

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/notice"
	"github.com/sluice/sluice/internal/store"
)

// The inputs of the routes about approvals and webhooks.
type (
	// An ApprovalQuery picks approvals.
	ApprovalQuery struct {
		Paging
		Brevity
		All bool `json:"all,omitzero" jsonschema:"Also those that are answered or have expired."`
	}
	// An ApprovalPath names an approval.
	ApprovalPath struct {
		ID string `path:"id" json:"-"`
	}
	// An ApprovalLookup picks one approval.
	ApprovalLookup struct {
		ApprovalPath
		Brevity
	}
	// Brevity spares a caller who polls the whole of large calls.
	Brevity struct {
		Brief bool `json:"brief,omitzero" jsonschema:"Only what the log keeps of a call."`
	}
	// An Answer is a yes or a no.
	Answer struct {
		ApprovalPath
		Reason string `json:"reason,omitzero" jsonschema:"For the log. The agent hears that of a denial."`
	}
	// A NewWebhook is told of each request for approval.
	NewWebhook struct {
		Name   string        `json:"name"`
		URL    string        `json:"url"`
		Secret string        `json:"secret,omitzero" jsonschema:"By default a new one, shown only in the answer."`
		Format notice.Format `json:"format,omitzero" jsonschema:"standard or slack."`
	}
)

// Tested is the result of a webhook's test.
type Tested struct {
	Name string `json:"tested"`
}

func (b Brevity) of(a *admin.Admin) *admin.Admin {
	narrowed := *a
	narrowed.LogOnly = a.LogOnly || b.Brief
	return &narrowed
}

func answer(approve bool) func(context.Context, *admin.Admin, Answer) (*store.Approval, error) {
	return func(ctx context.Context, a *admin.Admin, in Answer) (*store.Approval, error) {
		return a.Answer(ctx, in.ID, approve, in.Reason)
	}
}

// The routes about approvals and webhooks.
var (
	ListApprovals = route("listApprovals", "GET /approvals", store.Viewer, "List the calls that wait, oldest first; a viewer sees what the log keeps of each",
		func(ctx context.Context, a *admin.Admin, in ApprovalQuery) (Page[*admin.Request], error) {
			page, err := paged(a.Store.Approvals(ctx, in.All))(in.Paging, func(p *store.Approval) string { return rising(p.Created.UnixNano()) + p.ID.String() })
			if err != nil {
				return Page[*admin.Request]{}, err
			}
			requests, err := in.of(a).Requests(ctx, page.Items)
			return Page[*admin.Request]{requests, page.Next}, err
		})
	GetApproval = route("getApproval", "GET /approvals/{id}", store.Viewer, "Show a request",
		func(ctx context.Context, a *admin.Admin, in ApprovalLookup) (*admin.Request, error) {
			return in.of(a).Request(ctx, in.ID)
		})
	Approve = route("approve", "POST /approvals/{id}/approve", store.Approver, "Let a call run once", answer(true))
	Deny    = route("deny", "POST /approvals/{id}/deny", store.Approver, "Refuse a call", answer(false))

	ListWebhooks = route("listWebhooks", "GET /webhooks", store.Admin, "List the webhooks",
		func(ctx context.Context, a *admin.Admin, in Paging) (Page[admin.WebhookInfo], error) {
			return paged(a.Webhooks(ctx))(in, func(w admin.WebhookInfo) string { return w.Name })
		})
	AddWebhook = route("addWebhook", "+POST /webhooks", store.Admin, "Tell a URL of each request for approval",
		func(_ context.Context, a *admin.Admin, in NewWebhook) (admin.WebhookInfo, error) {
			return a.AddWebhook(in.Name, notice.Webhook{URL: in.URL, Secret: in.Secret, Format: cmp.Or(in.Format, notice.Standard)})
		})
	TestWebhook = route("testWebhook", "POST /webhooks/{name}/test", store.Admin, "Send a webhook a test",
		func(ctx context.Context, a *admin.Admin, in Named) (Tested, error) {
			return Tested(in), a.TestWebhook(ctx, in.Name)
		})
	RemoveWebhook = route("removeWebhook", "DELETE /webhooks/{name}", store.Admin, "Remove a webhook",
		func(_ context.Context, a *admin.Admin, in Named) (Removed, error) {
			return Removed(in), a.RemoveWebhook(in.Name)
		})
)
