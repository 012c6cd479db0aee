// Package merge offers several servers as one. It renames and routes, and decides
// nothing: each request reaches its server through that server's own gate.
package merge

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// An Opener starts a session with a gate.
type Opener func(transport.SessionOptions) (transport.Session, error)

// A Member is one server of a Group.
type Member struct {
	Name    string
	Version string // changes when its lists may have, for a cause that the server does not know of
	Open    Opener

	prefix string
}

// DefaultWait is how long a list waits for a server. One that takes longer follows with a change notice.
const DefaultWait = 3 * time.Second

// Options are what a Group needs besides its members.
type Options struct {
	Limits   wire.Limits
	InFlight int // requests of one session that may wait for a server to start
	Wait     time.Duration
	// Stray opens a gate that leads nowhere, and logs the calls that name no server.
	Stray Opener
}

// A Group is one caller's servers. It is safe for concurrent use.
type Group struct {
	options Options
	roster  atomic.Pointer[roster]
	shelf   *shelf // of the stateless requests
	cancel  context.CancelFunc

	mu        sync.Mutex
	listeners map[*session]struct{}
}

type roster struct {
	members  []*Member // by name
	byPrefix map[string]*Member
}

// NewGroup returns one with no members. The caller must close it.
func NewGroup(options Options) *Group {
	g := &Group{options: options, listeners: map[*session]struct{}{}}
	g.roster.Store(&roster{})
	var ctx context.Context
	ctx, g.cancel = context.WithCancel(context.Background())
	g.shelf = &shelf{ctx: ctx, group: g, ask: askStateless, maxAge: time.Minute}
	g.shelf.listeners = func() []*session {
		return slices.DeleteFunc(g.listening(), func(s *session) bool { return !s.options.Stateless })
	}
	g.shelf.heard = func() bool { return len(g.shelf.listeners()) > 0 }
	return g
}

// Close ends the Group's own requests. Sessions are their openers' to close.
func (g *Group) Close() { g.cancel() }

// Set replaces the members, and tells the clients if that changes anything. It does not block.
func (g *Group) Set(members []*Member) {
	r := &roster{members, map[string]*Member{}}
	slices.SortFunc(members, func(a, b *Member) int { return strings.Compare(a.Name, b.Name) })
	if slices.EqualFunc(members, g.roster.Load().members, func(a, b *Member) bool { return a.Name == b.Name && a.Version == b.Version }) {
		return
	}
	for _, m := range members {
		m.prefix = prefixOf(m.Name)
		r.byPrefix[m.prefix] = m
	}
	g.roster.Store(r)
	for _, s := range g.listening() {
		s.followMembers()
		s.announce(wire.Lists[:]...)
	}
}

func (g *Group) listening() []*session {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Keys(g.listeners))
}

// listen has s hear of changes until it closes.
func (g *Group) listen(s *session) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.listeners[s] = struct{}{}
	context.AfterFunc(s.ctx, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.listeners, s)
	})
}
