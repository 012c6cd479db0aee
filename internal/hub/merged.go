package hub

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/merge"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/transport"
)

// strayServer stands in the log for the server of a call that reached none.
const strayServer = "/mcp"

// A merged is /mcp for one caller. It uses the caller's routes, and so their gates and counts.
type merged struct {
	group    *merge.Group
	endpoint *transport.Endpoint
	children *children
}

// newMerged needs h.mu.
func (h *Hub) newMerged(c *caller, grant *store.Grant) *merged {
	o := h.options
	stray := gate.New(gate.Config{Server: strayServer, Grant: grant.Name, Store: h.store, Limits: o.Gate}, policy.AllowAll())
	m := &merged{children: h.children, group: merge.NewGroup(merge.Options{
		Limits: o.Gate.Limits, InFlight: o.Gate.InFlight, Wait: o.ListWait,
		Stray: func(options transport.SessionOptions) (transport.Session, error) {
			return stray.Open(options, transport.Unreachable(transport.ErrAborted))
		},
	})}
	m.endpoint = &transport.Endpoint{Open: m.group.Open, Draining: h.draining.Load, Message: o.Gate.Limits, Limits: o.Endpoint, SharedSessions: true}
	if h.sessions != nil {
		directory := h.sessions.directory(grant, strayServer)
		m.endpoint.Directory = func() transport.Directory {
			if h.view.Load().reachesCommand(grant.Name) {
				return nil
			}
			return directory
		}
	}
	m.group.Set(h.members(c, grant))
	h.children.watch(grant.Name, m.endpoint)
	return m
}

func (m *merged) close() {
	m.children.forget(m.endpoint)
	m.group.Close()
	m.endpoint.Close()
}

// members needs h.mu.
func (h *Hub) members(c *caller, grant *store.Grant) (members []*merge.Member) {
	v := h.view.Load()
	for server, name := range grant.Servers {
		if s, p := v.servers[server], v.policies[name]; s != nil && p.Policy != nil {
			members = append(members, &merge.Member{
				Name: server, Version: fmt.Sprintf("%s %s %v %v", s.digest, p.Digest, grant.Shadow, v.login(grant.Name, server)),
				Open: func(options transport.SessionOptions) (transport.Session, error) {
					r, err := h.routeOf(c, server)
					if err != nil {
						return nil, err
					}
					return r.open(options)
				},
			})
		}
	}
	return members
}

func (h *Hub) routeOf(c *caller, server string) (*Route, error) {
	h.mu.RLock()
	r := c.routes[server]
	if h.mu.RUnlock(); r != nil && !r.troubled.Load() {
		return r, nil
	}
	_ = h.catchUp() // as in enter
	h.mu.Lock()
	defer h.mu.Unlock()
	grant, err := h.view.Load().admit(c.token, server, time.Now())
	if err != nil {
		return nil, err
	}
	return h.route(c, grant, server)
}
