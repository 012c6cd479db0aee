package merge

import (
	"cmp"

	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// An errand is a request of the client's, and the sink of its member's gate.
type errand struct {
	session *session
	id      wire.ID
	method  string
	origin  transport.Origin
	batch   *wire.Batch // guarded by the session's mu
	member  *Member
	bare    bool // the client named a resource by the server's own URI, and gets that back

	// Guarded by the session's mu.
	inner           transport.Session // once it is handed on
	own             transport.Session // one that ends with the errand
	withdrawn, over bool
}

// withdraw returns the session that has the request. If none has, none will.
func (e *errand) withdraw() transport.Session {
	e.session.mu.Lock()
	defer e.session.mu.Unlock()
	e.withdrawn = true
	return e.inner
}

// handOn gives the request to a member's gate.
func (e *errand) handOn(inner transport.Session, m wire.Message) {
	e.session.mu.Lock()
	wanted := !e.withdrawn && !e.over
	if wanted {
		e.inner = inner
	}
	if e.session.mu.Unlock(); wanted {
		from := e.origin
		from.Reply = e
		inner.FromClient([]transport.Frame{transport.FrameOf(m)}, from)
	}
}

func (e *errand) Send(deliveries ...transport.Delivery) (err error) {
	for _, d := range deliveries {
		switch {
		case d.Last:
			d.Message = e.outwardAnswer(d.Message)
			e.finish(d)
		case d.Message != nil:
			d.Message = e.session.outward(e.member, d.Message)
			fallthrough
		default:
			err = cmp.Or(err, e.origin.Reply.Send(d))
		}
	}
	return err
}

func (e *errand) fail(failure *wire.Error) {
	e.finish(transport.Delivery{Message: failure.Answer(e.id, ""), Last: true})
}

// answer gives a result of the group's own.
func (e *errand) answer(result wire.Value) {
	e.finish(transport.Delivery{Message: wire.Answer(e.id, result), Last: true})
}

// finish does nothing the second time.
func (e *errand) finish(d transport.Delivery) {
	s := e.session
	s.mu.Lock()
	silent := e.over
	if !silent && e.own != nil {
		go s.release(e.own) // this may be its own goroutine
	}
	if e.over = true; s.errands[e.id] == e {
		delete(s.errands, e.id)
	}
	if b := e.batch; b != nil && !silent {
		all, complete := b.Add(e.id, "", d.Message)
		d, silent = transport.Delivery{Message: all, Last: true}, !complete
	}
	if s.mu.Unlock(); !silent {
		_ = e.origin.Reply.Send(d) // a client that is gone needs none
	}
}
