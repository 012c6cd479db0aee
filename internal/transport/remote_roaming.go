package transport

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/sluice/sluice/internal/wire"
)

// DialIn is [Remote.Dial] for a session that may roam. All its nodes share one session of the server, which is the given part.
func (r *Remote) DialIn(roaming *Roaming, part string) Dial {
	return func(receiver Receiver) (Upstream, error) {
		if roaming == nil || !roaming.joined {
			return r.connect(receiver, roaming, part), nil
		}
		n := &renumbered{Receiver: receiver, tag: rand.Text()[:12] + ":"}
		n.Upstream = r.connect(n, roaming, part)
		return n, nil
	}
}

// shakeHandsShared takes the steps of a handshake that need no server, and reports whether x was one.
func (c *remoteConn) shakeHandsShared(x *exchange) (taken bool, failure *Failure) {
	if !c.roaming.shared() || x.Method != wire.Initialize {
		return c.roaming.shared() && x.Method == wire.Initialized, nil // share has sent that
	}
	part, err := c.roaming.directory.Find(c.roaming.id, c.part)
	if err != nil {
		return true, gone(true, "%v", err)
	}
	if taken = c.adopt(x, part); taken {
		x.deliver([]wire.Message{Compose(wire.Answer(x.ID, part.State.Peek("greeting"))).Message}, Source{Request: x.ID})
	}
	return taken, nil
}

// adopt takes the server's session that a part names, if that is later than its own.
func (c *remoteConn) adopt(hello *exchange, part Part) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	later := part.Version > c.version
	if later {
		c.hello, c.version = hello.Raw, part.Version
		c.session = remoteSession{part.State.Peek("id").Text(), wire.Revision(part.State.Peek("greeting", "protocolVersion").Text())}
	}
	return later
}

// share ends a handshake at once, since the client's next message may reach any node, and
// tells the others of the session. If one of them was quicker, that one's counts, and its own is ended.
func (c *remoteConn) share(hello *exchange, session remoteSession, greeting wire.Value) {
	if !c.roaming.shared() {
		return
	}
	ctx, cancel := context.WithTimeout(c.ctx, noteTimeout)
	defer cancel()
	response, failure := c.post(&exchange{Outgoing: Compose(wire.Notify(wire.Initialized, nil)), ctx: ctx}, session)
	if failure == nil {
		_ = response.Body.Close()
	} else if c.ctx.Err() != nil {
		c.endSession(session)
		return
	}
	c.mu.Lock()
	part := Part{c.version, wire.Value(nil).With(wire.Quote(session.id), "id")}
	c.mu.Unlock()
	if len(greeting) > maxPartBytes { // it goes to no client
		greeting = greeting.Without("instructions").Without("serverInfo")
	}
	part.State = part.State.With(greeting, "greeting")
	if part, err := c.roaming.directory.Replace(c.roaming.id, c.part, part); err != nil {
		c.logger.Warn("other nodes will not share this session with the server: " + err.Error())
	} else if c.adopt(hello, part) && part.State.Peek("id").Text() != session.id {
		c.endSession(session)
	}
}

// A renumbered gives a node's requests ids of its own. No gate sees another node's, and
// a server that got one id twice could give a request the answer that another's filter was for.
type renumbered struct {
	Upstream
	Receiver
	tag string
}

func (n *renumbered) outer(id wire.ID) wire.ID {
	if own, tagged := strings.CutPrefix(wire.Value(id).Text(), n.tag); tagged && wire.IsID(own) {
		return wire.ID(own)
	}
	return ""
}

func (n *renumbered) Send(messages ...Outgoing) (int, error) {
	for i, m := range messages {
		if m.Kind == wire.Request {
			id := wire.Quote(n.tag + string(m.ID))
			m.Raw, m.ID = m.Raw.With(id, "id"), wire.ID(id)
			m.Params = m.Raw.Peek("params")
		} else if m.Method == wire.Cancelled {
			m.Message = m.WithParams(m.Params.With(wire.Quote(n.tag+string(wire.ParseID(m.Params.Peek("requestId")))), "requestId"))
		}
		if _, err := n.Upstream.Send(m); err != nil {
			return i, err
		}
	}
	return len(messages), nil
}

func (n *renumbered) FromServer(messages []wire.Message, from Source) {
	own := make([]wire.Message, 0, len(messages))
	for _, m := range messages {
		if m.Kind == wire.Response && m.ID != "" {
			if m.ID = n.outer(m.ID); m.ID == "" {
				continue
			} else if m.Fault == nil {
				m.Raw = m.Raw.With(wire.Value(m.ID), "id")
			}
		}
		own = append(own, m)
	}
	from.Request = n.outer(from.Request)
	n.Receiver.FromServer(own, from)
}

func (n *renumbered) Unanswered(id wire.ID, failure Failure) {
	n.Receiver.Unanswered(n.outer(id), failure)
}
