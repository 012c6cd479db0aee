package transport

import (
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/wire"
)

// A Mux lets many sessions use one child, or one session of a Remote. It starts the child on demand, gives
// each request an id of its own, and stops the child when it has been idle.
//
// Nothing on stdio says whose a log message or a request from the server is.
// Those reach a session only while it alone has calls open.
type Mux struct {
	Start Dial
	Idle  time.Duration

	mu       sync.Mutex // guards these, and all of a sharedChild and its lanes
	current  *sharedChild
	closed   bool
	stopping sync.WaitGroup
}

type sharedChild struct {
	mux      *Mux
	upstream Upstream
	queue    chan Outgoing // so that no session waits for a child that is not reading
	queued   int           // bytes
	stopped  chan struct{}
	exit     Exit
	writing  sync.WaitGroup

	lanes     map[*lane]struct{}
	routes    map[wire.ID]route // by the id that the child sees
	asked     map[wire.ID]*lane // the child's own requests
	given     map[wire.ID]givenUp
	idleSince time.Time
	lastID    int64
	idle      *time.Timer
	answered  bool
	mirrors   mirrors

	// The child is initialized once. Later sessions get the same answer.
	greeting    wire.Value
	greeters    []route
	initialized bool
}

// A route leads back to a request as its session knows it.
type route struct {
	lane     *lane
	id       wire.ID
	method   string
	progress wire.Value
	written  bool
}

// A givenUp is a cancelled request that the child may still be working on, and speaking of.
type givenUp struct {
	lane  *lane
	until time.Time
}

// A lane is one session's Upstream.
type lane struct {
	mux      *Mux
	receiver Receiver
	child    *sharedChild // from its first message on
	open     map[wire.ID]wire.ID
	stopped  bool
}

const (
	maxQueued      = 4096
	maxQueuedBytes = 64 << 20
)

// Dial never fails, and starts nothing: the first message does.
func (m *Mux) Dial(receiver Receiver) (Upstream, error) {
	return &lane{mux: m, receiver: receiver, open: map[wire.ID]wire.ID{}}, nil
}

// Close stops the child.
func (m *Mux) Close() {
	m.mu.Lock()
	m.closed = true
	m.retire(m.current)
	m.mu.Unlock()
	m.stopping.Wait()
}

// Idlest returns since when the child has been unused, and a way to stop it; nil if it is in use.
func (m *Mux) Idlest() (since time.Time, evict func()) {
	if !m.mu.TryLock() { // it is busy, perhaps with making this very room
		return since, nil
	}
	defer m.mu.Unlock()
	c := m.current
	if c == nil || len(c.lanes) > 0 {
		return since, nil
	}
	return c.idleSince, func() {
		if !m.mu.TryLock() {
			return
		}
		unused := len(c.lanes) == 0
		if unused {
			m.retire(c)
		}
		if m.mu.Unlock(); unused {
			<-c.stopped
		}
	}
}

// retire stops c, and then tells its sessions. It needs m.mu.
func (m *Mux) retire(c *sharedChild) {
	if c == nil || m.current != c {
		return
	}
	m.current = nil
	c.idle.Stop()
	close(c.queue)
	m.stopping.Go(func() {
		c.exit = c.upstream.Stop()
		close(c.stopped)
		c.writing.Wait() // it knows which requests were never sent
		m.mu.Lock()
		defer m.mu.Unlock()
		for l := range c.lanes {
			l.receiver.Ended()
		}
	})
}

// join needs m.mu.
func (l *lane) join() (err error) {
	m := l.mux
	if l.stopped || m.closed || l.child != nil && l.child != m.current {
		return errStopped
	}
	if m.current == nil {
		c := &sharedChild{
			mux: m, queue: make(chan Outgoing, maxQueued), stopped: make(chan struct{}),
			lanes: map[*lane]struct{}{}, routes: map[wire.ID]route{}, asked: map[wire.ID]*lane{}, given: map[wire.ID]givenUp{},
		}
		if c.upstream, err = m.Start(c); err != nil {
			return err
		}
		c.idle = time.AfterFunc(m.Idle, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			if len(c.lanes) == 0 {
				m.retire(c)
			}
		})
		m.current = c
		c.writing.Go(c.write)
	}
	l.child = m.current
	l.child.lanes[l] = struct{}{}
	return nil
}

func (c *sharedChild) write() {
	for m := range c.queue {
		c.mux.mu.Lock()
		c.queued -= len(m.Raw)
		to, open := c.routes[m.ID]
		if open = open && m.Kind == wire.Request; open {
			to.written = true
			c.routes[m.ID] = to
		}
		c.mux.mu.Unlock()
		if m.Kind == wire.Request && !open {
			continue // given up while it waited, perhaps by a revocation
		}
		if m.Method == wire.Cancelled { // a Remote must know which request to hang up on
			m.Params = m.Raw.Peek("params")
		}
		sent, err := c.upstream.Send(m)
		if err != nil {
			c.Ended()
			<-c.stopped
		}
		if sent == 0 && open {
			c.Unanswered(m.ID, *gone(true, "the server had ended (%s) before the request reached it%s", c.exit.Status, c.exit.Tail()))
		}
	}
}

// enqueue needs the mux's mu.
func (c *sharedChild) enqueue(m Outgoing) bool {
	if c.mux.current != c || len(c.queue) == maxQueued || c.queued > maxQueuedBytes {
		return false
	}
	c.queued += len(m.Raw)
	c.queue <- Outgoing{Message: wire.Message{Raw: m.Raw, Kind: m.Kind, ID: m.ID, Method: m.Method}}
	return true
}

func (l *lane) Send(messages ...Outgoing) (int, error) {
	for _, m := range messages {
		l.mux.mu.Lock()
		greeting, failure := l.send(m)
		l.mux.mu.Unlock()
		if failure != nil && m.Kind == wire.Request {
			l.receiver.Unanswered(m.ID, *failure)
		} else if greeting != nil {
			l.receiver.FromServer([]wire.Message{Compose(greeting.With(wire.Value(m.ID), "id")).Message}, Source{})
		}
	}
	return len(messages), nil
}

// send returns the answer to an initialize that the child has already had.
func (l *lane) send(m Outgoing) (greeting wire.Value, failure *Failure) {
	if err := l.join(); err != nil {
		return nil, LoginFailure(err)
	}
	c := l.child
	switch {
	case m.Method == wire.Initialize && c.greeting != nil:
		return c.greeting, nil
	case m.Method == wire.Initialize:
		if c.greeters = append(c.greeters, route{lane: l, id: m.ID}); len(c.greeters) > 1 {
			return nil, nil
		}
	case m.Method == wire.Initialized:
		if c.initialized {
			return nil, nil
		}
		c.initialized = true
	case m.Method == wire.Cancelled && m.Kind == wire.Notification:
		l.cancel(wire.ParseID(m.Params.Peek("requestId")))
		return nil, nil
	case m.Kind == wire.Response:
		if c.asked[m.ID] != l {
			return nil, nil
		}
		delete(c.asked, m.ID)
	case m.Method == wire.CallTool && m.Revision.Modern() && m.Header != nil:
		if err := c.mirrors.check(&m); err != nil {
			return nil, &Failure{Err: err, Unsent: true}
		}
	}
	if m.Kind != wire.Request {
		c.enqueue(m.Detach())
		return nil, nil
	}
	c.lastID++
	to, id := route{lane: l, id: m.ID, method: m.Method}, wire.Value(strconv.FormatInt(c.lastID, 10))
	if token := m.Params.Peek("_meta", "progressToken"); token != nil {
		to.progress, m.Raw = append(to.progress, token...), m.Raw.With(id, "params", "_meta", "progressToken")
	}
	if m.Raw, m.ID = m.Raw.With(id, "id"), wire.ID(id); !c.enqueue(m) {
		return nil, gone(true, "the server has stopped reading its input")
	}
	if c.routes[m.ID] = to; m.Method != wire.Initialize { // which cannot be cancelled, and which others wait for
		l.open[to.id] = m.ID
	}
	return nil, nil
}

// cancel needs the mux's mu.
func (l *lane) cancel(id wire.ID) {
	inner, ok := l.open[id]
	if !ok {
		return
	}
	c, now := l.child, time.Now()
	if c.routes[inner].written {
		maps.DeleteFunc(c.given, func(_ wire.ID, g givenUp) bool { return now.After(g.until) })
		if c.routes[inner].method != wire.Listen {
			c.given[inner] = givenUp{l, now.Add(time.Minute)}
		}
		c.enqueue(Compose(wire.Cancel(inner)))
	}
	delete(l.open, id)
	delete(c.routes, inner)
}

// Stop cancels what the session has open. The child runs on.
func (l *lane) Stop() Exit {
	l.mux.mu.Lock()
	c := l.child
	l.stopped = true
	if c == nil || c == l.mux.current {
		defer l.mux.mu.Unlock()
		if c != nil {
			l.leave()
		}
		return Exit{Success: true, Status: "disconnected"}
	}
	l.mux.mu.Unlock()
	<-c.stopped
	return c.exit
}

func (l *lane) leave() {
	c := l.child
	for id := range l.open {
		l.cancel(id)
	}
	for id, asked := range c.asked {
		if asked == l {
			delete(c.asked, id)
			c.enqueue(Compose(wire.Errorf(wire.CodeInternal, "the client has gone").Answer(id, "")))
		}
	}
	if delete(c.lanes, l); len(c.lanes) > 0 {
		return
	}
	if c.idleSince = time.Now(); c.answered {
		c.idle.Reset(l.mux.Idle)
	} else { // it may be slow to start, or may never answer
		c.idle.Reset(min(l.mux.Idle, 10*time.Second))
	}
}
