package admin

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/store"
)

// A Health is how a server last behaved.
type Health string

// The states of health.
const (
	Unchecked Health = "unchecked"
	Healthy   Health = "healthy"
	Failing   Health = "failing"
)

// An Upstream is any server that Sluice knows of: a registered one, or one behind `run`.
type Upstream struct {
	Name       string        `json:"name"`
	Registered bool          `json:"registered"`
	Guards     []store.Guard `json:"guards"`
	Listed     bool          `json:"listed"` // its tools are known
	Tools      int64         `json:"tools"`
	Unaccepted int64         `json:"unaccepted_tools"`
	Health     Health        `json:"health"`
	Problem    string        `json:"problem,omitzero"`
	Checked    time.Time     `json:"checked,omitzero"`

	check store.Check
}

// Running counts its guards that run.
func (u *Upstream) Running() int {
	return len(slices.DeleteFunc(slices.Clone(u.Guards), func(g store.Guard) bool { return !g.Running }))
}

func (a *Admin) upstreams(ctx context.Context) (map[string]*Upstream, error) {
	r, errRegistry := a.Store.Registry(ctx)
	guards, errGuards := a.Store.Guards(ctx)
	pins, errPins := a.Store.PinnedServers(ctx)
	checks, errChecks := a.Store.Checks(ctx)
	if err := errors.Join(errRegistry, errGuards, errPins, errChecks); err != nil {
		return nil, err
	}
	all := map[string]*Upstream{}
	named := func(name string) *Upstream {
		if all[name] == nil {
			c := checks[name]
			all[name] = &Upstream{Name: name, Health: Unchecked, Problem: c.Problem, Checked: c.Time, check: c}
			if !c.Time.IsZero() {
				all[name].Health = map[bool]Health{true: Healthy, false: Failing}[c.Problem == ""]
			}
		}
		return all[name]
	}
	for name := range r.Servers {
		named(name).Registered = true
	}
	for _, g := range guards {
		u := named(g.Server)
		u.Guards = append(u.Guards, g)
	}
	for name, n := range pins {
		u := named(name)
		u.Listed, u.Tools, u.Unaccepted = true, n.Tools, n.Waiting
	}
	return all, nil
}

// Upstreams returns them all, by name.
func (a *Admin) Upstreams(ctx context.Context) ([]*Upstream, error) {
	all, err := a.upstreams(ctx)
	return sorted(all), err
}

// Upstream returns one.
func (a *Admin) Upstream(ctx context.Context, name string) (*Upstream, error) {
	all, err := a.upstreams(ctx)
	if err != nil {
		return nil, err
	}
	return find("server", name, all)
}
