package transport

import (
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/wire"
)

// EndpointLimits bound what HTTP clients can make an Endpoint hold or wait for.
type EndpointLimits struct {
	Body     time.Duration // to read a request's body; the HTTP server sets that deadline
	Idle     time.Duration // of a session with no request or stream open
	Sessions int
}

// DefaultEndpointLimits returns the limits that hold unless a flag changes them.
func DefaultEndpointLimits() EndpointLimits {
	return EndpointLimits{Body: time.Minute, Idle: 30 * time.Minute, Sessions: 4096}
}

// An Endpoint is one server's URL for one caller: streamable HTTP of every
// revision, and HTTP+SSE. It issues its own session ids, and knows no others.
type Endpoint struct {
	Open     func(SessionOptions) (Session, error)
	Draining func() bool // new requests are refused
	Message  wire.Limits
	Limits   EndpointLimits

	// Whether sessions share a child, as stateless requests do. It must then never wait for one slow client.
	SharedSessions bool

	// Directory, if it is set and gives one, lets the sessions of streamable HTTP roam between nodes.
	Directory func() Directory

	mu       sync.Mutex
	sessions map[string]*httpSession
	joining  map[string]chan struct{}
	closed   chan struct{}
	running  sync.WaitGroup // a count for each session
}

// A Caller is what the gateway knows of an HTTP request that it has let in.
type Caller struct {
	Cut <-chan struct{} // closed when its access ends; may be nil
	Old bool            // it has asked for HTTP+SSE by its path
}

// sessionParameter names the session in the URL that takes messages on HTTP+SSE.
const sessionParameter = "session"

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (e *Endpoint) closing() chan struct{} {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed == nil {
		e.closed, e.sessions, e.joining = make(chan struct{}), map[string]*httpSession{}, map[string]chan struct{}{}
	}
	return e.closed
}

// Close ends all responses at once, and returns when all sessions have ended.
func (e *Endpoint) Close() {
	closed := e.closing()
	e.mu.Lock()
	if !isClosed(closed) {
		close(closed)
	}
	e.mu.Unlock()
	e.running.Wait()
}

func invalid(w http.ResponseWriter, status int, id wire.ID, format string, args ...any) {
	Refuse(w, status, id, wire.Errorf(wire.CodeInvalidRequest, format, args...))
}

func unavailable(out *response) {
	out.w.Header().Set("Retry-After", "1")
	Refuse(out.w, http.StatusServiceUnavailable, out.request,
		wire.Errorf(wire.CodeServerGone, "the gateway is stopping, or the caller's access has changed; the request was not run"))
}

// Serve handles one HTTP request.
func (e *Endpoint) Serve(w http.ResponseWriter, r *http.Request, caller Caller) {
	out := &response{w: w, r: r, cut: caller.Cut, closed: e.closing()}
	revision, id := wire.Revision(r.Header.Get(headerRevision)), r.Header.Get(headerSession)
	switch {
	case r.Method == http.MethodPost:
		e.post(out)
	case r.Method == http.MethodGet && id == "" && (caller.Old || revision == "" && strings.Contains(r.Header.Get("Accept"), typeEvents)):
		e.serveOld(out)
	case id == "" || revision.Modern() || r.Method != http.MethodGet && r.Method != http.MethodDelete:
		w.Header().Set("Allow", "POST")
		invalid(w, http.StatusMethodNotAllowed, "", "this is an MCP endpoint: POST a message to it")
	case refusesRevision(out, revision):
	default:
		s, leave := e.enter(out, id, false)
		if s == nil {
			return
		}
		defer leave()
		if r.Method == http.MethodGet {
			s.serveGet(out)
		} else {
			s.roaming.end()
			e.end(s)
			w.WriteHeader(http.StatusNoContent)
		}
	}
}

func (e *Endpoint) post(out *response) {
	w, r := out.w, out.r
	frame, ok := e.readBody(w, r)
	if !ok {
		return
	}
	frame.messages, frame.batch = frame.Parse(nil, wire.Client, e.Message)
	m, revision := &frame.messages[0], wire.Revision(r.Header.Get(headerRevision))
	if !frame.batch && m.Kind == wire.Request {
		out.request = m.ID
	}
	named := m.Params.Peek("_meta", wire.MetaRevision) != nil
	out.stateless = !frame.batch && (named || revision.Modern() && m.Method != wire.Initialize && r.Header[headerSession] == nil)
	old := ""
	if r.URL.RawQuery != "" {
		old = r.URL.Query().Get(sessionParameter)
	}
	if m.Fault == nil && out.request != "" && old == "" {
		m.Fault = checkHeaders(r.Header, m, out.stateless)
	}
	opens := slices.ContainsFunc(frame.messages, func(m wire.Message) bool { return m.Kind == wire.Request })
	switch {
	case isClosed(out.cut) || isClosed(out.closed) || opens && e.Draining():
		unavailable(out)
	case old != "":
		e.postOld(out, old, frame)
	case !frame.batch && m.Fault != nil && (m.Kind != wire.Response || r.Header[headerSession] == nil):
		e.refuse(out, frame)
	case out.stateless:
		e.postStateless(out, frame)
	case m.Method == wire.Initialize && !frame.batch && out.request != "":
		e.initialize(out, frame)
	case r.Header[headerSession] == nil:
		invalid(w, http.StatusBadRequest, out.request, "the request has no %s header; send initialize first", headerSession)
	default:
		e.postInSession(out, frame, revision)
	}
}

func (e *Endpoint) readBody(w http.ResponseWriter, r *http.Request) (frame Frame, ok bool) {
	control := http.NewResponseController(w)
	if mediaType(r.Header) != typeJSON {
		invalid(w, http.StatusUnsupportedMediaType, "", "the Content-Type must be %s", typeJSON)
		return frame, false
	}
	frame, err := readFrame(r.Body, r.ContentLength, e.Message)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		invalid(w, http.StatusRequestTimeout, "", "the body did not arrive within the limit of %s", e.Limits.Body)
	case err != nil:
		invalid(w, http.StatusBadRequest, "", "the body is cut off")
	case frame.fault == nil:
		_ = control.SetReadDeadline(time.Time{}) // it would end a long response
	}
	return frame, err == nil
}

// refuse answers a bad message. It passes a session all the same, which logs it.
func (e *Endpoint) refuse(out *response, frame Frame) {
	status, m := http.StatusBadRequest, frame.messages[0]
	if frame.fault != nil {
		status = http.StatusRequestEntityTooLarge
	}
	if m.Method == wire.CallTool {
		box := &outbox{}
		if s, err := e.Open(SessionOptions{Unasked: box, Stateless: true}); err == nil {
			s.FromClient([]Frame{frame}, Origin{Reply: box, Header: out.r.Header})
			s.Close()
		}
	}
	Refuse(out.w, status, m.ID, m.Fault)
}

// postStateless gives the request a session of its own, so that hanging up cancels it.
func (e *Endpoint) postStateless(out *response, frame Frame) {
	if out.request == "" { // the revision has no notifications on HTTP, and nothing for one to refer to
		if m := &frame.messages[0]; m.Method == wire.CallTool {
			m.Fault = wire.Errorf(wire.CodeInvalidRequest, "the request has no id, so it could not be answered")
			e.refuse(out, frame)
		} else {
			out.w.WriteHeader(http.StatusAccepted)
		}
		return
	}
	out.box = &outbox{impatient: true}
	s, err := e.open(SessionOptions{Unasked: out.box, Stateless: true})
	if err != nil {
		Refuse(out.w, http.StatusOK, out.request, wire.Errorf(wire.CodeServerGone, "%v", err))
		return
	}
	defer e.running.Done()
	defer s.Close()
	out.abort = func() { s.Abort(out.box) }
	reader := out.box.attach(-1)
	s.FromClient([]Frame{frame}, Origin{out.box, out.r.Header, out.r.Context()})
	out.serve(reader)
}

// open counts a new session in e.running.
func (e *Endpoint) open(options SessionOptions) (Session, error) {
	e.mu.Lock()
	if isClosed(e.closed) {
		e.mu.Unlock()
		return nil, errStopped
	}
	e.running.Add(1)
	e.mu.Unlock()
	s, err := e.Open(options)
	if err != nil {
		e.running.Done()
	}
	return s, err
}
