package api

import (
	"context"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/transport"
)

// The inputs of the routes about servers.
type (
	// A NewServer has a command or a URL.
	NewServer struct {
		Name string `json:"name"`
		transport.Target
		Shared    bool   `json:"shared,omitzero"`
		PerCaller bool   `json:"per_caller,omitzero"`
		TokenName string `json:"token_name,omitzero"`
	}
	// A ServerPatch changes a server.
	ServerPatch struct {
		Named
		admin.ServerChange
	}
	// A ReportQuery picks a preset.
	ReportQuery struct {
		Named
		Preset string `json:"preset,omitzero" jsonschema:"standard, careful, read-only or everyday."`
	}
	// A ChangeQuery picks the changes of a server's tools.
	ChangeQuery struct {
		NamedPaging
		Tool string `json:"tool,omitzero" jsonschema:"Only this one, which the server must have listed."`
	}
	// An Acceptance names the changes that a person has seen.
	Acceptance struct {
		Named
		Digests []string `json:"digests"`
	}
	// A Removal takes a server away.
	Removal struct {
		Named
		DryRun bool `json:"dry_run,omitzero" jsonschema:"Only name its grants."`
	}
)

// A RemovedServer names the grants that lose a server.
type RemovedServer struct {
	Removed
	Grants []string `json:"grants"`
}

func oneServer(ctx context.Context, a *admin.Admin, in Named) (admin.ServerInfo, error) {
	servers, err := a.Servers(ctx, in.Name)
	if err != nil {
		return admin.ServerInfo{}, err
	}
	return servers[0], nil
}

// The routes about servers and their tools.
var (
	ListServers = route("listServers", "GET /servers", store.Viewer, "List the registered servers, with credentials masked",
		func(ctx context.Context, a *admin.Admin, in Paging) (Page[admin.ServerInfo], error) {
			return paged(a.Servers(ctx))(in, func(s admin.ServerInfo) string { return s.Name })
		})
	AddServer = route("addServer", "+POST /servers", store.Admin, "Register a server; a command needs serve --allow-commands",
		func(ctx context.Context, a *admin.Admin, in NewServer) (admin.ServerInfo, error) {
			settings := admin.ServerSettings{Target: in.Target, Shared: in.Shared, PerCaller: in.PerCaller, TokenName: in.TokenName}
			if err := a.AddServer(in.Name, settings); err != nil {
				return admin.ServerInfo{}, err
			}
			return oneServer(ctx, a, Named{in.Name})
		})
	GetServer = route("getServer", "GET /servers/{name}", store.Viewer, "Show a registered server", oneServer)
	SetServer = route("setServer", "PATCH /servers/{name}", store.Admin, "Change a server, keeping its grants and counts",
		func(ctx context.Context, a *admin.Admin, in ServerPatch) (info admin.ServerInfo, err error) {
			warning, err := a.SetServer(in.Name, in.ServerChange)
			if err == nil {
				info, err = oneServer(ctx, a, in.Named)
			}
			info.Warning = warning
			return info, err
		})
	RemoveServer = route("removeServer", "DELETE /servers/{name}", store.Admin, "Remove a server, also from its grants",
		func(ctx context.Context, a *admin.Admin, in Removal) (RemovedServer, error) {
			grants, err := a.GrantsOf(ctx, in.Name)
			if err == nil && !in.DryRun {
				err = a.RemoveServer(in.Name)
			}
			return RemovedServer{Removed{in.Name}, grants}, err
		})
	ScanServer = route("scanServer", "POST /servers/{name}/scan", store.Admin, "Have a registered server list its tools, and pin them",
		func(ctx context.Context, a *admin.Admin, in Named) (*scan.Report, error) {
			if err := a.Scan(ctx, in.Name); err != nil {
				return nil, err
			}
			return a.Report(ctx, in.Name, "")
		})
	GetReport = route("getReport", "GET /servers/{name}/report", store.Viewer, "Show a server's pinned tools by risk, and the policy that a preset recommends",
		func(ctx context.Context, a *admin.Admin, in ReportQuery) (*scan.Report, error) {
			return a.Report(ctx, in.Name, in.Preset)
		})
	ListToolChanges = route("listToolChanges", "GET /servers/{name}/changes", store.Viewer, "List the tools that a server has added or changed",
		func(ctx context.Context, a *admin.Admin, in ChangeQuery) (Page[admin.ToolChange], error) {
			var tools []string
			if in.Tool != "" {
				tools = append(tools, in.Tool)
			}
			return paged(a.ToolChanges(ctx, in.Name, tools...))(in.Paging, func(c admin.ToolChange) string { return c.Tool })
		})
	AcceptTools = route("acceptTools", "POST /servers/{name}/accept", store.Admin, "Pin exactly these changes",
		func(ctx context.Context, a *admin.Admin, in Acceptance) (Page[admin.ToolChange], error) {
			accepted, err := a.AcceptTools(ctx, in.Name, in.Digests)
			return Page[admin.ToolChange]{Items: accepted}, err
		})
	ListHealth = route("listHealth", "GET /health", store.Viewer, "List how each server last behaved, those under run too",
		func(ctx context.Context, a *admin.Admin, in Paging) (Page[*admin.Upstream], error) {
			return paged(a.Upstreams(ctx))(in, func(u *admin.Upstream) string { return u.Name })
		})
)
