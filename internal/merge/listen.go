package merge

import (
	"context"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// A subscription is a subscriptions/listen, which feeds from the members serve.
type subscription struct {
	*errand
	lists wire.Value // those of its notifications that are about lists

	mu       sync.Mutex // also keeps notices behind the acknowledgement
	open     bool
	granted  []wire.Value    // URIs
	followed map[string]bool // the members that have a feed for the lists
}

func (s *session) subscribe(e *errand, m wire.Message) {
	wants, all := m.Params.Peek("notifications"), s.group.roster.Load()
	sub := &subscription{errand: e, lists: wire.Value("{}"), followed: map[string]bool{}}
	for _, list := range wire.Lists {
		if wants.Peek(list + "ListChanged").True() {
			sub.lists = sub.lists.With(wire.Value("true"), list+"ListChanged")
		}
	}
	uris := map[*Member][]wire.Value{}
	for uri := range wants.Peek("resourceSubscriptions").Elements() {
		if member, own := all.splitURI(uri.Text()); member != nil {
			uris[member] = append(uris[member], wire.Quote(own))
		}
	}
	s.mu.Lock()
	s.listen = sub
	s.mu.Unlock()
	s.group.listen(s)
	feeds := s.followMembers()
	for member, own := range uris { // apart from the lists, since a policy may deny these
		feeds = append(feeds, sub.startFeed(member, wire.Value(nil).With(wire.Join(own), "resourceSubscriptions")))
	}
	ctx, cancel := context.WithTimeout(s.ctx, s.group.options.Wait)
	defer cancel()
	for _, f := range feeds {
		select {
		case <-f.tried:
		case <-ctx.Done():
		}
	}
	sub.mu.Lock()
	defer sub.mu.Unlock()
	granted := sub.lists
	if sub.open = true; sub.granted != nil {
		granted = granted.With(wire.Join(sub.granted), "resourceSubscriptions")
	}
	sub.send(wire.Notify(wire.Acknowledged, wire.Value(nil).With(granted, "notifications")))
}

// send needs sub.mu.
func (sub *subscription) send(notice wire.Value) {
	if sub.open && sub.origin.Reply.Send(transport.Delivery{Message: notice.With(wire.Value(sub.id), "params", "_meta", wire.MetaSubscription)}) != nil {
		sub.fail(transport.ErrAborted)
	}
}

func (s *session) subscription() *subscription {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listen
}

// announce tells the client that lists have changed, if it wants to know.
func (s *session) announce(lists ...string) {
	sub := s.subscription()
	for _, list := range lists {
		if notice := wire.Notify(wire.ListChanged(list), nil); sub == nil {
			_ = s.options.Unasked.Send(transport.Delivery{Message: notice}) // one that does not read has no use for more
		} else if sub.lists.Peek(list + "ListChanged").True() {
			sub.mu.Lock()
			sub.send(notice)
			sub.mu.Unlock()
		}
	}
}

// followMembers starts a feed for the lists of each member that has none.
func (s *session) followMembers() (feeds []*feed) {
	sub := s.subscription()
	if sub == nil || string(sub.lists) == "{}" {
		return nil
	}
	sub.mu.Lock()
	defer sub.mu.Unlock()
	for _, m := range s.group.roster.Load().members {
		if !sub.followed[m.prefix] {
			sub.followed[m.prefix], feeds = true, append(feeds, sub.startFeed(m, sub.lists))
		}
	}
	return feeds
}

// A feed is a subscription to one member. It is made again when it ends, for as long as the client's lasts.
type feed struct {
	sub      *subscription
	member   *Member
	tried    chan struct{} // closed at its first acknowledgement or failure
	hasTried func()
}

func (sub *subscription) startFeed(m *Member, wants wire.Value) *feed {
	f, s := &feed{sub: sub, member: m, tried: make(chan struct{})}, sub.session
	f.hasTried = sync.OnceFunc(func() { close(f.tried) })
	go func() {
		for pause := time.Second; ; pause = min(2*pause, time.Minute) {
			if current := s.group.roster.Load().byPrefix[m.prefix]; current != nil {
				if inner, failure := s.open(current.Open, f); failure == nil {
					_, failure = ask(s.ctx, inner, wire.Listen, wire.Value(nil).With(wants, "notifications").With(wire.OwnMeta(), "_meta"), f)
					if s.release(inner); failure != nil && (failure.Code == wire.CodeDenied || failure.Code == wire.CodeMethodNotFound) {
						f.hasTried()
						return
					}
				}
			}
			f.hasTried()
			select {
			case <-time.After(pause):
			case <-s.ctx.Done():
				return
			}
		}
	}()
	return f
}

func (f *feed) Send(deliveries ...transport.Delivery) error {
	sub, s := f.sub, f.sub.session
	for _, d := range deliveries {
		switch method := d.Message.Peek("method").Text(); {
		case wire.IsChangeNotice(method):
			notice := s.outward(f.member, d.Message)
			sub.mu.Lock()
			sub.send(notice)
			sub.mu.Unlock()
		case method == wire.Acknowledged:
			f.acknowledged(d.Message.Peek("params", "notifications"))
		}
	}
	return nil
}

// acknowledged announces what a feed that comes late, or again, may have missed.
func (f *feed) acknowledged(granted wire.Value) {
	defer f.hasTried()
	sub, s := f.sub, f.sub.session
	sub.mu.Lock()
	late := sub.open
	for uri := range granted.Peek("resourceSubscriptions").Elements() {
		if !late {
			sub.granted = append(sub.granted, wire.Quote(f.member.uri(uri.Text())))
		}
	}
	sub.mu.Unlock()
	for _, list := range wire.Lists {
		if late && granted.Peek(list+"ListChanged").True() {
			s.shelf.outdate(f.member, list)
			s.announce(list)
		}
	}
}
