package admin

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/transport"
)

// A ServerChange is what to change of a server. What is absent stays, and variables and headers are replaced by name.
type ServerChange struct {
	transport.Target
	Shared       *bool    `json:"shared,omitzero"`
	PerCaller    *bool    `json:"per_caller,omitzero"`
	TokenName    string   `json:"token_name,omitzero"`
	UnsetEnv     []string `json:"unset_env,omitempty"`
	UnsetHeaders []string `json:"unset_headers,omitempty"`
	UnsetDir     bool     `json:"unset_dir,omitzero"`
}

// Apply changes s. A credential never follows a server to another origin.
func (c ServerChange) Apply(s *ServerSettings) (warning string, err error) {
	if c.UnsetDir && c.Dir != "" {
		return "", invalid("dir", "a folder is both given and removed; choose one")
	} else if c.UnsetDir {
		s.Dir = ""
	}
	if len(c.Command) > 0 || c.URL != "" {
		if origin(c.URL) != origin(s.URL) && len(s.Headers) > 0 {
			s.Headers, warning = nil, "the server's earlier headers are dropped, since they were for another origin"
		}
		if (c.URL == "") != (s.URL == "") {
			s.TokenName = ""
		}
		if s.Command, s.URL = c.Command, c.URL; s.URL != "" {
			s.Env, s.Dir, s.Shared = nil, "", false
		}
	}
	if c.Shared != nil {
		s.Shared = *c.Shared
	}
	if c.PerCaller != nil {
		s.PerCaller = *c.PerCaller
	}
	s.Dir, s.TokenName = cmp.Or(c.Dir, s.Dir), cmp.Or(c.TokenName, s.TokenName)
	if s.Env, err = update(s.Env, c.Env, c.UnsetEnv, "=", func(a, b string) bool { return a == b }); err == nil {
		s.Headers, err = update(s.Headers, c.Headers, c.UnsetHeaders, ":", strings.EqualFold)
	}
	return warning, err
}

func origin(text string) string {
	u, err := url.Parse(text)
	if err != nil {
		return text
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}

// update replaces and removes, by name, in a list of names and values.
func update(list, set, unset []string, separator string, same func(a, b string) bool) ([]string, error) {
	index := func(entry string) int {
		name, _, _ := strings.Cut(entry, separator)
		return slices.IndexFunc(list, func(old string) bool {
			oldName, _, _ := strings.Cut(old, separator)
			return same(oldName, name)
		})
	}
	for _, name := range unset {
		at := index(name)
		if at < 0 {
			return nil, fmt.Errorf("the server has no %q to remove; see `sluice server show`", name)
		}
		list = slices.Delete(list, at, at+1)
	}
	for _, entry := range set {
		if at := index(entry); at >= 0 {
			list[at] = entry
		} else {
			list = append(list, entry)
		}
	}
	return list, nil
}
