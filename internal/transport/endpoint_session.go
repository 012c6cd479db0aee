package transport

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/wire"
)

// An httpSession is a session of the revisions that have initialize.
type httpSession struct {
	Session
	id, name string
	roaming  *Roaming
	old      bool    // on HTTP+SSE, where everything travels on unasked
	unasked  *outbox // its number is 0, or below
	ending   chan struct{}

	// Guarded by the endpoint's mu.
	visitors int
	lastSeen time.Time

	mu         sync.Mutex
	streams    []*outbox // that a client may resume, oldest first
	lastStream int
}

const (
	replayBytes   = 64 << 10 // of each stream
	replayStreams = 32       // that have ended
)

func (e *Endpoint) newSession(id, name string, old bool) *httpSession {
	return &httpSession{id: id, name: name, old: old, unasked: &outbox{keep: replayBytes, impatient: e.SharedSessions}, ending: make(chan struct{}), lastSeen: time.Now()}
}

// begin opens a session, with the request as its first visitor. hello is the params of its initialize; nil on HTTP+SSE.
func (e *Endpoint) begin(out *response, hello wire.Value, old bool) (s *httpSession, leave func()) {
	s = e.newSession(rand.Text(), NewSessionName(), old)
	var err error
	if !old {
		err = e.publish(s, hello)
	}
	if err == nil {
		err = e.start(s)
	}
	if err != nil {
		status := map[bool]int{false: http.StatusOK, true: http.StatusServiceUnavailable}[old]
		Refuse(out.w, status, out.request, wire.Errorf(wire.CodeServerGone, "%v", err))
		return nil, nil
	}
	e.mu.Lock()
	leave = e.visit(s, out)
	e.mu.Unlock()
	e.admit(s)
	return s, leave
}

// start opens a session's way to its server, if there is room for one more.
func (e *Endpoint) start(s *httpSession) (err error) {
	e.mu.Lock()
	full := len(e.sessions) >= e.Limits.Sessions
	if e.mu.Unlock(); full {
		_, evict := e.Idlest()
		if evict == nil {
			return fmt.Errorf("the limit of %d sessions is reached, and all are in use", e.Limits.Sessions)
		}
		evict()
	}
	s.Session, err = e.open(SessionOptions{Unasked: endless{s.unasked}, Routed: !s.old, Name: s.name, Roaming: s.roaming})
	return err
}

// admit lets requests find a session that has started.
func (e *Endpoint) admit(s *httpSession) {
	e.mu.Lock()
	e.sessions[s.id] = s
	e.mu.Unlock()
	unfollow := func() {}
	if s.roaming != nil {
		unfollow = s.roaming.directory.Follow(s.id, func(news string) { e.hear(s, news) })
	}
	go e.watch(s, unfollow)
}

// watch owns a session, and closes it.
func (e *Endpoint) watch(s *httpSession, unfollow func()) {
	defer e.running.Done()
	defer s.Close()
	defer e.end(s)
	defer unfollow()
	for idle := time.Duration(0); ; {
		wait := e.Limits.Idle - idle
		if s.roaming.shared() {
			wait = e.Limits.Idle / 3
		}
		select {
		case <-time.After(wait):
		case <-s.Done():
			return
		case <-s.ending:
			return
		case <-e.closed:
			return
		}
		e.mu.Lock()
		if idle = 0; s.visitors == 0 {
			idle = time.Since(s.lastSeen)
		}
		e.mu.Unlock()
		if shared := s.roaming.shared(); shared && !s.roaming.lives(idle <= wait) || !shared && idle >= e.Limits.Idle {
			return
		}
	}
}

// end forgets a session at once, and has it closed. One that roams goes on elsewhere.
func (e *Endpoint) end(s *httpSession) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.sessions[s.id] == s {
		delete(e.sessions, s.id)
		close(s.ending)
	}
}

// Idlest returns since when the longest-unused session has been so, and a way to
// end it; nil if all are in use. Many clients leave without a word, and one that
// does come back starts anew.
func (e *Endpoint) Idlest() (since time.Time, evict func()) {
	const settled = 2 * time.Second // a client pauses between the steps of its handshake
	e.mu.Lock()
	defer e.mu.Unlock()
	since = time.Now().Add(-settled)
	for _, s := range e.sessions {
		if s.visitors == 0 && s.lastSeen.Before(since) {
			since, evict = s.lastSeen, func() { e.end(s); <-s.Done() }
		}
	}
	return since, evict
}

// enter finds a session and keeps it from idling, or answers 404.
func (e *Endpoint) enter(out *response, id string, old bool) (s *httpSession, leave func()) {
	if e.Directory != nil && !old {
		if err := e.join(out.r.Context(), id); err != nil {
			unjoined(out, err)
			return nil, nil
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if s = e.sessions[id]; s == nil || s.old != old {
		invalid(out.w, http.StatusNotFound, out.request, "the session has ended, or never was; send initialize to start another")
		return nil, nil
	}
	return s, e.visit(s, out)
}

// visit needs e.mu.
func (e *Endpoint) visit(s *httpSession, out *response) (leave func()) {
	s.visitors++
	out.over, out.abort = s.Done(), func() {
		if s.old {
			s.Abort(endless{out.box})
		} else {
			s.Abort(out.box)
		}
	}
	depart := func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		s.visitors, s.lastSeen = s.visitors-1, time.Now()
	}
	// A request can outlast its client, while the server is not reading.
	stop := context.AfterFunc(out.r.Context(), depart)
	return func() {
		if stop() {
			depart()
		}
	}
}

func (e *Endpoint) initialize(out *response, frame Frame) {
	s, leave := e.begin(out, frame.messages[0].Params, false)
	if s == nil {
		return
	}
	defer leave()
	out.w.Header().Set(headerSession, s.id)
	answered := false
	out.answering = func(answer wire.Value) {
		if answered = answer.Peek("result") != nil; !answered {
			out.w.Header().Del(headerSession)
		}
	}
	if s.post(out, frame); !answered && !out.started {
		s.roaming.end()
		e.end(s)
	}
}

func refusesRevision(out *response, revision wire.Revision) bool {
	unknown := revision != "" && !slices.Contains(wire.Revisions, revision)
	if unknown {
		invalid(out.w, http.StatusBadRequest, out.request, "the MCP-Protocol-Version is not one of %v", wire.Revisions)
	}
	return unknown
}

func (e *Endpoint) postInSession(out *response, frame Frame, revision wire.Revision) {
	if refusesRevision(out, revision) {
		return
	}
	if s, leave := e.enter(out, out.r.Header.Get(headerSession), false); s != nil {
		defer leave()
		out.primed = revision >= wire.Revision20251125 // earlier clients trip over an event without data
		s.passCancellations(frame)
		s.post(out, frame)
	}
}

// post takes a frame. Hanging up cancels nothing here: the client may resume.
func (s *httpSession) post(out *response, frame Frame) {
	out.box, out.resumable = s.newStream(), true
	reader := out.box.attach(-1)
	due := s.FromClient([]Frame{frame}, Origin{out.box, out.r.Header, out.r.Context()})
	switch fault := frame.messages[0].Fault; {
	case due && out.serve(reader):
		return
	case due:
	case fault != nil:
		Refuse(out.w, http.StatusBadRequest, "", fault)
	default:
		out.w.WriteHeader(http.StatusAccepted)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams = slices.DeleteFunc(s.streams, func(o *outbox) bool { return o == out.box })
}

// newStream also lets go of old streams that have ended.
func (s *httpSession) newStream() *outbox {
	const maxBytes = 8 << 20
	s.mu.Lock()
	defer s.mu.Unlock()
	count, bytes := 0, 0
	for i, o := range slices.Backward(s.streams) {
		if held, ended := o.held(); ended {
			if count++; count > replayStreams || bytes > maxBytes {
				s.streams[i] = nil
			}
			bytes += held
		}
	}
	s.lastStream++
	box := &outbox{number: s.lastStream, keep: replayBytes, impatient: s.unasked.impatient}
	s.streams = append(slices.DeleteFunc(s.streams, func(o *outbox) bool { return o == nil }), box)
	return box
}

// serveGet opens the session's own stream, or resumes any. It takes over from an earlier response.
func (s *httpSession) serveGet(out *response) {
	if !accepts(out.r, typeEvents) {
		invalid(out.w, http.StatusNotAcceptable, "", "a GET must accept %s", typeEvents)
		return
	}
	number, from := s.unasked.number, -1
	if last := out.r.Header.Get(headerLastEvent); last != "" {
		if _, err := fmt.Sscanf(last, "%d-%d", &number, &from); err != nil {
			number = math.MaxInt
		}
	}
	out.box, out.resumable = s.unasked, true
	if number <= 0 {
		if number != s.unasked.number { // another node's
			from = -1
		}
		s.roaming.countListener(1)
		defer s.roaming.countListener(-1)
	} else {
		s.mu.Lock()
		at := slices.IndexFunc(s.streams, func(o *outbox) bool { return o.number == number })
		if at >= 0 {
			out.box = s.streams[at]
		}
		s.mu.Unlock()
		if at < 0 {
			invalid(out.w, http.StatusBadRequest, "", "the stream of that Last-Event-ID cannot be resumed")
			return
		}
	}
	reader := out.box.attach(from)
	out.start()
	out.send([]byte(": open\n\n")) // some clients and proxies wait for a first byte
	out.flush()
	out.serve(reader)
}

// serveOld is HTTP+SSE: the session lasts as long as this response.
func (e *Endpoint) serveOld(out *response) {
	if e.Draining() {
		unavailable(out)
		return
	}
	s, leave := e.begin(out, nil, true)
	if s == nil {
		return
	}
	defer leave()
	defer e.end(s)
	out.box = s.unasked
	reader := out.box.attach(-1)
	out.start()
	out.send(fmt.Appendf(nil, "event: endpoint\ndata: %s?%s=%s\n\n", out.r.URL.EscapedPath(), sessionParameter, s.id))
	out.flush()
	out.serve(reader)
}

func (e *Endpoint) postOld(out *response, id string, frame Frame) {
	if s, leave := e.enter(out, id, true); s != nil {
		defer leave()
		s.FromClient([]Frame{frame}, Origin{Reply: endless{s.unasked}})
		out.w.WriteHeader(http.StatusAccepted)
	}
}
