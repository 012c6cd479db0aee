package transport

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"

	"github.com/sluice/sluice/internal/wire"
)

// publish lets a new session roam, if the endpoint's do.
func (e *Endpoint) publish(s *httpSession, hello wire.Value) error {
	if e.Directory == nil || hello == nil || len(hello) > maxPartBytes {
		return nil
	}
	directory := e.Directory()
	if directory == nil {
		return nil
	}
	s.roam(&Roaming{directory: directory, id: s.id})
	_, err := directory.Replace(s.id, "", Part{State: wire.Value(nil).With(wire.Quote(s.name), "name").With(hello, "hello")})
	return err
}

// roam numbers the session's streams so that no other node takes one of its own for them.
func (s *httpSession) roam(r *Roaming) {
	s.roaming, s.lastStream = r, 1+rand.IntN(1<<30)
	s.unasked.number = -s.lastStream
}

// join takes a share in a session that another node began. Of requests that come together, the first does.
func (e *Endpoint) join(ctx context.Context, id string) error {
	directory := e.Directory()
	e.mu.Lock()
	known, other := e.sessions[id] != nil, e.joining[id]
	if directory == nil || known || other != nil {
		e.mu.Unlock()
		await(ctx, other)
		return nil
	}
	done := make(chan struct{})
	e.joining[id] = done
	e.mu.Unlock()
	defer func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.joining, id)
		close(done)
	}()
	part, err := directory.Find(id, "")
	if err != nil || part.Version == 0 {
		return err
	}
	s := e.newSession(id, part.State.Peek("name").Text(), false)
	s.roam(&Roaming{directory: directory, id: id, joined: true})
	if err := e.start(s); err != nil {
		return err
	}
	if err := s.greet(part.State.Peek("hello")); err != nil {
		s.Close()
		e.running.Done()
		return err
	}
	e.admit(s)
	if part, err := directory.Find(id, ""); err == nil && part.Version == 0 { // its last news came before this node followed it
		e.end(s)
		return nil
	}
	return directory.Touch(id)
}

// greet repeats the client's handshake. A server's connection answers it from the directory.
func (s *httpSession) greet(hello wire.Value) error {
	answers := make(lastDelivery, 1)
	s.FromClient([]Frame{{Data: wire.Ask(wire.NewID(), wire.Initialize, hello)}}, Origin{Reply: answers})
	if answer := <-answers; answer.Peek("result") == nil { // the gate bounds the wait
		return wire.ErrorOf(answer.Peek("error"))
	}
	s.FromClient([]Frame{{Data: wire.Notify(wire.Initialized, nil)}}, Origin{Reply: answers})
	return nil
}

// A lastDelivery is a Sink that keeps only the answer.
type lastDelivery chan wire.Value

func (c lastDelivery) Send(deliveries ...Delivery) error {
	for _, d := range deliveries {
		if d.Last {
			c <- slices.Clone(d.Message)
		}
	}
	return nil
}

// hear takes another node's news.
func (e *Endpoint) hear(s *httpSession, news string) {
	switch message := wire.Value(news); {
	case news == newsEnded || news == newsPinned:
		s.roaming.ended.Store(news == newsEnded)
		e.end(s)
	case message.Peek("method").Text() == wire.Cancelled:
		go s.FromClient([]Frame{{Data: message}}, Origin{Reply: make(lastDelivery, 1)})
	default:
		if heard, _ := s.roaming.Heard(); heard {
			go s.unasked.Send(Delivery{Message: message}) //nolint:errcheck // one that does not read has no use for more
		}
	}
}

// passCancellations tells the other nodes, one of which may have the request.
func (s *httpSession) passCancellations(frame Frame) {
	for i := 0; i < len(frame.messages) && s.roaming != nil; i++ {
		if m := &frame.messages[i]; m.Method == wire.Cancelled && m.Fault == nil {
			if id := wire.ParseID(m.Params.Peek("requestId")); id != "" && len(id) < maxPartBytes {
				s.roaming.Elsewhere(wire.Cancel(id))
			}
		}
	}
}

func unjoined(out *response, err error) {
	out.w.Header().Set("Retry-After", "1")
	Refuse(out.w, http.StatusServiceUnavailable, out.request, wire.Errorf(wire.CodeServerGone, "the request was not run: %v", err))
}
