package store

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
)

// A Server is a registered upstream.
type Server struct {
	Name    string
	Target  []byte // sealed
	Shared  bool   // all callers of a command use one child
	Updated time.Time

	PerCaller bool   // each grant has a login of its own
	TokenName string // the variable or header that takes its token
}

// A PolicyVersion is one version of a stored policy.
type PolicyVersion struct {
	Name    string    `json:"name"`
	Version int64     `json:"version"`
	By      string    `json:"by"`
	Time    time.Time `json:"time"`
	Note    string    `json:"note,omitzero"`
}

// FilePrefix starts the name under which the versions of a guard's policy file are kept. Those are not in a [Registry].
const FilePrefix = "file:"

// A GrantState says whether a grant's token works.
type GrantState string

// The states of a grant. Expired is never stored.
const (
	Active  GrantState = "active"
	Paused  GrantState = "paused"
	Revoked GrantState = "revoked"
	Expired GrantState = "expired"
)

// A Grant is one caller.
type Grant struct {
	Name      string            `json:"name"`
	State     GrantState        `json:"state"`
	Servers   map[string]string `json:"servers"`         // the policy for each
	Shadow    bool              `json:"shadow,omitzero"` // its policies are logged, not enforced
	Created   time.Time         `json:"created"`
	Expires   time.Time         `json:"expires,omitzero"`
	TokenHash Hash              `json:"-"`
	Subject   string            `json:"subject,omitzero" jsonschema:"Of a caller who signs in at the identity provider: its issuer, and who they are there."`
	Issued    int64             `json:"-"` // when the token was whose claims chose the servers, in Unix seconds
}

// Access words a grant's servers as they are typed: SERVER, or SERVER=POLICY.
func (g *Grant) Access() string {
	words := slices.Sorted(maps.Keys(g.Servers))
	for i, server := range words {
		if g.Servers[server] != server {
			words[i] += "=" + g.Servers[server]
		}
	}
	return strings.Join(words, " ")
}

// StateAt is g.State, or Expired.
func (g *Grant) StateAt(now time.Time) GrantState {
	if g.State != Revoked && !g.Expires.IsZero() && !now.Before(g.Expires) {
		return Expired
	}
	return g.State
}

// A Registry is the servers, the policies in force, the grants, the webhooks and the users at one moment, by name.
type Registry struct {
	Revision int64 // rises with every change
	Servers  map[string]Server
	Policies map[string]PolicyVersion
	Grants   map[string]*Grant
	Webhooks map[string]Webhook
	Users    map[string]User
	Logins   map[LoginKey]Login
	Settings map[string]string
}

// HasSecrets reports whether anything in r is sealed.
func (r *Registry) HasSecrets() bool {
	return len(r.Servers)+len(r.Webhooks)+len(r.Logins) > 0 || r.Settings[ProviderSetting] != ""
}

// The settings of the identity provider: what the operator gave, and the keys last seen. Both are sealed.
const (
	ProviderSetting = "oidc"
	KeysSetting     = "oidc_keys"
)

const gatewaySetting = "gateway_url"

// SetGatewayURL remembers where the gateway is reached.
func (e *Edit) SetGatewayURL(url string) { e.Set(gatewaySetting, url) }

// GatewayURL is [Store.GatewayURL].
func (r *Registry) GatewayURL() string { return r.Settings[gatewaySetting] }

// GatewayURL returns where the last gateway was reached, or "".
func (s *Store) GatewayURL(ctx context.Context) (url string, err error) {
	err = s.query(ctx, func(row scanner) error { return row.Scan(&url) }, "SELECT value FROM settings WHERE name = ?", gatewaySetting)
	return url, err
}

const revisionQuery = "SELECT coalesce(max(CAST(value AS BIGINT)), 0) FROM settings WHERE name = 'revision'"

// Revision returns the registry's revision, at little cost.
func (s *Store) Revision(ctx context.Context) (int64, error) { return s.number(ctx, revisionQuery) }

// Registry returns the present registry.
func (s *Store) Registry(ctx context.Context) (r *Registry, err error) {
	err = s.read(ctx, func(snapshot querier) error {
		r, err = readRegistry(snapshot)
		return err
	})
	return r, err
}

func readRegistry(each querier) (*Registry, error) {
	r := &Registry{
		Servers: map[string]Server{}, Policies: map[string]PolicyVersion{}, Grants: map[string]*Grant{},
		Webhooks: map[string]Webhook{}, Users: map[string]User{}, Logins: map[LoginKey]Login{}, Settings: map[string]string{},
	}
	for _, table := range []struct {
		query string
		read  func(scanner) error
	}{
		{revisionQuery, func(row scanner) error { return row.Scan(&r.Revision) }},
		{"SELECT name, value FROM settings", r.readSetting},
		{"SELECT name, target, shared, updated, per_caller, token_name FROM servers", r.readServer},
		{`SELECT name, version, author, time, note FROM policies WHERE name NOT LIKE '` + FilePrefix + `%'
			AND version = (SELECT max(version) FROM policies later WHERE later.name = policies.name)`, r.readPolicy},
		{"SELECT name, token_hash, state, created, expires, shadow, subject, issued FROM grants", r.readGrant},
		{"SELECT grant_name, server, policy FROM grant_servers", r.readAccess},
		{"SELECT name, settings, updated FROM webhooks", r.readWebhook},
		{"SELECT name, token_hash, role, created FROM users", r.readUser},
		{"SELECT server, grant_name, kind, since, problem FROM logins", r.readLogin},
	} {
		if err := each(table.read, table.query); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Registry) readSetting(row scanner) error {
	var name, value string
	err := row.Scan(&name, &value)
	r.Settings[name] = value
	return err
}

func (r *Registry) readServer(row scanner) error {
	var s Server
	var shared, updated, perCaller int64
	err := row.Scan(&s.Name, &s.Target, &shared, &updated, &perCaller, &s.TokenName)
	s.Shared, s.Updated, s.PerCaller = shared != 0, fromNanos(updated), perCaller != 0
	r.Servers[s.Name] = s
	return err
}

func scanPolicy(row scanner) (v PolicyVersion, err error) {
	var nanos int64
	err = row.Scan(&v.Name, &v.Version, &v.By, &nanos, &v.Note)
	v.Time = fromNanos(nanos)
	return v, err
}

func (r *Registry) readPolicy(row scanner) error {
	v, err := scanPolicy(row)
	r.Policies[v.Name] = v
	return err
}

func (r *Registry) readGrant(row scanner) error {
	g := &Grant{Servers: map[string]string{}}
	var hash []byte
	var state string
	var created, expires, shadow int64
	err := row.Scan(&g.Name, &hash, &state, &created, &expires, &shadow, &g.Subject, &g.Issued)
	g.Shadow = shadow != 0
	copy(g.TokenHash[:], hash)
	if g.State, g.Created = GrantState(state), fromNanos(created); expires != 0 {
		g.Expires = fromNanos(expires)
	}
	r.Grants[g.Name] = g
	return err
}

func (r *Registry) readAccess(row scanner) error {
	var grant, server, policy string
	if err := row.Scan(&grant, &server, &policy); err != nil {
		return err
	}
	if r.Grants[grant] == nil {
		return errDamaged
	}
	r.Grants[grant].Servers[server] = policy
	return nil
}

// PolicyHistory returns the versions of a policy, oldest first.
func (s *Store) PolicyHistory(ctx context.Context, name string) (versions []PolicyVersion, err error) {
	err = s.read(ctx, func(snapshot querier) error {
		return snapshot(func(row scanner) error {
			v, err := scanPolicy(row)
			versions = append(versions, v)
			return err
		}, "SELECT name, version, author, time, note FROM policies WHERE name = ? ORDER BY version", name)
	})
	return versions, err
}

// PolicyText returns a version of a policy as it was saved, or nil if there is none.
func (s *Store) PolicyText(ctx context.Context, name string, version int64) (text []byte, err error) {
	err = s.read(ctx, func(snapshot querier) error {
		err := snapshot.row("SELECT text FROM policies WHERE name = ? AND version = ?", name, version).Scan(&text)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		return err
	})
	return text, err
}

// HasServer reports whether a server is registered under name.
func (s *Store) HasServer(ctx context.Context, name string) (has bool, err error) {
	err = s.read(ctx, func(snapshot querier) error {
		return snapshot.row("SELECT count(*) > 0 FROM servers WHERE name = ?", name).Scan(&has)
	})
	return has, err
}
