package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// Bounds on a server whose list never ends.
const (
	maxPages     = 20_000
	maxListBytes = 256 << 20
)

// listLive asks a server for its tools, and calls none. The server's stderr
// goes to stderr, or for nil only into an error. It needs no store.
func (a *app) listLive(ctx context.Context, target transport.Target, timeout time.Duration, stderr io.Writer) (listing scan.Listing, err error) {
	limits, logger := gate.DefaultLimits(), slog.New(slog.DiscardHandler)
	limits.Handshake, limits.Drain = timeout, 0
	c := &caller{dial: transport.Command{Target: target, Limits: limits.Limits, Logger: logger, Stderr: stderr}.Dial}
	if target.URL != "" {
		remote, err := transport.NewRemote(target, limits.Limits, min(timeout, transport.DefaultConnectTimeout), logger)
		if err != nil {
			return listing, err
		}
		defer remote.Close()
		c.dial = remote.Dial
	}
	ctx, cancel := context.WithTimeout(ctx, timeout+time.Second) // the gate says more of a silent server
	defer cancel()
	if err = c.connect(ctx, gate.New(gate.Config{Limits: limits, Logger: logger}, policy.AllowAll()), ""); err == nil {
		listing, err = c.list(ctx)
		if failure := c.close(); err != nil && failure != nil {
			err = failure
		}
	}
	if errors.Is(err, context.DeadlineExceeded) || err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("the server did not list its tools within the limit of %s", shortDuration(timeout))
	}
	return listing, err
}

// list reads the pages as they were sent, since the SDK gives up on a list with one odd entry.
func (c *caller) list(ctx context.Context) (listing scan.Listing, err error) {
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
