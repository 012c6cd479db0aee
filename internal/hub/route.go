package hub

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/bridge"
	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/transport"
)

// A Route is one server as one grant reaches it over HTTP.
type Route struct {
	Gate     *gate.Gate
	Endpoint *transport.Endpoint

	backend   way
	login     time.Time      // since when it has the one that it uses
	part      string         // names its server, as that is now, in a session that roams
	bridge    *bridge.Server // nil where the eras are not crossed
	policy    *policy.Policy
	stateless *transport.Mux // the grant's own child or session, for requests that have no session
	draining  *atomic.Bool
	// Its server has failed a request, so an operator may be replacing it, or its login.
	troubled atomic.Bool
}

func newRoute(config gate.Config, p *policy.Policy, b way, options Options, draining *atomic.Bool) *Route {
	config.Limits, config.Logger = options.Gate, slog.New(prefixed{options.Logger.Handler(), config.Server + ", for " + config.Grant + ": "})
	r := &Route{backend: b, policy: p, draining: draining}
	config.Missed = func() { r.troubled.Store(true) }
	config.Failed = func(err error) {
		r.troubled.Store(true)
		config.Logger.Warn(err.Error())
		b.noteFailure(config.Store, config.Server, err)
	}
	config.Files, config.Approvals = gate.FilesOf(b.server.target), options.Approvals
	r.Gate = gate.New(config, p)
	r.stateless = &transport.Mux{Start: b.childFor(config.Grant), Idle: options.Endpoint.Idle}
	if b.remote != nil {
		r.stateless.Start = b.remote.Dial
	}
	r.Endpoint = &transport.Endpoint{
		Open: r.open, Draining: draining.Load, Message: options.Gate.Limits, Limits: options.Endpoint,
		SharedSessions: b.server.shared,
	}
	if b.remote == nil && !b.server.shared {
		b.children.watch(config.Grant, r.Endpoint, r.stateless)
	}
	return r
}

// dial decides who shares a child: nobody, the grant's stateless requests, or everybody.
func (r *Route) dial(stateless bool) transport.Dial {
	switch b := r.backend; {
	case b.remote != nil:
		return b.remote.Dial
	case b.server.shared && stateless:
		return b.stateless.Dial
	case b.server.shared:
		return b.sessions.Dial
	case stateless:
		return r.stateless.Dial
	default:
		return b.childFor(r.Gate.Grant)
	}
}

func (r *Route) crossEras(options Options) {
	r.bridge = &bridge.Server{Stateless: r.dial(true), Session: r.dial(true), Patience: options.Gate.Handshake}
	if r.backend.remote != nil {
		r.bridge.Session = r.stateless.Dial
	}
}

func (r *Route) open(options transport.SessionOptions) (transport.Session, error) {
	var dial transport.Dial
	switch {
	case options.Failure != nil:
		dial = transport.Unreachable(options.Failure)
	case r.bridge == nil:
		dial = r.dial(options.Stateless)
	case options.Stateless:
		dial = r.bridge.Dial
	case r.backend.remote != nil:
		dial = bridge.ForSession(r.backend.remote.DialIn(options.Roaming, r.part))
	default:
		if err := options.Roaming.Pin(); err != nil { // the grant has got a command since the session began
			return nil, err
		}
		dial = bridge.ForSession(r.dial(false))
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
	r.Gate.Close() // for the sessions of /mcp
	r.stateless.Close()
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
