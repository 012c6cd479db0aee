package transport

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/wire"
)

const (
	keepAlive    = 15 * time.Second
	writeTimeout = 30 * time.Second // for each part of a response
	writePart    = 256 << 10
)

// A response carries an outbox to the client: as one JSON body if that is all
// there is, and otherwise as an event stream.
type response struct {
	w   http.ResponseWriter
	r   *http.Request
	box *outbox

	cut, closed, over <-chan struct{} // end it early: the caller's access, the endpoint, the session
	request           wire.ID         // gets an error if it is ended early
	abort             func()          // has the session answer all that is open here
	stateless         bool
	resumable, primed bool             // events have ids; and a first one that has nothing else
	answering         func(wire.Value) // optional; sees a lone answer before the header is written

	started bool
	err     error
}

func accepts(r *http.Request, kind string) bool {
	accept := strings.Join(r.Header["Accept"], ",")
	return accept == "" || strings.Contains(accept, kind) || strings.Contains(accept, "*/*")
}

// serve returns when the outbox has ended, or the response cannot go on. It
// reports whether the client may come back for more.
func (s *response) serve(reader *outboxReader) (resumable bool) {
	defer s.box.detach(reader)
	var tick <-chan time.Time
	for final := false; ; {
		h := s.box.take(reader)
		if final && !h.ended {
			s.write(h)
			s.abort()
			h = s.box.take(reader)
		}
		if final && !h.ended && s.request != "" { // its answer is just being made, and comes too late
			h.messages, h.ended, s.resumable = append(h.messages, ErrAborted.Answer(s.request, "")), true, false
		}
		if s.write(h); h.ended || final || s.err != nil {
			return s.started && s.resumable
		}
		if tick == nil {
			ticker := time.NewTicker(keepAlive)
			defer ticker.Stop()
			tick = ticker.C
		}
		select {
		case <-reader.news:
		case <-tick:
			if s.start(); s.started {
				s.send([]byte(": keep-alive\n\n"))
				s.flush()
			}
		case <-s.cut:
			final = true
		case <-s.closed:
			final = true
		case <-s.over:
			final = true
		case <-reader.replaced:
			return true
		case <-s.r.Context().Done():
			return s.started && s.resumable
		}
	}
}

func (s *response) write(h haul) {
	if !s.started && h.ended && len(h.messages) > 0 {
		last := h.messages[len(h.messages)-1]
		lone := len(h.messages) == 1 && !h.streaming && accepts(s.r, typeJSON)
		if status := s.status(h, last); lone || status != http.StatusOK || !accepts(s.r, typeEvents) {
			if s.answering != nil {
				s.answering(last)
			}
			s.w.Header()["Content-Type"], s.w.Header()["Content-Length"] = []string{typeJSON}, []string{strconv.Itoa(len(last))}
			s.w.WriteHeader(status)
			s.send(last)
			return
		}
	}
	if len(h.messages) == 0 && !h.streaming && !h.ended {
		return
	}
	if s.start(); !s.started {
		return // the client takes only JSON, so only the answer
	}
	for i, message := range h.messages {
		if s.resumable {
			s.send(fmt.Appendf(nil, "id: %d-%d\n", s.box.number, h.first+i+1))
		}
		s.send([]byte("event: message\ndata: "))
		s.send(oneLine(message))
		s.send([]byte("\n\n"))
	}
	if !h.ended {
		s.flush()
	}
}

// status gives errors of the stateless revision the statuses that it prescribes.
func (s *response) status(h haul, answer wire.Value) int {
	if !s.stateless {
		return http.StatusOK
	}
	if h.status == http.StatusBadRequest || h.status == http.StatusNotFound {
		return h.status
	}
	switch wire.ErrorOf(answer.Peek("error")).Code {
	case wire.CodeMethodNotFound:
		return http.StatusNotFound
	case wire.CodeHeaderMismatch, wire.CodeMissingCapability, wire.CodeUnsupportedRevision:
		return http.StatusBadRequest
	default:
		return http.StatusOK
	}
}

// start begins an event stream, if the client takes one.
func (s *response) start() {
	if s.started || !accepts(s.r, typeEvents) {
		return
	}
	s.started = true
	header := s.w.Header()
	header.Set("Content-Type", typeEvents)
	header.Set("Cache-Control", "no-cache, no-transform")
	header.Set("X-Accel-Buffering", "no")
	s.w.WriteHeader(http.StatusOK)
	if s.primed {
		s.send(fmt.Appendf(nil, "id: %d-0\nretry: 1000\ndata: \n\n", s.box.number))
	}
}

func (s *response) send(data []byte) {
	for len(data) > 0 && s.err == nil {
		n := min(len(data), writePart)
		_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(writeTimeout)) // every server's writer can
		_, s.err = s.w.Write(data[:n])
		data = data[n:]
	}
}

func (s *response) flush() {
	control := http.NewResponseController(s.w)
	if s.err == nil {
		s.err = control.Flush()
	}
	_ = control.SetWriteDeadline(time.Time{}) // on HTTP/2 it would end an idle stream
}

// Refuse answers an HTTP request that goes no further with a JSON-RPC error.
func Refuse(w http.ResponseWriter, status int, id wire.ID, failure *wire.Error) {
	w.Header().Set("Content-Type", typeJSON)
	w.WriteHeader(status)
	_, _ = w.Write(failure.Answer(id, "")) // nobody is left to tell
}
