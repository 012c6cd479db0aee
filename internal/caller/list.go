package caller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// Bounds on a server whose list never ends.
const (
	maxPages     = 20_000
	maxListBytes = 256 << 20
)

// A Survey asks a server for its tools, and calls none.
type Survey struct {
	Target   transport.Target
	Login    transport.Credentials // to a URL; optional
	Slot     transport.TokenSlot
	Timeout  time.Duration
	Isolated bool // a command gets the environment that serve would give it

	// With these, the tools are pinned.
	Store  *store.Store
	Server string
}

// List returns what the server offers. Its stderr goes only into an error.
func (s Survey) List(ctx context.Context) (listing scan.Listing, err error) {
	target, timeout := s.Target, s.Timeout
	limits, logger := gate.DefaultLimits(), slog.New(slog.DiscardHandler)
	limits.Handshake, limits.Drain = timeout, 0
	c := &Caller{Dial: transport.Command{Target: target, Limits: limits.Limits, Logger: logger, Isolated: s.Isolated}.Dial}
	if target.URL != "" {
		remote, err := transport.NewRemote(target, limits.Limits, min(timeout, transport.DefaultConnectTimeout), logger)
		if err != nil {
			return listing, err
		}
		defer remote.Close()
		c.Dial = remote.As(s.Login, s.Slot).Dial
	}
	ctx, cancel := context.WithTimeout(ctx, timeout+time.Second) // the gate says more of a silent server
	defer cancel()
	if err = c.Connect(ctx, gate.New(gate.Config{Server: s.Server, Store: s.Store, Limits: limits, Logger: logger}, policy.AllowAll()), ""); err == nil {
		listing, err = c.list(ctx)
		if failure := c.Close(); err != nil && failure != nil {
			err = failure
		}
	}
	if errors.Is(err, context.DeadlineExceeded) || err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("the server did not list its tools within the limit of %s", timeout)
	}
	return listing, err
}

// list reads the pages as they were sent, since the SDK gives up on a list with one odd entry.
func (c *Caller) list(ctx context.Context) (listing scan.Listing, err error) {
	offers := c.session.InitializeResult().Capabilities
	if offers == nil {
		offers = &mcp.ServerCapabilities{}
	}
	listing.Resources, listing.Prompts = offers.Resources != nil, offers.Prompts != nil
	params := &mcp.ListToolsParams{}
	for pages, size := 0, 0; pages < maxPages && size < maxListBytes; pages++ {
		c.takeResult()
		_, err := c.session.ListTools(ctx, params)
		page := wire.Value(c.takeResult())
		if page == nil && offers.Tools == nil && ctx.Err() == nil {
			return listing, nil
		} else if page == nil {
			return listing, fmt.Errorf("the server did not list its tools: %w", err)
		}
		if err := listing.AddPage(page); err != nil {
			return listing, fmt.Errorf("the server's answer to tools/list will not do: %w", err)
		}
		if params, size = (&mcp.ListToolsParams{Cursor: page.Peek("nextCursor").Text()}), size+len(page); params.Cursor == "" {
			listing.Incomplete = false
			return listing, nil
		}
	}
	return listing, fmt.Errorf("the server's list goes on past the limit of %d pages or %d MiB", maxPages, maxListBytes>>20)
}
