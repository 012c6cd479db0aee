package bridge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

const maxSubscribed = 4096

// A listener is the one subscriptions/listen that stands for a session's notices. The session's mu guards it.
type listener struct {
	current, previous wire.ID // the previous ends once the current is acknowledged
	uris              []string
	waiting           map[wire.ID]string // requests to subscribe, and their URIs
	listens, failures int
	granted           bool // the server has acknowledged anything
	retry             *time.Timer
	stopped           bool
}

func (b *toModern) listenPrefix() string { return strings.TrimSuffix(string(b.discover), `"`) + "/" }

// listen asks for all that the session now wants.
func (b *toModern) listen() {
	b.mu.Lock()
	wants := wire.Value("{}")
	for _, list := range wire.Lists {
		if b.offers.Peek(list, "listChanged").True() {
			wants = wants.With(wire.Value("true"), list+"ListChanged")
		}
	}
	var uris, out []wire.Value
	for _, uri := range b.uris {
		uris = append(uris, wire.Quote(uri))
	}
	if uris != nil {
		wants = wants.With(wire.Join(uris), "resourceSubscriptions")
	}
	if b.previous != "" {
		out = append(out, wire.Cancel(b.previous))
	}
	if b.listens++; !b.stopped && (string(wants) != "{}" || b.current != "") {
		b.previous, b.current = b.current, wire.ID(fmt.Sprint(b.listenPrefix(), b.listens, `"`))
		out = append(out, wire.Ask(b.current, wire.Listen, wire.Value(nil).With(wants, "notifications").With(b.meta, "_meta")))
	}
	b.mu.Unlock()
	for _, message := range out {
		_, _ = b.inner.Send(transport.Compose(message)) // one that is gone says so
	}
}

func (b *toModern) subscribe(m transport.Outgoing) {
	uri := m.Params.Peek("uri").Text()
	b.mu.Lock()
	b.uris = slices.DeleteFunc(b.uris, func(other string) bool { return other == uri })
	waits := m.Method == wire.Subscribe && len(b.uris) < maxSubscribed
	if waits {
		if b.waiting == nil {
			b.waiting = map[wire.ID]string{}
		}
		b.uris, b.waiting[m.ID] = append(b.uris, uri), uri
	}
	b.mu.Unlock()
	if b.listen(); m.Method == wire.Unsubscribe {
		b.answer(m.ID, wire.Value("{}"))
	} else if !waits {
		failAll(b.client, []transport.Outgoing{m}, wire.Errorf(wire.CodeInvalidRequest, "the limit of %d subscribed resources is reached", maxSubscribed))
	}
}

// heard takes a notification of a subscription.
func (b *toModern) heard(subscription wire.ID, m wire.Message) {
	if m.Method != wire.Acknowledged {
		deliver(b.client, m.WithParams(m.Params.With(m.Params.Peek("_meta").Without(wire.MetaSubscription), "_meta")).Raw, transport.Source{Unasked: true})
		return
	}
	b.mu.Lock()
	if subscription != b.current {
		b.mu.Unlock()
		return
	}
	if b.previous != "" {
		b.writeLater(transport.Compose(wire.Cancel(b.previous)))
	}
	granted, waiting, missed := m.Params.Peek("notifications"), b.waiting, b.failures > 0
	b.previous, b.waiting, b.failures, b.granted = "", nil, 0, false
	for _, value := range granted.Members() {
		b.granted = b.granted || value.True() || value.Type() == wire.Array && string(value) != "[]"
	}
	b.mu.Unlock()
	for id, uri := range waiting {
		if slices.ContainsFunc(slices.Collect(granted.Peek("resourceSubscriptions").Elements()), func(v wire.Value) bool { return v.Text() == uri }) {
			b.answer(id, wire.Value("{}"))
		} else {
			b.refuseSubscription(id, uri, wire.Errorf(wire.CodeInvalidParams, "the server does not announce changes to this resource"))
		}
	}
	for _, list := range wire.Lists {
		if missed && granted.Peek(list+"ListChanged").True() {
			deliver(b.client, wire.Notify(wire.ListChanged(list), nil), transport.Source{Unasked: true})
		}
	}
}

func (b *toModern) refuseSubscription(id wire.ID, uri string, cause *wire.Error) {
	b.mu.Lock()
	b.uris = slices.DeleteFunc(b.uris, func(other string) bool { return other == uri })
	b.mu.Unlock()
	deliver(b.client, cause.Answer(id, ""), transport.Source{Request: id})
}

// listenEnded listens again after a while, unless the server has nothing to tell.
func (b *toModern) listenEnded(id wire.ID, cause *wire.Error) {
	b.mu.Lock()
	if id != b.current {
		b.mu.Unlock()
		return
	}
	waiting := b.waiting
	if b.current, b.previous, b.waiting = b.previous, "", nil; b.current == "" && !b.stopped && (b.granted || cause.Code == wire.CodeServerGone) {
		b.retry, b.failures = time.AfterFunc(time.Second<<min(b.failures, 5), b.listen), b.failures+1
	}
	b.mu.Unlock()
	for id, uri := range waiting {
		b.refuseSubscription(id, uri, wire.Errorf(cmp.Or(cause.Code, wire.CodeInternal), "the server ended the subscription: %s", cause.Message))
	}
}

func (b *toModern) stopListening() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopped = true; b.retry != nil {
		b.retry.Stop()
	}
}
