package bridge

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// A subscription is a subscriptions/listen that the bridge serves from a session's notices.
// Nothing is ever unsubscribed: other clients share the session.
type subscription struct {
	id      wire.ID
	granted wire.Value
	methods map[string]bool
	uris    map[string]bool
	asked   map[wire.ID]string // the URIs that the server has yet to answer for
	open    bool               // it is acknowledged
}

func (b *toLegacy) subscribe(m transport.Outgoing) {
	wants, offers := m.Params.Peek("notifications"), b.greeting.Peek("capabilities")
	sub := &subscription{id: m.ID, granted: wire.Value("{}"), methods: map[string]bool{}, uris: map[string]bool{}, asked: map[wire.ID]string{b.hello: ""}}
	for _, list := range wire.Lists {
		if wants.Peek(list+"ListChanged").True() && offers.Peek(list).Given() {
			sub.granted, sub.methods[wire.ListChanged(list)] = sub.granted.With(wire.Value("true"), list+"ListChanged"), true
		}
	}
	var requests []wire.Value
	for uri := range wants.Peek("resourceSubscriptions").Elements() {
		if id := wire.NewID(); offers.Peek("resources", "subscribe").True() {
			sub.asked[id], requests = uri.Text(), append(requests, wire.Ask(id, wire.Subscribe, wire.Value(nil).With(uri, "uri")))
		}
	}
	b.mu.Lock()
	b.listen = sub
	b.mu.Unlock()
	for _, request := range requests {
		b.write(request)
	}
	b.subscribed(b.hello, false) // which stood for this loop
}

// subscribed takes the answer to a request of the bridge's own, and acknowledges the subscription after the last.
func (b *toLegacy) subscribed(id wire.ID, granted bool) {
	b.mu.Lock()
	sub, last := b.listen, false
	if sub != nil {
		uri, asked := sub.asked[id]
		if delete(sub.asked, id); asked && granted {
			sub.uris[uri] = true
		}
		last = asked && len(sub.asked) == 0
	}
	if b.mu.Unlock(); !last {
		return
	}
	var uris []wire.Value
	for _, uri := range slices.Sorted(maps.Keys(sub.uris)) {
		uris = append(uris, wire.Quote(uri))
	}
	if uris != nil {
		sub.granted = sub.granted.With(wire.Join(uris), "resourceSubscriptions")
	}
	b.telling.Lock()
	defer b.telling.Unlock()
	sub.open = true
	b.tell(sub, wire.Notify(wire.Acknowledged, wire.Value(nil).With(sub.granted, "notifications")))
}

func (b *toLegacy) notify(m wire.Message) {
	b.mu.Lock()
	sub := b.listen
	b.mu.Unlock()
	b.telling.Lock()
	defer b.telling.Unlock()
	if sub != nil && sub.open && (sub.methods[m.Method] || m.Method == wire.ResourceUpdated && sub.covers(m.Params.Peek("uri").Text())) {
		b.tell(sub, m.Raw)
	}
}

// covers also takes a part of a resource for it, as MCP does.
func (sub *subscription) covers(uri string) bool {
	for subscribed := range sub.uris {
		if uri == subscribed || strings.HasPrefix(uri, strings.TrimSuffix(subscribed, "/")+"/") {
			return true
		}
	}
	return false
}

func (b *toLegacy) tell(sub *subscription, notice wire.Value) {
	deliver(b.client, notice.With(wire.Value(sub.id), "params", "_meta", wire.MetaSubscription), transport.Source{Request: sub.id})
}
