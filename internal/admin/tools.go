package admin

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/caller"
	"github.com/sluice/sluice/internal/identity"
	"github.com/sluice/sluice/internal/oauth"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/risk"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// A Tool is a pinned tool of a server.
type Tool struct {
	Server string
	*store.Pin
}

// Call returns a call of t with no arguments, for a policy's [policy.Standing].
func (t Tool) Call() policy.Call {
	schema := policy.NewSchema(wire.Value(t.Definition).Peek("inputSchema"))
	return policy.Call{Tool: t.Tool, Server: t.Server, Definition: &policy.Definition{Category: t.Category, Schema: schema, Late: t.Late, Changed: t.Offered.Definition != ""}}
}

// Assess judges t's pinned definition.
func (t Tool) Assess() *scan.Tool {
	return &scan.Scan(t.Server, scan.Listing{Tools: []wire.Value{wire.Value(t.Definition)}}, scan.Standard).Tools[0]
}

// Tools returns the tools that the servers have listed through Sluice, the riskiest first.
func (a *Admin) Tools(ctx context.Context, servers ...string) (tools []Tool, err error) {
	for _, server := range servers {
		pins, err := a.Store.Pins(ctx, server, nil)
		if err != nil {
			return nil, err
		}
		for _, pin := range pins.Tools {
			tools = append(tools, Tool{server, pin})
		}
	}
	slices.SortFunc(tools, func(a, b Tool) int {
		return cmp.Or(slices.Index(risk.Categories, a.Category)-slices.Index(risk.Categories, b.Category), strings.Compare(a.Tool, b.Tool), strings.Compare(a.Server, b.Server))
	})
	return tools, nil
}

// Report scans a server's pinned tools. It leaves out new ones that nobody has accepted.
func (a *Admin) Report(ctx context.Context, server, preset string) (*scan.Report, error) {
	chosen, err := scan.ParsePreset(cmp.Or(preset, string(scan.Standard)))
	if err != nil {
		return nil, &FieldError{"preset", err}
	}
	upstream, err := a.Upstream(ctx, server)
	if err != nil {
		return nil, err
	} else if !upstream.Listed {
		return nil, conflict("%s has not listed its tools yet; scan it first", server)
	}
	tools, err := a.Tools(ctx, server)
	listing := scan.Listing{Resources: upstream.check.Resources, Prompts: upstream.check.Prompts}
	for _, t := range tools {
		if !t.Late {
			listing.Tools = append(listing.Tools, wire.Value(t.Definition))
		}
	}
	return scan.Scan(server, listing, chosen), err
}

const scanTimeout = 2 * time.Minute

// Scan has a registered server list its tools, pins them, and notes how it did. It calls none.
func (a *Admin) Scan(ctx context.Context, name string) error {
	r, err := a.Store.Registry(ctx)
	if err != nil {
		return err
	}
	server, err := find("server", name, r.Servers)
	if err != nil {
		return err
	}
	key, err := identity.LoadKey(a.Store.Dir(), r)
	if err != nil {
		return err
	}
	target, err := key.OpenTarget(server)
	if err != nil {
		return err
	}
	login := &oauth.Source{
		Keys: &identity.Keeper{Store: a.Store}, Key: store.LoginKey{Server: name}, Server: target.URL, Logger: slog.New(slog.DiscardHandler),
		Mend: "sluice server login " + name, Optional: target.HasCredential(), ForPeople: true,
	}
	slot := transport.TokenSlot(server.TokenName)
	if server.PerCaller && target.URL == "" {
		token, _ := login.Token(ctx) // many a command lists its tools without one
		target = target.With(slot, token)
	}
	listing, failure := caller.Survey{Target: target, Login: login, Slot: slot, Timeout: scanTimeout, Isolated: true, Store: a.Store, Server: name}.List(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	check := store.Check{Resources: listing.Resources, Prompts: listing.Prompts}
	if failure != nil {
		check.Problem = fmt.Sprintf("%.2000s", target.Secrets().Mask(failure.Error()))
		failure = UpstreamError{fmt.Errorf("%s did not answer: %s", name, check.Problem)}
	} else if len(listing.Tools) == 0 {
		failure = a.Store.Sight(name, nil, true) // one that has no tools sends no list
	}
	return cmp.Or(failure, a.Store.NoteCheck(name, check))
}
