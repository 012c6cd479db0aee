package merge

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// A link is a session's own with one member, which gets the client's handshake.
type link struct {
	session  *session
	member   *Member
	replaces bool          // one that has worked, and whose server has ended
	ready    chan struct{} // closed once these are set

	inner   transport.Session
	offers  wire.Value
	failure *wire.Error
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (l *link) isReady() bool { return isClosed(l.ready) }

// link starts one if there is none, or if the last has failed or ended.
func (s *session) link(m *Member) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.links[m.Name]
	if l == nil || l.isReady() && (l.failure != nil || isClosed(l.inner.Done())) {
		if l != nil {
			delete(s.inner, l.inner)
		}
		l = &link{session: s, member: m, ready: make(chan struct{}), replaces: l != nil && (l.replaces || l.failure == nil)}
		s.links[m.Name] = l
		go l.greet(s.hello, s.logLevel)
	}
	return l
}

func (l *link) greet(hello, logLevel wire.Value) {
	defer close(l.ready)
	s := l.session
	if l.inner, l.failure = s.open(l.member.Open, l); l.failure != nil {
		return
	}
	var greeting wire.Value
	if greeting, l.failure = ask(s.ctx, l.inner, wire.Initialize, hello, l); l.failure != nil {
		l.failure.Message = l.member.Name + ": " + l.failure.Message
		s.release(l.inner)
		return
	}
	l.offers = greeting.Peek("capabilities")
	l.send(wire.Notify(wire.Initialized, nil))
	if l.setLogLevel(logLevel); l.replaces {
		l.carryOn()
	}
}

// A resource is a member's, by its own URI.
type resource struct{ member, uri string }

// watch notes a subscription, or its end.
func (s *session) watch(e *errand, uri string) {
	const most = 4096
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := (resource{e.member.Name, uri}); e.method == wire.Unsubscribe {
		delete(s.watched, r)
	} else if e.method == wire.Subscribe && len(s.watched) < most {
		s.watched[r] = e.bare
	}
}

// carryOn gives a new server the subscriptions of the old, whose lists may have differed.
func (l *link) carryOn() {
	s := l.session
	s.mu.Lock()
	watched := maps.Clone(s.watched)
	s.mu.Unlock()
	for r := range watched {
		if r.member == l.member.Name {
			l.send(wire.Ask(wire.NewID(), wire.Subscribe, wire.Value(nil).With(wire.Quote(r.uri), "uri")))
		}
	}
	for _, list := range wire.Lists {
		if l.offers.Peek(list).Given() {
			s.shelf.outdate(l.member, list)
			s.announce(list)
		}
	}
}

// send is for a message whose answer does not matter.
func (l *link) send(message wire.Value) {
	l.inner.FromClient([]transport.Frame{{Data: message}}, transport.Origin{Reply: &question{others: l}})
}

// Send takes what belongs to no request of the client's.
func (l *link) Send(deliveries ...transport.Delivery) error {
	for _, d := range deliveries {
		if d.Message == nil {
			continue
		}
		if err := l.session.options.Unasked.Send(transport.Delivery{Message: l.session.outward(l.member, d.Message)}); err != nil {
			return err
		}
	}
	return nil
}

// started returns the link with a member, if it works.
func (s *session) started(name string) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.links[name]; l != nil && l.isReady() && l.failure == nil {
		return l
	}
	return nil
}

// tell passes a notification or a response to a member that has started.
func (s *session) tell(name string, m wire.Message, from transport.Origin) {
	if l := s.started(name); l != nil {
		l.inner.FromClient([]transport.Frame{transport.FrameOf(m)}, from)
	}
}

func (s *session) setLogLevel(params wire.Value) {
	params = slices.Clone(params)
	s.mu.Lock()
	s.logLevel = params
	s.mu.Unlock()
	for _, m := range s.group.roster.Load().members {
		if l := s.started(m.Name); l != nil {
			l.setLogLevel(params)
		}
	}
}

func (l *link) setLogLevel(params wire.Value) {
	if params != nil && l.offers.Peek("logging").Given() {
		l.send(wire.Ask(wire.NewID(), wire.SetLogLevel, params))
	}
}

// A question is the sink of a request that the group makes itself.
type question struct {
	answer chan wire.Value // optional
	others transport.Sink
}

func (q *question) Send(deliveries ...transport.Delivery) (err error) {
	for _, d := range deliveries {
		if !d.Last {
			err = cmp.Or(err, q.others.Send(d))
		} else if q.answer != nil {
			q.answer <- slices.Clone(d.Message)
		}
	}
	return err
}

// ask returns a request's result. Whatever else the server says meanwhile goes to others.
func ask(ctx context.Context, inner transport.Session, method string, params wire.Value, others transport.Sink) (wire.Value, *wire.Error) {
	q := &question{make(chan wire.Value, 1), others}
	inner.FromClient([]transport.Frame{{Data: wire.Ask(wire.NewID(), method, params)}}, transport.Origin{Reply: q})
	select {
	case answer := <-q.answer:
		if result := answer.Peek("result"); result != nil {
			return result, nil
		}
		return nil, wire.ErrorOf(answer.Peek("error"))
	case <-ctx.Done():
		inner.Abort(q)
		return nil, wire.Errorf(wire.CodeServerGone, "the server did not answer %s in time", method)
	}
}

func (s *session) askLink(ctx context.Context, m *Member, list *list, params wire.Value) (wire.Value, *wire.Error) {
	l := s.link(m)
	if <-l.ready; l.failure != nil || !l.offers.Peek(list.capability).Given() {
		return nil, l.failure
	}
	return ask(ctx, l.inner, list.method, params, l)
}

func askStateless(ctx context.Context, m *Member, list *list, params wire.Value) (wire.Value, *wire.Error) {
	inner, err := m.Open(transport.SessionOptions{Unasked: nowhere{}, Stateless: true})
	if err != nil {
		return nil, transport.LoginFailure(err).Err
	}
	defer inner.Close()
	return ask(ctx, inner, list.method, params.With(wire.OwnMeta(), "_meta"), nowhere{})
}
