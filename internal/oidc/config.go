// Package oidc lets callers and operators bring their sign-in from the team's identity provider.
package oidc

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/wire"
)

// A Config is an operator's document: whom to trust, and what their claims give.
type Config struct {
	Issuer       string   `yaml:"issuer"`
	Audiences    []string `yaml:"audiences"` // in place of the gateway's URL
	Scopes       []string `yaml:"scopes"`    // for clients to ask for
	SubjectClaim string   `yaml:"subject_claim"`
	NameClaim    string   `yaml:"name_claim"`
	Console      Console  `yaml:"console"`

	Callers   []CallerRule   `yaml:"callers"`
	Operators []OperatorRule `yaml:"operators"`
}

// Console is the gateway's own client at the provider.
type Console struct {
	ClientID string   `yaml:"client_id"`
	Scopes   []string `yaml:"scopes"`
}

// A CallerRule gives a policy for some servers. For each server the first rule that holds counts.
type CallerRule struct {
	When    Conditions        `yaml:"when"`
	Servers map[string]string `yaml:"servers"`
}

// An OperatorRule gives a role. The highest that holds counts.
type OperatorRule struct {
	When Conditions `yaml:"when"`
	Role store.Role `yaml:"role"`
}

// Conditions are claims and a value that each must have, or list. One that starts with * is a suffix.
type Conditions map[string]string

var goType = regexp.MustCompile(` in type \S+|\boidc\.`)

// Parse reads YAML or JSON.
func Parse(text string) (*Config, error) {
	var c Config
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the document is empty; start it with issuer: and the provider's URL")
	} else if err := yaml.Load([]byte(text), &c, yaml.WithKnownFields()); err != nil {
		return nil, errors.New(goType.ReplaceAllString(err.Error(), ""))
	}
	c.SubjectClaim, c.NameClaim = cmp.Or(c.SubjectClaim, "sub"), cmp.Or(c.NameClaim, "email")
	if c.Console.Scopes == nil {
		c.Console.Scopes = []string{"email", "profile"}
	}
	return &c, c.check()
}

func (c *Config) check() error {
	switch {
	case checkURL(c.Issuer) != nil:
		return errors.New("issuer must be the provider's HTTPS URL, exactly as its tokens have it")
	case len(c.Callers)+len(c.Operators) == 0:
		return errors.New("there is no rule under callers or operators, so nobody could sign in")
	case len(c.Operators) > 0 && c.Console.ClientID == "":
		return errors.New("operators sign in through a client of the gateway's own; name it as client_id under console")
	case slices.ContainsFunc(slices.Concat(c.Scopes, c.Console.Scopes), func(s string) bool { return s == "" || strings.ContainsAny(s, " \"\\") }):
		return errors.New("each of the scopes must be one word")
	}
	for i, r := range c.Callers {
		if err := r.When.check(); err != nil || len(r.Servers) == 0 {
			return fmt.Errorf("rule %d of callers %w", i+1, cmp.Or(err, errors.New("has no servers")))
		}
	}
	for i, r := range c.Operators {
		if err := r.When.check(); err != nil || !slices.Contains(store.Roles, r.Role) {
			return fmt.Errorf("rule %d of operators %w", i+1, cmp.Or(err, errors.New("needs the role admin, approver or viewer")))
		}
	}
	return nil
}

func (c Conditions) check() error {
	if c == nil {
		return errors.New("has no when; write when: {} if it is for all whom the provider knows")
	}
	for claim, value := range c {
		if value == "" {
			return fmt.Errorf("has no value for the claim %.80q", claim)
		}
	}
	return nil
}

func checkURL(text string) error {
	u, err := url.Parse(text)
	if err == nil && u.Hostname() != "" {
		if ip, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost") {
			return nil
		}
	}
	return fmt.Errorf("%.200q is not an HTTPS URL", text)
}

// claim finds one by its name, or else by a path with dots. An address that the provider has not verified is absent.
func claim(claims wire.Value, name string) wire.Value {
	if verified := claims.Peek("email_verified"); name == "email" && (string(verified) == "false" || verified.Text() == "false") {
		return nil
	} else if found := claims.Peek(name); found != nil {
		return found
	}
	return claims.Peek(strings.Split(name, ".")...)
}

func (c Conditions) hold(claims wire.Value) bool {
	for name, want := range c {
		found := claim(claims, name)
		var values []string
		for _, v := range append(slices.Collect(found.Elements()), found) {
			switch {
			case v.Type() == wire.String && (name == "scope" || name == "scp"):
				values = append(values, strings.Fields(v.Text())...)
			case v.Type() == wire.String:
				values = append(values, v.Text())
			case v.Type() == wire.Bool || v.Type() == wire.Number:
				values = append(values, string(v))
			}
		}
		suffix, wild := strings.CutPrefix(want, "*")
		if !slices.ContainsFunc(values, func(v string) bool { return v == want || wild && strings.HasSuffix(v, suffix) }) {
			return false
		}
	}
	return true
}

// Gives reports whether any rule gives a policy for a server.
func (c *Config) Gives(server, policy string) bool {
	return slices.ContainsFunc(c.Callers, func(r CallerRule) bool { return r.Servers[server] == policy })
}
