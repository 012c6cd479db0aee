package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/identity"
	"github.com/sluice/sluice/internal/store"
)

// An Issued is a grant with its token, which is never known again.
type Issued struct {
	*store.Grant
	Token string `json:"token"`
}

// A GrantChange is what to change of a grant. Nil leaves a part as it is.
type GrantChange struct {
	Servers map[string]string // the policy for each; replaces them all
	Expires *time.Time        // the zero time for never
	Shadow  *bool
}

// AddGrant issues a grant. A revoked one's name may be used again, and keeps its counts.
func (a *Admin) AddGrant(name string, c GrantChange) (issued Issued, err error) {
	if err := checkName("grant", name); err != nil {
		return issued, err
	}
	issued.Token = identity.NewToken()
	err = a.Store.Edit(a.By, func(e *store.Edit) error {
		if old := e.Grants[name]; old != nil && old.State != store.Revoked {
			return fmt.Errorf("the grant %s exists; change it with `sluice grant set`, or get a new token with `sluice grant rotate`", name)
		}
		issued.Grant = &store.Grant{Name: name, State: store.Active, Created: e.Now, TokenHash: identity.HashToken(issued.Token)}
		if err := c.apply(e, issued.Grant); err != nil {
			return err
		}
		e.PutGrant(issued.Grant)
		e.Log("grant.add", name, describeGrant(issued.Grant))
		return nil
	})
	return issued, err
}

func (c GrantChange) apply(e *store.Edit, g *store.Grant) error {
	for _, server := range slices.Sorted(maps.Keys(c.Servers)) {
		if _, err := find("server", server, e.Servers); err != nil {
			return err
		}
		if _, err := find("policy", c.Servers[server], e.Policies); err != nil {
			return err
		}
	}
	if c.Shadow != nil {
		g.Shadow = *c.Shadow
	}
	if c.Servers != nil {
		g.Servers = c.Servers
	}
	if c.Expires != nil {
		if g.Expires = c.Expires.UTC(); !g.Expires.IsZero() && (!g.Expires.After(e.Now) || g.Expires.After(e.Now.AddDate(100, 0, 0))) {
			return errors.New("a grant must expire in the future, within 100 years; to end one now, revoke it")
		}
	}
	return nil
}

// Access words a grant's servers as they are typed: SERVER, or SERVER=POLICY.
func Access(g *store.Grant) string {
	words := slices.Sorted(maps.Keys(g.Servers))
	for i, server := range words {
		if g.Servers[server] != server {
			words[i] += "=" + g.Servers[server]
		}
	}
	return strings.Join(words, " ")
}

func describeGrant(g *store.Grant) string {
	text := Access(g)
	if g.Shadow {
		text += ", in shadow mode"
	}
	if !g.Expires.IsZero() {
		text += ", until " + g.Expires.Format(time.RFC3339)
	}
	return text
}

// editGrant changes a grant that is not revoked. change returns the log's detail.
func (a *Admin) editGrant(name, what string, change func(*store.Edit, *store.Grant) (string, error)) (g *store.Grant, err error) {
	err = a.Store.Edit(a.By, func(e *store.Edit) error {
		if g, err = find("grant", name, e.Grants); err != nil {
			return err
		}
		if g.State == store.Revoked && what != "grant.revoke" {
			return fmt.Errorf("the grant %s is revoked, for good; issue it anew with `sluice grant add`", name)
		}
		detail, err := change(e, g)
		e.PutGrant(g)
		e.Log(what, name, detail)
		g.State = g.StateAt(e.Now)
		return err
	})
	return g, err
}

// SetGrant changes a grant in place. Its token and its counts stay.
func (a *Admin) SetGrant(name string, c GrantChange) (*store.Grant, error) {
	return a.editGrant(name, "grant.set", func(e *store.Edit, g *store.Grant) (string, error) {
		err := c.apply(e, g)
		return describeGrant(g), err
	})
}

// Rotate gives a grant a new token, and ends the old one.
func (a *Admin) Rotate(name string) (issued Issued, err error) {
	issued.Token = identity.NewToken()
	issued.Grant, err = a.editGrant(name, "grant.rotate", func(_ *store.Edit, g *store.Grant) (string, error) {
		g.TokenHash = identity.HashToken(issued.Token)
		return "", nil
	})
	return issued, err
}

var stateChanges = map[store.GrantState]string{store.Active: "grant.resume", store.Paused: "grant.pause", store.Revoked: "grant.revoke"}

// SetState pauses, resumes or revokes a grant.
func (a *Admin) SetState(name string, state store.GrantState) (*store.Grant, error) {
	return a.editGrant(name, stateChanges[state], func(e *store.Edit, g *store.Grant) (string, error) {
		if g.State = state; state == store.Revoked {
			e.WithdrawApprovals(name)
		}
		return "", nil
	})
}

// Grants returns all grants by name, each with its state at now.
func (a *Admin) Grants(ctx context.Context, now time.Time) ([]*store.Grant, error) {
	r, err := a.Store.Registry(ctx)
	if err != nil {
		return nil, err
	}
	for _, g := range r.Grants {
		g.State = g.StateAt(now)
	}
	return sorted(r.Grants), nil
}

const addressSetting = "gateway_url"

// NoteAddress remembers where the gateway listens, for the configs of later grants.
func (a *Admin) NoteAddress(url string) error {
	return a.Store.Edit(a.By, func(e *store.Edit) error {
		e.Set(addressSetting, url)
		return nil
	})
}

// Address returns what NoteAddress was last told, or "".
func (a *Admin) Address(ctx context.Context) (string, error) {
	r, err := a.Store.Registry(ctx)
	if err != nil {
		return "", err
	}
	return r.Settings[addressSetting], nil
}
