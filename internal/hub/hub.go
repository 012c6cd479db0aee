// Package hub is what serve offers: each registered server behind a gate, for
// each grant that may reach it. It follows the store as operators change it.
package hub

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/identity"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/transport"
)

// Options are the limits of a Hub and of its routes.
type Options struct {
	Gate     gate.Limits
	Endpoint transport.EndpointLimits
	Connect  time.Duration // to a server at a URL

	Children, ChildrenPerGrant int
	Approvals                  gate.Approvals
	Logger                     *slog.Logger
}

// DefaultOptions returns the limits that hold unless a flag changes them.
func DefaultOptions() Options {
	o := Options{
		Gate: gate.DefaultLimits(), Endpoint: transport.DefaultEndpointLimits(), Connect: transport.DefaultConnectTimeout,
		Children: 128, ChildrenPerGrant: 32,
	}
	o.Gate.Drain = 30 * time.Second
	return o
}

// A Hub is safe for concurrent use.
type Hub struct {
	store    *store.Store
	options  Options
	children *children
	draining atomic.Bool
	closing  sync.WaitGroup // routes and backends on their way out

	refreshing sync.Mutex
	view       atomic.Pointer[view]
	trouble    atomic.Pointer[error] // of the last refresh

	mu       sync.RWMutex
	callers  map[string]*caller // the grants that have been used
	backends map[string]*backend
}

// A caller is what the routes of one grant share.
type caller struct {
	created  time.Time // tells it from a later grant of its name
	token    store.Hash
	cut      chan struct{} // closed when the token stops working
	inFlight atomic.Int64
	routes   map[string]*Route // by server
}

// Open loads the registry. It fails if the key does not open the servers' secrets.
func Open(ctx context.Context, s *store.Store, options Options) (*Hub, error) {
	h := &Hub{store: s, options: options, children: newChildren(options), callers: map[string]*caller{}, backends: map[string]*backend{}}
	h.view.Store(&view{revision: -1})
	return h, h.refresh(ctx)
}

// Why a request is not let in.
var (
	ErrUnauthorized = errors.New("this URL needs a valid grant token, as Authorization: Bearer TOKEN")
	ErrForbidden    = errors.New("this grant reaches no server of that name")
	ErrPaused       = errors.New("this grant is paused; ask your user")
	ErrUnavailable  = errors.New("the gateway cannot serve this now; its operator can see why")
)

// Enter returns the endpoint that a token opens for a server.
func (h *Hub) Enter(ctx context.Context, token, server string) (*transport.Endpoint, transport.Caller, error) {
	hash := identity.HashToken(token)
	endpoint, who, err := h.enter(hash, server)
	// An operator's next step after a change is to try it.
	if err != nil && token != "" && h.refresh(ctx) == nil {
		return h.enter(hash, server)
	}
	return endpoint, who, err
}

func (h *Hub) enter(token store.Hash, server string) (*transport.Endpoint, transport.Caller, error) {
	h.mu.RLock()
	grant, err := h.view.Load().admit(token, server, time.Now())
	if err == nil {
		if c := h.callers[grant.Name]; c != nil && c.routes[server] != nil {
			defer h.mu.RUnlock()
			return c.routes[server].Endpoint, transport.Caller{Cut: c.cut}, nil
		}
	}
	if h.mu.RUnlock(); err != nil {
		return nil, transport.Caller{}, err
	}
	if err := h.addRoute(token, server); err != nil {
		return nil, transport.Caller{}, err
	}
	return h.enter(token, server)
}

func (h *Hub) addRoute(token store.Hash, server string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	v := h.view.Load()
	grant, err := v.admit(token, server, time.Now())
	if err != nil {
		return err
	}
	c := h.callers[grant.Name]
	if c == nil {
		c = &caller{created: grant.Created, token: token, cut: make(chan struct{}), routes: map[string]*Route{}}
		h.callers[grant.Name] = c
	}
	if c.routes[server] != nil {
		return nil
	}
	b := h.backends[server]
	if b == nil {
		registered := v.servers[server]
		if b, err = newBackend(server, registered, h.options, h.children); err != nil {
			return err
		}
		b.command.Isolated, h.backends[server] = true, b
	}
	config := gate.Config{Server: server, Grant: grant.Name, Shadow: grant.Shadow, Target: b.server.target, Store: h.store, InFlight: &c.inFlight}
	config.Refresh = func() bool { return h.stillAdmits(c, b, server) }
	c.routes[server] = newRoute(config, v.policies[grant.Servers[server]].Policy, b, h.options, &h.draining)
	return nil
}

// stillAdmits puts all changes so far into effect, and reports whether the caller keeps its way to the backend.
func (h *Hub) stillAdmits(c *caller, b *backend, server string) bool {
	h.mu.RLock()
	token := c.token
	h.mu.RUnlock()
	err := h.refresh(context.Background())
	v := h.view.Load()
	_, refusal := v.admit(token, server, time.Now())
	return err == nil && refusal == nil && v.servers[server] == b.server
}

// Ready says why the hub should get no new requests, if there is a reason.
func (h *Hub) Ready() error {
	if h.draining.Load() {
		return errors.New("the gateway is stopping")
	}
	if h.trouble.Load() != nil {
		return errors.New("the gateway cannot read its store")
	}
	return nil
}

// Drain refuses new requests, waits until the open calls are answered or ctx is
// done, and then ends every session and child.
func (h *Hub) Drain(ctx context.Context) {
	h.draining.Store(true)
	awaitAnswers(ctx, func() (due bool) {
		h.mu.RLock()
		defer h.mu.RUnlock()
		for _, c := range h.callers {
			for _, r := range c.routes {
				r.Gate.StopHolding()
				due = due || r.Gate.AnswersDue()
			}
		}
		return due
	})
	h.refreshing.Lock()
	h.apply(&view{closed: true})
	h.refreshing.Unlock()
	h.closing.Wait()
}

func awaitAnswers(ctx context.Context, due func() bool) {
	// The first pause lets a request that has just been let in reach its gate.
	for time.Sleep(20 * time.Millisecond); due() && ctx.Err() == nil; {
		time.Sleep(20 * time.Millisecond)
	}
}
