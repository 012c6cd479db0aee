package hub

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/identity"
	"github.com/sluice/sluice/internal/oidc"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/transport"
)

// A view is the registry, opened and compiled. It never changes.
type view struct {
	revision  int64
	closed    bool
	grants    map[string]*store.Grant
	tokens    map[store.Hash]*store.Grant
	servers   map[string]*server
	policies  map[string]compiled
	logins    map[store.LoginKey]store.Login
	operators map[store.Hash]bool // their tokens

	provider *oidc.Provider // nil if there is none
	sealed   string         // what it was loaded from
	subjects map[string]*store.Grant
}

// A server is the same pointer in each view until its settings change.
type server struct {
	target transport.Target
	shared bool
	sealed []byte
	digest string // of that

	perCaller bool
	slot      transport.TokenSlot
	login     transport.Credentials // of one that is not registered
}

type compiled struct {
	*policy.Policy // nil if it does not load
	version        int64
}

// admit gives the same error for a server that the grant lacks and for one that does not exist.
func (v *view) admit(token store.Hash, server string, now time.Time) (*store.Grant, error) {
	grant := v.tokens[token]
	switch {
	case v.closed:
		return nil, ErrUnavailable
	case grant == nil || grant.StateAt(now) != store.Active && grant.StateAt(now) != store.Paused:
		return nil, ErrUnauthorized
	case grant.State == store.Paused:
		return nil, ErrPaused
	case server == "":
	case grant.Servers[server] == "":
		return nil, ErrForbidden
	case v.servers[server] == nil || v.policies[grant.Servers[server]].Policy == nil:
		return nil, ErrUnavailable
	}
	return grant, nil
}

// nextExpiry returns that of the grant which is next, or the zero time.
func (v *view) nextExpiry(now time.Time) (next time.Time) {
	for _, g := range v.grants {
		if g.Expires.After(now) && (next.IsZero() || g.Expires.Before(next)) {
			next = g.Expires
		}
	}
	return next
}

// reachesCommand reports whether a session of all the grant's servers would have a child.
func (v *view) reachesCommand(grant string) bool {
	if g := v.grants[grant]; g != nil {
		for name := range g.Servers {
			if s := v.servers[name]; s != nil && s.target.URL == "" {
				return true
			}
		}
	}
	return false
}

// login returns since when a grant has the login that it uses for a server; zero for none.
func (v *view) login(grant, server string) time.Time {
	if s := v.servers[server]; s == nil || !s.perCaller {
		grant = ""
	}
	return v.logins[store.LoginKey{Server: server, Grant: grant}].Since
}

// load returns a view whenever the registry can be read, so that a revocation
// holds even while a secret does not open. Such servers are left out.
func (h *Hub) load(ctx context.Context, old *view) (*view, error) {
	r, err := h.store.Registry(ctx)
	if err != nil {
		return nil, err
	}
	v := &view{revision: r.Revision, grants: r.Grants, tokens: map[store.Hash]*store.Grant{}, servers: map[string]*server{}, policies: map[string]compiled{}}
	v.logins, v.subjects = r.Logins, map[string]*store.Grant{}
	v.operators = map[store.Hash]bool{}
	for _, user := range r.Users {
		v.operators[user.TokenHash] = true
	}
	for _, grant := range r.Grants {
		v.tokens[grant.TokenHash], v.subjects[grant.Subject] = grant, grant
	}
	for name, current := range r.Policies {
		if v.policies[name] = old.policies[name]; old.policies[name].version == current.Version {
			continue
		}
		text, err := h.store.PolicyText(ctx, name, current.Version)
		if err != nil {
			return nil, err
		}
		p, err := policy.Load(fmt.Sprint(name, "@", current.Version), text, policy.MaxStoredBytes)
		if v.policies[name] = (compiled{p, current.Version}); err != nil {
			h.options.Logger.Error("a stored policy does not load, so its grants are refused:\n" + err.Error())
		}
	}
	return v, cmp.Or(h.openServers(v, old, r), h.openProvider(ctx, v, old, r))
}

func (h *Hub) openServers(v, old *view, r *store.Registry) (failure error) {
	var key *identity.Key
	for name, stored := range r.Servers {
		if known := old.servers[name]; known != nil && bytes.Equal(known.sealed, stored.Target) {
			v.servers[name] = known
			continue
		}
		var err error
		if key == nil {
			key, err = identity.LoadKey(h.store.Dir(), r)
		}
		s := &server{shared: stored.Shared, sealed: stored.Target, digest: fmt.Sprintf("%.12x", sha256.Sum256(stored.Target)), perCaller: stored.PerCaller, slot: transport.TokenSlot(stored.TokenName)}
		if err == nil {
			s.target, err = key.OpenTarget(stored)
		}
		if err != nil {
			key, failure, v.revision = nil, err, old.revision // so that the next poll tries again
			continue
		}
		v.servers[name] = s
	}
	return failure
}

// apply makes v the view, and brings the routes in line with it. It needs h.refreshing.
func (h *Hub) apply(v *view) {
	now := time.Now()
	if h.view.Load() == v && (h.nextExpiry.IsZero() || now.Before(h.nextExpiry)) {
		return
	}
	h.nextExpiry = v.nextExpiry(now)
	h.mu.Lock()
	defer h.mu.Unlock()
	changed := h.view.Swap(v) != v
	for name, c := range h.callers {
		grant, state := v.grants[name], store.Revoked
		if grant != nil && grant.Created.Equal(c.created) {
			state = grant.StateAt(now)
		}
		// A paused grant and one with a new token keep their sessions, and lose their open requests.
		if state != store.Active || grant.TokenHash != c.token {
			close(c.cut)
			c.cut = make(chan struct{})
		}
		if state != store.Active && state != store.Paused {
			grant = &store.Grant{}
			if delete(h.callers, name); c.all != nil {
				h.closing.Go(c.all.close)
			}
		}
		c.token = grant.TokenHash
		for server, r := range c.routes {
			r.Gate.SetShadow(grant.Shadow)
			switch p := v.policies[grant.Servers[server]].Policy; {
			case p == nil || r.backend.server != v.servers[server] || !r.login.Equal(v.login(name, server)):
				delete(c.routes, server)
				h.closing.Go(r.close)
			case p != r.policy:
				r.policy = p
				r.Gate.SetPolicy(p)
			}
		}
		if changed && c.all != nil {
			c.all.group.Set(h.members(c, grant))
		}
	}
	for name, b := range h.backends {
		if b.server != v.servers[name] {
			if delete(h.backends, name); v.servers[name] == nil {
				h.metrics.Forget(name)
			}
			h.closing.Go(b.close)
		}
	}
}
