package hub

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/transport"
)

// A backend is what all routes to one server share.
type backend struct {
	server   *server
	remote   *transport.Remote // for a URL
	command  transport.Command // otherwise
	children *children
	failed   atomic.Int64 // the second of the last failure that the store was told of

	// The children of a shared command. A child speaks one era at a time.
	sessions, stateless *transport.Mux
}

func newBackend(name string, s *server, options Options, children *children) (b *backend, err error) {
	logger := slog.New(prefixed{options.Logger.Handler(), name + ": "})
	b = &backend{server: s, children: children, command: transport.Command{Target: s.target, Limits: options.Gate.Limits, Logger: logger}}
	if s.target.URL != "" {
		b.remote, err = transport.NewRemote(s.target, options.Gate.Limits, options.Connect, logger)
	}
	if s.shared {
		b.sessions = &transport.Mux{Start: b.childFor(""), Idle: options.Endpoint.Idle}
		b.stateless = &transport.Mux{Start: b.childFor(""), Idle: options.Endpoint.Idle}
	}
	return b, err
}

// childFor starts children on a grant's account.
func (b *backend) childFor(grant string) transport.Dial {
	return func(receiver transport.Receiver) (transport.Upstream, error) {
		return b.children.start(grant, b.command.Dial, receiver)
	}
}

// noteFailure is for the console. A caller that keeps trying costs one write a second.
func (b *backend) noteFailure(s *store.Store, server string, failure error) {
	if now := time.Now().Unix(); b.failed.Swap(now) != now {
		_ = s.NoteCheck(server, store.Check{Problem: fmt.Sprintf("%.2000s", failure)}) // stderr has it too
	}
}

func (b *backend) close() {
	if b.remote != nil {
		b.remote.Close()
	}
	if b.server.shared {
		b.sessions.Close()
		b.stateless.Close()
	}
}

// A Route is one server as one grant reaches it over HTTP.
type Route struct {
	Gate     *gate.Gate
	Endpoint *transport.Endpoint

	backend   *backend
	policy    *policy.Policy
	stateless *transport.Mux // the grant's own child, for requests that have no session
	draining  *atomic.Bool
}

func newRoute(config gate.Config, p *policy.Policy, b *backend, options Options, draining *atomic.Bool) *Route {
	config.Limits, config.Logger = options.Gate, slog.New(prefixed{options.Logger.Handler(), config.Server + ", for " + config.Grant + ": "})
	config.Failed = func(err error) {
		config.Logger.Warn(err.Error())
		b.noteFailure(config.Store, config.Server, err)
	}
	config.Files, config.Approvals = gate.FilesOf(b.server.target), options.Approvals
	r := &Route{Gate: gate.New(config, p), backend: b, policy: p, draining: draining}
	r.stateless = &transport.Mux{Start: b.childFor(config.Grant), Idle: options.Endpoint.Idle}
	r.Endpoint = &transport.Endpoint{
		Open: r.open, Draining: draining.Load, Message: options.Gate.Limits, Limits: options.Endpoint,
		SharedSessions: b.server.shared, SharedStateless: b.remote == nil,
	}
	if b.remote == nil && !b.server.shared {
		b.children.watch(config.Grant, r.Endpoint, r.stateless)
	}
	return r
}

// open decides who shares a child: nobody, the grant's stateless requests, or everybody.
func (r *Route) open(options transport.SessionOptions) (transport.Session, error) {
	var dial transport.Dial
	switch b := r.backend; {
	case b.remote != nil:
		dial = b.remote.Dial
	case b.server.shared && options.Stateless:
		dial = b.stateless.Dial
	case b.server.shared:
		dial = b.sessions.Dial
	case options.Stateless:
		dial = r.stateless.Dial
	default:
		dial = b.childFor(r.Gate.Grant)
	}
	s, err := r.Gate.Open(options, dial)
	if err != nil {
		r.Gate.Failed(err)
		return nil, err
	}
	return s, nil
}

func (r *Route) close() {
	r.backend.children.forget(r.Endpoint, r.stateless)
	r.Endpoint.Close()
	r.stateless.Close()
}

// Single returns a route that stands by itself, for one target that is not
// registered. Its children get this process's environment, and write to stderr.
func Single(config gate.Config, p *policy.Policy, target transport.Target, options Options, stderr io.Writer) (*Route, error) {
	b, err := newBackend(config.Server, &server{target: target}, options, newChildren(options))
	if err != nil {
		return nil, err
	}
	b.command.Stderr = stderr
	return newRoute(config, p, b, options, new(atomic.Bool)), nil
}

// Drain is [Hub.Drain] for a route from [Single].
func (r *Route) Drain(ctx context.Context) {
	r.draining.Store(true)
	r.Gate.StopHolding()
	awaitAnswers(ctx, r.Gate.AnswersDue)
	r.close()
	r.backend.close()
}

// prefixed says in each log message whom it is about.
type prefixed struct {
	slog.Handler
	prefix string
}

func (p prefixed) Handle(ctx context.Context, r slog.Record) error {
	r.Message = p.prefix + r.Message
	return p.Handler.Handle(ctx, r)
}
