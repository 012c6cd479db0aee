// Package bridge lets a client of one era of MCP use a server of the other: the
// revisions with initialize, and the stateless one. It stands between a gate and
// its server, and within one era it changes nothing.
//
// Sampling, elicitation, roots and tasks do not cross.
package bridge

import (
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

type era uint8

const (
	unknown era = iota
	legacy      // it knows only initialize
	modern
)

// trusted is how long a server counts as stateless before it is asked again, behind the requests.
const trusted = time.Minute

// A Server is one server as stateless clients reach it. It finds out its era when first used.
type Server struct {
	Stateless transport.Dial // for a request as it is
	Session   transport.Dial // to one session with initialize that many share: a lane of a [transport.Mux]
	Patience  time.Duration  // for the server's first answer

	mu      sync.Mutex
	era     era
	checked time.Time
	probing *probe
}

// Dial is for the session of one stateless request.
func (s *Server) Dial(receiver transport.Receiver) (transport.Upstream, error) {
	s.mu.Lock()
	known := s.era
	if known == modern && time.Since(s.checked) > trusted {
		s.startProbe()
	}
	s.mu.Unlock()
	if known == unknown {
		return &undecided{server: s, receiver: receiver, stopped: make(chan struct{})}, nil
	}
	return s.dial(known, receiver)
}

func (s *Server) dial(known era, receiver transport.Receiver) (_ transport.Upstream, err error) {
	if known == modern {
		return s.Stateless(receiver)
	}
	b := &toLegacy{server: s, client: receiver, hello: wire.NewID(), open: map[wire.ID]string{}}
	b.inner, err = s.Session(b)
	return b, err
}

// forget is for a server that refuses initialize after all.
func (s *Server) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.era = unknown
}

// startProbe needs s.mu.
func (s *Server) startProbe() *probe {
	if s.probing == nil {
		p := newProbe()
		s.probing, s.checked = p, time.Now()
		go func() {
			p.run(s.Stateless, s.Patience)
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.probing = nil; p.era != unknown {
				s.era = p.era
			}
			close(p.done)
		}()
	}
	return s.probing
}

// An undecided keeps a session's messages until the era is known. It asks only once there is one, so that a denied call starts nothing.
type undecided struct {
	server   *Server
	receiver transport.Receiver
	stopped  chan struct{}

	mu    sync.Mutex
	queue []transport.Outgoing
	inner transport.Upstream
	over  bool
}

func (u *undecided) Send(messages ...transport.Outgoing) (int, error) {
	u.mu.Lock()
	if inner := u.inner; inner != nil {
		u.mu.Unlock()
		return inner.Send(messages...)
	}
	defer u.mu.Unlock()
	if u.queue == nil {
		u.server.mu.Lock()
		go u.decide(u.server.startProbe())
		u.server.mu.Unlock()
	}
	u.queue = enqueue(u.queue, messages)
	return len(messages), nil
}

// enqueue keeps requests, but for those that are cancelled. It never returns nil.
func enqueue(queue, messages []transport.Outgoing) []transport.Outgoing {
	queue = slices.Grow(queue, 1)
	for _, m := range messages {
		if m.Kind == wire.Request {
			queue = append(queue, m.Detach())
		} else if m.Method == wire.Cancelled {
			id := wire.ParseID(m.Params.Peek("requestId"))
			queue = slices.DeleteFunc(queue, func(queued transport.Outgoing) bool { return queued.ID == id })
		}
	}
	return queue
}

func (u *undecided) decide(p *probe) {
	select {
	case <-p.done:
	case <-u.stopped:
		return
	}
	u.mu.Lock()
	queue, failure := u.queue, p.failure
	if u.queue = nil; failure == nil && !u.over {
		if inner, err := u.server.dial(p.era, u.receiver); err != nil {
			failure = wire.Errorf(wire.CodeServerGone, "%v", err)
		} else {
			u.inner = inner
		}
	}
	inner := u.inner
	u.mu.Unlock()
	if inner != nil {
		if _, err := inner.Send(queue...); err != nil {
			u.receiver.Ended()
		}
	} else if failure != nil {
		failAll(u.receiver, queue, failure)
	}
}

func failAll(receiver transport.Receiver, unsent []transport.Outgoing, cause *wire.Error) {
	for _, m := range unsent {
		receiver.Unanswered(m.ID, transport.Failure{Err: cause, Unsent: true})
	}
}

func (u *undecided) Stop() transport.Exit {
	u.mu.Lock()
	inner := u.inner
	if !u.over {
		u.over = true
		close(u.stopped)
	}
	if u.mu.Unlock(); inner != nil {
		return inner.Stop()
	}
	return transport.Exit{Success: true, Status: "disconnected"}
}

// deliver hands on a message that the bridge has written or changed.
func deliver(to transport.Receiver, message wire.Value, from transport.Source) {
	to.FromServer([]wire.Message{transport.Compose(message).Message}, from)
}

func notCarried(method string) *wire.Error {
	return wire.Errorf(wire.CodeMethodNotFound, "the client and the server speak different eras of MCP, and the gateway does not carry %.80s between them", method)
}

// carried returns those of a server's capabilities that work across the eras.
func carried(capabilities wire.Value) wire.Value {
	kept := wire.Value("{}")
	for _, name := range append(wire.Lists[:], "completions", "logging") {
		if offer := capabilities.Peek(name); offer.Given() {
			kept = kept.With(offer, name)
		}
	}
	return kept
}

// withText adds a member if it is text.
func withText(object, value wire.Value, name string) wire.Value {
	if value.Type() != wire.String {
		return object
	}
	return object.With(value, name)
}
