package api

import (
	"context"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/store"
)

// The routes about operators.
var (
	ListUsers = route("listUsers", "GET /users", store.Admin, "List the operators",
		func(ctx context.Context, a *admin.Admin, in Paging) (Page[store.User], error) {
			return paged(a.Users(ctx))(in, func(u store.User) string { return u.Name })
		})
	AddUser = route("addUser", "+POST /users", store.Admin, "Add an operator; their token is shown only here",
		func(_ context.Context, a *admin.Admin, in store.Operator) (admin.NewUser, error) {
			return a.AddUser(in)
		})
	RemoveUser = route("removeUser", "DELETE /users/{name}", store.Admin, "End an operator's token and sessions, at once",
		func(_ context.Context, a *admin.Admin, in Named) (Removed, error) {
			return Removed(in), a.RemoveUser(in.Name)
		})
	LinkUser = route("linkUser", "+POST /users/{name}/link", store.Admin, "Make a link that signs an operator in to the console, once",
		func(_ context.Context, a *admin.Admin, in Named) (admin.Link, error) { return a.NewLink(in.Name) })
)
