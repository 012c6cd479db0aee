package api

import (
	"context"
	"time"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/store"
)

// The inputs of the routes about grants.
type (
	// A NewGrant is for at least one server.
	NewGrant struct {
		Name string `json:"name"`
		admin.GrantChange
	}
	// A GrantPatch changes a grant.
	GrantPatch struct {
		Named
		admin.GrantChange
	}
	// An Unmarking names the marks to clear.
	Unmarking struct {
		Named
		Marks []string `json:"marks,omitempty" jsonschema:"By default all."`
	}
)

// Cleared names the marks that a grant has lost.
type Cleared struct {
	Marks []string `json:"cleared"`
}

func setState(state store.GrantState) func(context.Context, *admin.Admin, Named) (*store.Grant, error) {
	return func(_ context.Context, a *admin.Admin, in Named) (*store.Grant, error) {
		return a.SetState(in.Name, state)
	}
}

// The routes about grants.
var (
	ListGrants = route("listGrants", "GET /grants", store.Viewer, "List the grants",
		func(ctx context.Context, a *admin.Admin, in Paging) (Page[*store.Grant], error) {
			return paged(a.Grants(ctx, time.Now()))(in, func(g *store.Grant) string { return g.Name })
		})
	AddGrant = route("addGrant", "+POST /grants", store.Admin, "Issue a grant; its token is shown only here",
		func(_ context.Context, a *admin.Admin, in NewGrant) (admin.Issued, error) {
			return a.AddGrant(in.Name, in.GrantChange)
		})
	GetGrant = route("getGrant", "GET /grants/{name}", store.Viewer, "Show a grant",
		func(ctx context.Context, a *admin.Admin, in Named) (*store.Grant, error) {
			return a.Grant(ctx, in.Name, time.Now())
		})
	SetGrant = route("setGrant", "PATCH /grants/{name}", store.Admin, "Change a grant, keeping its token and counts",
		func(_ context.Context, a *admin.Admin, in GrantPatch) (*store.Grant, error) {
			return a.SetGrant(in.Name, in.GrantChange)
		})
	RotateGrant = route("rotateGrant", "POST /grants/{name}/rotate", store.Admin, "Give a grant a new token, and end the old one",
		func(_ context.Context, a *admin.Admin, in Named) (admin.Issued, error) { return a.Rotate(in.Name) })
	PauseGrant  = route("pauseGrant", "POST /grants/{name}/pause", store.Admin, "Refuse a grant's requests until it is resumed", setState(store.Paused))
	ResumeGrant = route("resumeGrant", "POST /grants/{name}/resume", store.Admin, "Let a paused grant in again", setState(store.Active))
	RevokeGrant = route("revokeGrant", "POST /grants/{name}/revoke", store.Admin, "End a grant for good, at once", setState(store.Revoked))
	UnmarkGrant = route("unmarkGrant", "POST /grants/{name}/unmark", store.Admin, "Clear a grant's marks",
		func(ctx context.Context, a *admin.Admin, in Unmarking) (Cleared, error) {
			cleared, err := a.Unmark(ctx, in.Name, in.Marks...)
			return Cleared{cleared}, err
		})
)
