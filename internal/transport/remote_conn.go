package transport

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/wire"
)

// A remoteConn is one session's connection to a Remote. Each message travels on a goroutine of its own.
type remoteConn struct {
	*Remote
	receiver Receiver
	roaming  *Roaming
	part     string          // in its directory
	ctx      context.Context // done at Stop
	cancel   context.CancelFunc
	notes    chan struct{} // bounds the notifications and responses on their way
	renewing sync.RWMutex  // other messages wait for a new session's handshake

	mu       sync.Mutex
	open     map[wire.ID]*exchange
	barrier  chan struct{} // closed when the last step of the handshake has been taken
	hello    wire.Value    // the client's initialize
	session  remoteSession
	version  int64          // of the part that has it
	heard    *remoteSession // whose own stream is being kept open
	endpoint *url.URL       // where messages go, on HTTP+SSE
	lost     bool           // the event stream of HTTP+SSE has ended
}

// A remoteSession is what initialize settled.
type remoteSession struct {
	id       string
	revision wire.Revision
}

// An exchange is a message on its way.
type exchange struct {
	Outgoing
	ctx     context.Context
	cancel  context.CancelFunc
	deliver func([]wire.Message, Source)
	posted  chan struct{} // closed once the server has begun to respond, or never will
	greeted bool          // it is a handshake, and the connection has taken its session
}

const noteTimeout = time.Minute // for the server to take a notification or a response

var errStopped = errors.New("the connection is closed")

// Dial never fails: a server that is down fails each request.
func (r *Remote) Dial(receiver Receiver) (Upstream, error) {
	return r.connect(receiver, nil, ""), nil
}

func (r *Remote) connect(receiver Receiver, roaming *Roaming, part string) *remoteConn {
	c := &remoteConn{Remote: r, receiver: receiver, roaming: roaming, part: part, open: map[wire.ID]*exchange{}, notes: make(chan struct{}, 64)}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

func (c *remoteConn) Send(messages ...Outgoing) (int, error) {
	for i, m := range messages {
		if m.Kind != wire.Request {
			select {
			case c.notes <- struct{}{}:
			case <-c.ctx.Done():
			}
		}
		if !c.start(m.Detach()) {
			return i, errStopped
		}
	}
	return len(messages), nil
}

func (c *remoteConn) start(m Outgoing) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return false
	}
	x := &exchange{Outgoing: m, deliver: c.receiver.FromServer, posted: make(chan struct{})}
	var cancelled *exchange
	if m.Kind == wire.Request {
		x.ctx, x.cancel = context.WithCancel(context.Background())
		c.open[m.ID] = x
	} else {
		x.ctx, x.cancel = context.WithTimeout(c.ctx, noteTimeout)
		if m.Method == wire.Cancelled {
			cancelled = c.open[wire.ParseID(m.Params.Peek("requestId"))]
		}
	}
	// A client may send on before the handshake is over, but those messages need its session.
	barrier, step := c.barrier, chan struct{}(nil)
	if m.Method == wire.Initialize || m.Method == wire.Initialized {
		step = make(chan struct{})
		c.barrier = step
	}
	c.spawn(func() {
		await(x.ctx, barrier)
		c.carry(x, cancelled)
		if step != nil {
			close(step)
		}
	})
	return true
}

func await(ctx context.Context, done <-chan struct{}) {
	if done != nil {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}

// carry takes x to the server and its answer back. cancelled is the request that x cancels, if any.
func (c *remoteConn) carry(x, cancelled *exchange) {
	defer x.cancel()
	if x.Kind != wire.Request {
		defer func() { <-c.notes }()
	}
	if cancelled != nil {
		defer cancelled.cancel()
		if cancelled.Revision.Modern() {
			return // there, hanging up is the cancellation
		}
		head, stop := context.WithTimeout(x.ctx, 100*time.Millisecond) // lets the request arrive first
		await(head, cancelled.posted)
		stop()
	}
	session, endpoint := c.settled()
	failure := c.transmit(x, session, endpoint)
	c.settle(x)
	switch {
	case failure == nil && x.Method == wire.Initialized:
		c.listenUnasked()
	case failure == nil || c.ctx.Err() != nil:
	case x.Kind != wire.Request:
		c.logger.Warn("a message did not reach the server: " + failure.Err.Message)
	case x.ctx.Err() == nil:
		c.receiver.Unanswered(x.ID, *failure)
	}
}

// settle notes that x needs no cancelling any more.
func (c *remoteConn) settle(x *exchange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open[x.ID] == x {
		delete(c.open, x.ID)
	}
}

// settled is state, once no handshake is being repeated.
func (c *remoteConn) settled() (remoteSession, *url.URL) {
	c.renewing.RLock()
	defer c.renewing.RUnlock()
	return c.state()
}

func (c *remoteConn) state() (remoteSession, *url.URL) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session, c.endpoint
}

// Stop hangs up on what is open, and ends the server's session.
func (c *remoteConn) Stop() Exit {
	c.mu.Lock()
	c.cancel()
	for _, x := range c.open {
		x.cancel()
	}
	session, lost := c.session, c.lost
	c.session.id = ""
	c.mu.Unlock()
	if !c.roaming.goesOn() {
		c.endSession(session)
	}
	if lost {
		return Exit{Status: "its event stream closed"}
	}
	return Exit{Success: true, Status: "disconnected"}
}

func (c *remoteConn) endSession(session remoteSession) {
	if session.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), stopGrace)
	defer cancel()
	if response, failure := c.do(ctx, http.MethodDelete, c.url, session.header()); failure == nil {
		_ = response.Body.Close()
	}
}

func (s remoteSession) header() http.Header {
	header := make(http.Header, 8)
	if s.id != "" {
		header[headerSession] = []string{s.id}
	}
	if s.revision != "" {
		header[headerRevision] = []string{string(s.revision)}
	}
	return header
}
