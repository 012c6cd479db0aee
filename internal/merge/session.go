package merge

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// A session is one client's, or one stateless request.
type session struct {
	group   *Group
	options transport.SessionOptions
	shelf   *shelf
	ctx     context.Context // done when it begins to close
	cancel  context.CancelFunc
	closing sync.Once
	done    chan struct{}

	mu       sync.Mutex
	errands  map[wire.ID]*errand
	inner    map[transport.Session]struct{} // with the members' gates; nil once it closes
	links    map[string]*link
	hello    wire.Value // the params of the client's initialize
	logLevel wire.Value // and of its logging/setLevel
	listen   *subscription
	watched  map[resource]bool // that it has subscribed to, and whether by the server's own URI
}

// Open starts a session. Its sinks must never wait for the client.
func (g *Group) Open(options transport.SessionOptions) (transport.Session, error) {
	s := &session{group: g, options: options, shelf: g.shelf, done: make(chan struct{}), errands: map[wire.ID]*errand{}, inner: map[transport.Session]struct{}{}}
	if s.ctx, s.cancel = context.WithCancel(context.Background()); !options.Stateless {
		s.links, s.watched = map[string]*link{}, map[resource]bool{}
		s.shelf = &shelf{ctx: s.ctx, group: g, ask: s.askLink, heard: s.heard, listeners: func() []*session { return []*session{s} }}
	}
	return s, nil
}

func (s *session) Done() <-chan struct{} { return s.done }

var errClosed = wire.Errorf(wire.CodeServerGone, "the session has ended, and the request was not run")

// open starts a session with a member's gate, which ends with s at the latest.
func (s *session) open(open Opener, unasked transport.Sink) (transport.Session, *wire.Error) {
	options := s.options
	options.Unasked = unasked
	return s.openWith(open, options)
}

func (s *session) openWith(open Opener, options transport.SessionOptions) (transport.Session, *wire.Error) {
	inner, err := open(options)
	if err != nil {
		return nil, transport.LoginFailure(err).Err
	}
	s.mu.Lock()
	closed := s.inner == nil
	if !closed {
		s.inner[inner] = struct{}{}
	}
	if s.mu.Unlock(); closed {
		inner.Close()
		return nil, errClosed
	}
	return inner, nil
}

func (s *session) release(inner transport.Session) {
	inner.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.inner, inner)
}

func (s *session) Close() {
	s.closing.Do(func() {
		defer close(s.done)
		s.cancel()
		s.mu.Lock()
		all := s.inner
		s.inner = nil
		s.mu.Unlock()
		var closing sync.WaitGroup
		for inner := range all {
			if len(all) == 1 {
				inner.Close()
			} else {
				closing.Go(inner.Close)
			}
		}
		closing.Wait()
		for _, e := range s.openErrands(nil) {
			e.fail(errClosed)
		}
	})
}

// openErrands returns those that came with a sink, or all.
func (s *session) openErrands(sink transport.Sink) (open []*errand) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.errands {
		if sink == nil || e.origin.Reply == sink {
			open = append(open, e)
		}
	}
	return open
}

func (s *session) Abort(sink transport.Sink) {
	for _, e := range s.openErrands(sink) {
		if inner := e.withdraw(); inner != nil {
			inner.Abort(e)
		} else {
			e.fail(transport.ErrAborted)
		}
	}
}

func (s *session) FromClient(frames []transport.Frame, from transport.Origin) (due bool) {
	for _, frame := range frames {
		var room [1]wire.Message
		messages, batched := frame.Parse(room[:0], wire.Client, s.group.options.Limits)
		var b *wire.Batch
		if batched {
			b = &wire.Batch{Room: s.group.options.Limits.Bytes, Due: len(slices.DeleteFunc(slices.Clone(messages), func(m wire.Message) bool { return !m.WantsAnswer() }))}
		}
		for _, m := range messages {
			if m.WantsAnswer() {
				due = true
				s.request(&errand{session: s, id: m.ID, method: m.Method, origin: from, batch: b}, m)
			} else {
				s.note(m, from)
			}
		}
	}
	return due
}

// note takes a notification or a response.
func (s *session) note(m wire.Message, from transport.Origin) {
	switch {
	case m.Kind == wire.Response:
		if member, id := s.group.roster.Load().split(wire.Value(m.ID).Text()); member != nil && wire.IsID(id) {
			if m.ID = wire.ID(id); m.Fault == nil {
				m.Raw = m.Raw.With(wire.Value(id), "id")
			}
			if s.options.Roaming != nil { // the server may have asked through another node
				<-s.link(member).ready
			}
			s.tell(member.Name, m, from)
		}
	case m.Method == wire.CallTool:
		m.Fault = wire.Errorf(wire.CodeInvalidRequest, "the request has no id, so it could not be answered")
		s.logStray(m)
	case m.Method == wire.Cancelled:
		s.mu.Lock()
		e := s.errands[wire.ParseID(m.Params.Peek("requestId"))]
		if s.mu.Unlock(); e == nil {
			return
		}
		if inner := e.withdraw(); inner != nil {
			inner.FromClient([]transport.Frame{transport.FrameOf(m)}, from)
		} else {
			e.finish(transport.Delivery{Last: true})
		}
	case m.Method == "notifications/roots/list_changed":
		for _, member := range s.group.roster.Load().members {
			s.tell(member.Name, m, from)
		}
	}
}

type nowhere struct{}

func (nowhere) Send(...transport.Delivery) error { return nil }

func (s *session) logStray(m wire.Message) {
	if stray, err := s.group.options.Stray(transport.SessionOptions{Unasked: nowhere{}, Stateless: true}); err == nil {
		stray.FromClient([]transport.Frame{transport.FrameOf(m)}, transport.Origin{Reply: nowhere{}})
		stray.Close()
	}
}

// heard reports whether the servers' change notices come to this node.
func (s *session) heard() bool {
	if s.options.Roaming == nil {
		return true
	}
	heard, _ := s.options.Roaming.Heard()
	return heard
}

// linkWhileHeard gives the node that the client listens at a link to each member, whatever requests it gets.
func (s *session) linkWhileHeard() {
	for s.ctx.Err() == nil {
		ctx, cancel := s.options.Roaming.WhileHeard(s.ctx)
		for _, m := range s.group.roster.Load().members {
			if ctx.Err() == nil {
				s.link(m)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(fresh):
		}
		cancel()
	}
}
