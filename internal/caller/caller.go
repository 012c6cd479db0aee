// Package caller is an MCP client, in this process, that reaches a server through a gate.
package caller

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// A Caller has one session at a time.
type Caller struct {
	Dial transport.Dial

	session  *mcp.ClientSession
	relayed  chan struct{} // closed when the relay has ended with relayErr
	relayErr error

	mu       sync.Mutex
	decision gate.Decision // from the gate itself: a server could forge one in its result
	result   json.RawMessage
}

// CheckRevision refuses a revision of MCP that Sluice does not know.
func CheckRevision(revision string) error {
	if revision != "" && !slices.Contains(wire.Revisions, wire.Revision(revision)) {
		return fmt.Errorf("unknown revision %q of MCP; use one of %v", revision, wire.Revisions)
	}
	return nil
}

// Connect starts the server. With no revision given it tries initialize first:
// a stateless server refuses that, while some older ones die of server/discover.
func (c *Caller) Connect(ctx context.Context, g *gate.Gate, revision string) error {
	err := c.connectAs(ctx, g, cmp.Or(revision, string(wire.Revision20251125)))
	if e, refused := errors.AsType[*jsonrpc.Error](err); refused && e.Code != wire.CodeServerGone && revision == "" {
		return c.connectAs(ctx, g, string(wire.Revision20260728))
	}
	return err
}

func (c *Caller) connectAs(ctx context.Context, g *gate.Gate, revision string) error {
	requests, requestsEnd := io.Pipe()
	answers, answersEnd := io.Pipe()
	c.relayed = make(chan struct{})
	go func() {
		defer close(c.relayed)
		c.relayErr = g.Relay(ctx, transport.NewStream(requests, answersEnd, g.Limits.Limits), c.Dial)
		_, _ = requests.Close(), answersEnd.Close() // a pipe's Close never fails
	}()

	client := mcp.NewClient(&mcp.Implementation{Name: "sluice", Version: wire.Version()},
		&mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	pipes := &mcp.IOTransport{Reader: answers, Writer: requestsEnd, MaxLineLength: -1} // the gate has its own limit
	var err error
	if c.session, err = client.Connect(ctx, tap{pipes, c}, &mcp.ClientSessionOptions{ProtocolVersion: revision}); err != nil {
		_, _ = answers.Close(), requestsEnd.Close()
		return cmp.Or(c.Close(), fmt.Errorf("the handshake failed: %w", err))
	}
	return nil
}

// Close ends the session, and returns how the server failed, if it did.
func (c *Caller) Close() error {
	if c.session != nil {
		_ = c.session.Close() // the relay knows more of any failure
	}
	<-c.relayed
	return c.relayErr
}

// Ended reports whether the session is over.
func (c *Caller) Ended() bool {
	select {
	case <-c.relayed:
		return true
	default:
		return false
	}
}

// Observe is for the gate's [gate.Config].
func (c *Caller) Observe(method string, decision gate.Decision) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if method == wire.CallTool {
		c.decision = decision
	}
}

// takeResult returns the latest result as it was sent, once.
func (c *Caller) takeResult() (result json.RawMessage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	result, c.result = c.result, nil
	return result
}

// Call calls a tool.
func (c *Caller) Call(ctx context.Context, tool string, arguments wire.Value) Report {
	c.Observe(wire.CallTool, gate.Decision{})
	_, err := c.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	c.mu.Lock()
	defer c.mu.Unlock()
	report := Report{Tool: tool, Decision: c.decision, Position: c.decision.Position}
	if failure, ok := errors.AsType[*jsonrpc.Error](err); ok {
		report.Error = fmt.Sprintf("%s (code %d)", failure.Message, failure.Code)
	} else if err != nil {
		report.Error = err.Error()
	} else {
		report.Result = []byte(c.result)
	}
	return report
}

// A tap keeps each result as it was sent. The SDK would round long numbers and drop unknown members.
type tap struct {
	mcp.Transport
	caller *Caller
}

func (t tap) Connect(ctx context.Context) (mcp.Connection, error) {
	connection, err := t.Transport.Connect(ctx)
	return tappedConnection{connection, t.caller}, err
}

type tappedConnection struct {
	mcp.Connection
	caller *Caller
}

func (t tappedConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := t.Connection.Read(ctx)
	if response, ok := message.(*jsonrpc.Response); ok {
		t.caller.mu.Lock()
		t.caller.result = response.Result
		t.caller.mu.Unlock()
	}
	return message, err
}
