package api

import (
	"context"
	"net/url"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/store"
)

// The inputs of the routes about logins.
type (
	// A LoginOf names a server's own login, or a grant's.
	LoginOf struct {
		Named
		Grant string `json:"grant,omitzero" jsonschema:"For a server where each caller has their own."`
	}
	// A NewLogin begins one.
	NewLogin struct {
		LoginOf
		admin.LoginRequest
	}
	// A LoginAnswer finishes one.
	LoginAnswer struct {
		Flow  string `json:"flow"`
		Query string `json:"query" jsonschema:"With which the browser came back."`
	}
)

// The routes about the gateway's logins to servers, and about the identity provider.
var (
	BeginLogin = route("beginLogin", "POST /servers/{name}/login", store.Admin, "Log in to a server, or get the URL for a person to",
		func(ctx context.Context, a *admin.Admin, in NewLogin) (admin.BegunLogin, error) {
			return a.BeginLogin(ctx, admin.LoginTarget{Server: in.Name, Grant: in.Grant}, in.LoginRequest)
		})
	FinishLogin = route("finishLogin", "+POST /logins", store.Admin, "Finish a login with the browser's answer",
		func(ctx context.Context, a *admin.Admin, in LoginAnswer) (store.Login, error) {
			answer, _ := url.ParseQuery(in.Query) // what is missing shows
			return admin.FinishLogin(ctx, a.Store, in.Flow, answer)
		})
	LogOut = route("logOut", "DELETE /servers/{name}/login", store.Admin, "Forget a login to a server",
		func(_ context.Context, a *admin.Admin, in LoginOf) (store.Login, error) {
			return a.LogOut(admin.LoginTarget{Server: in.Name, Grant: in.Grant})
		})

	GetProvider = route("getProvider", "GET /oidc", store.Viewer, "Show the identity provider's document",
		func(ctx context.Context, a *admin.Admin, _ Nothing) (admin.ProviderInfo, error) {
			return a.ProviderInfo(ctx)
		})
	SetProvider = route("setProvider", "PUT /oidc", store.Admin, "Let callers and operators sign in at an identity provider",
		func(ctx context.Context, a *admin.Admin, in admin.ProviderChange) (admin.ProviderInfo, error) {
			return a.SetProvider(ctx, in)
		})
	RemoveProvider = route("removeProvider", "DELETE /oidc", store.Admin, "End all sign-ins from the identity provider",
		func(_ context.Context, a *admin.Admin, _ Nothing) (Removed, error) {
			return Removed{"oidc"}, a.RemoveProvider()
		})
)
