package transport

import (
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/wire"
)

// An arrival is a message from a shared child, as one session must see it.
type arrival struct {
	to      *lane
	message wire.Message
	about   wire.ID
}

func (c *sharedChild) FromServer(messages []wire.Message, _ Source) {
	var arrivals []arrival
	c.mux.mu.Lock()
	for _, m := range messages {
		switch {
		case m.Kind == wire.Response:
			arrivals = c.routeAnswer(arrivals, m)
		case m.Kind == wire.Request:
			arrivals = c.routeRequest(arrivals, m)
		case m.Fault == nil:
			arrivals = c.routeNotice(arrivals, m)
		}
	}
	c.mux.mu.Unlock()
	for _, a := range arrivals {
		a.to.receiver.FromServer([]wire.Message{a.message}, Source{Request: a.about})
	}
}

func (c *sharedChild) Unanswered(id wire.ID, failure Failure) {
	c.mux.mu.Lock()
	routes := c.endRoute(id)
	c.mux.mu.Unlock()
	for _, to := range routes {
		to.lane.receiver.Unanswered(to.id, failure)
	}
}

// endRoute returns all who wait for the answer to a request. It needs the mux's mu.
func (c *sharedChild) endRoute(id wire.ID) (routes []route) {
	delete(c.given, id)
	to, ok := c.routes[id]
	if !ok {
		return nil
	}
	delete(c.routes, id)
	delete(to.lane.open, to.id)
	if routes = []route{to}; to.method == wire.Initialize {
		routes, c.greeters = c.greeters, nil
	}
	return routes
}

func (c *sharedChild) Ended() {
	c.mux.mu.Lock()
	defer c.mux.mu.Unlock()
	c.mux.retire(c)
}

func (c *sharedChild) routeAnswer(arrivals []arrival, m wire.Message) []arrival {
	to := c.routes[m.ID]
	routes := c.endRoute(m.ID)
	switch c.answered = c.answered || routes != nil; {
	case m.Fault != nil || m.Result == nil:
	case to.method == wire.Initialize:
		c.greeting = slices.Clone(m.Raw)
	case to.method == wire.ListTools:
		c.mirrors.learn(m.Result)
	case to.method == wire.Listen && m.Result.Peek("_meta", wire.MetaSubscription) != nil:
		m.Result = m.Result.With(wire.Value(to.id), "_meta", wire.MetaSubscription)
		m.Raw = m.Raw.With(m.Result, "result")
	}
	for _, to := range routes {
		if m.ID = to.id; m.Fault == nil {
			m.Raw = m.Raw.With(wire.Value(to.id), "id")
		}
		arrivals = append(arrivals, arrival{to.lane, m, to.id})
	}
	return arrivals
}

// onlyCaller returns the one session that has calls open, if there is just one.
func (c *sharedChild) onlyCaller() (only *lane) {
	for _, to := range c.routes {
		if to.method != wire.Listen {
			if only != nil && only != to.lane {
				return nil
			}
			only = to.lane
		}
	}
	for _, g := range c.given {
		if g.lane != only && time.Now().Before(g.until) {
			return nil
		}
	}
	return only
}

func (c *sharedChild) routeRequest(arrivals []arrival, m wire.Message) []arrival {
	switch caller := c.onlyCaller(); {
	case m.ID == "":
	case m.Method == wire.Ping:
		c.enqueue(Compose(wire.Value(`{"jsonrpc":"2.0","result":{}}`).With(wire.Value(m.ID), "id")))
	case caller == nil || len(c.asked) == maxQueued:
		c.enqueue(Compose(wire.Errorf(wire.CodeInternal, "this server is shared, and the gateway cannot tell which client to ask").Answer(m.ID, "")))
	default:
		c.asked[m.ID] = caller
		arrivals = append(arrivals, arrival{to: caller, message: m})
	}
	return arrivals
}

// The places where a notification names a request, with the child's id for it.
var (
	progressPath     = []string{"progressToken"}
	subscriptionPath = []string{"_meta", wire.MetaSubscription}
	requestPath      = []string{"requestId"}
)

func (c *sharedChild) routeNotice(arrivals []arrival, m wire.Message) []arrival {
	path := subscriptionPath
	switch m.Method {
	case wire.Progress:
		path = progressPath
	case wire.Cancelled:
		path = requestPath
	}
	named := wire.ParseID(m.Params.Peek(path...))
	to, routed := c.routes[named]
	switch {
	case m.Method == wire.Cancelled && c.asked[named] != nil:
		arrivals = append(arrivals, arrival{to: c.asked[named], message: m})
		delete(c.asked, named)
	case routed && (to.method == wire.Listen || m.Method == wire.Progress && to.progress != nil):
		outer := wire.Value(to.id)
		if c.answered = true; m.Method == wire.Progress {
			outer = to.progress
		}
		m.Params = m.Params.With(outer, path...)
		m.Raw = m.Raw.With(m.Params, "params")
		arrivals = append(arrivals, arrival{to.lane, m, to.id})
	case named != "":
	case wire.IsChangeNotice(m.Method):
		for l := range c.lanes {
			if c.initialized { // a stateless session hears only what it has subscribed to
				arrivals = append(arrivals, arrival{to: l, message: m})
			}
		}
	case c.onlyCaller() != nil && !strings.HasPrefix(m.Method, wire.TaskChanged): // a task outlives its call, so it may be another's
		arrivals = append(arrivals, arrival{to: c.onlyCaller(), message: m})
	}
	return arrivals
}
