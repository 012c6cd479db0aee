package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/rewrite"
	"github.com/sluice/sluice/internal/store"
)

// A Source is a policy's text: a stored version, or the file that some guards follow.
type Source struct {
	store.PolicyVersion        // of a file, only the name
	Digest              string `json:"digest" jsonschema:"Give it as base, to change only this text."`
	Text                string `json:"text"`

	Path   string        `json:"path,omitzero"`
	Guards []store.Guard `json:"guards,omitempty"`

	saved []byte
}

func newSource(version store.PolicyVersion, saved []byte) *Source {
	return &Source{PolicyVersion: version, Digest: policy.DigestOf(saved), Text: policy.Text(saved), saved: saved}
}

// IsFile reports whether a policy's name is that of a guard's file.
func IsFile(name string) bool { return strings.HasPrefix(name, store.FilePrefix) }

// fileName stands for a path, so that no request can name a file that no guard follows.
func fileName(path string) string { return store.FilePrefix + policy.DigestOf([]byte(path)) }

// Label is what people call the policy.
func (s *Source) Label() string { return cmp.Or(s.Path, s.Name) }

// Load compiles the text.
func (s *Source) Load() (*policy.Policy, error) {
	return policy.Load(s.Label(), s.saved, policy.MaxStoredBytes)
}

// Uptake counts the running guards of a file, and those of them that enforce its present text.
func (s *Source) Uptake() (running, loaded int) {
	for _, g := range s.Guards {
		if g.Running {
			if running++; g.Digest == s.Digest {
				loaded++
			}
		}
	}
	return running, loaded
}

// Source returns a policy's present text.
func (a *Admin) Source(ctx context.Context, name string) (*Source, error) {
	if IsFile(name) {
		return a.fileSource(ctx, name)
	}
	versions, err := a.Store.PolicyHistory(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(versions) == 0 {
		r, err := a.Store.Registry(ctx)
		if err != nil {
			return nil, err
		}
		delete(r.Policies, name) // it may have come meanwhile
		_, err = find("policy", name, r.Policies)
		return nil, err
	}
	last := versions[len(versions)-1]
	text, err := a.Store.PolicyText(ctx, name, last.Version)
	return newSource(last, text), err
}

// SourceOrNew is Source, but gives an empty one for a name that is free.
func (a *Admin) SourceOrNew(ctx context.Context, name string) (*Source, error) {
	s, err := a.Source(ctx, name)
	if _, absent := errors.AsType[*NotFoundError](err); absent && !IsFile(name) {
		return &Source{PolicyVersion: store.PolicyVersion{Name: name}, Digest: NoPolicy}, checkName("policy", name)
	}
	return s, err
}

func (a *Admin) fileSource(ctx context.Context, name string) (*Source, error) {
	files, err := a.PolicyFiles(ctx)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(files, func(f PolicyFile) bool { return f.Name == name })
	if at < 0 {
		return nil, &NotFoundError{"policy", name, "no `sluice run` has followed such a file lately"}
	}
	text, err := readPolicyFile(files[at].Path)
	if err != nil {
		return nil, err
	}
	s := newSource(store.PolicyVersion{Name: name}, text)
	s.Path, s.Guards = files[at].Path, files[at].Guards
	return s, nil
}

func readPolicyFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > policy.MaxBytes {
		return nil, conflict("%s is larger than %d bytes; edit it by hand", path, policy.MaxBytes)
	}
	text, err := rewrite.Read(path)
	if err != nil {
		return nil, ConflictError{fmt.Errorf("the policy's file cannot be read from here: %w", err)}
	}
	return text, nil
}

// A PolicyFile is a policy on disk, and the `run` processes that follow it or last did.
type PolicyFile struct {
	Name   string        `json:"name" jsonschema:"It stands wherever a stored policy's name does, but in a grant."`
	Path   string        `json:"path"`
	Guards []store.Guard `json:"guards"`
}

// PolicyFiles returns them all, by path.
func (a *Admin) PolicyFiles(ctx context.Context) (files []PolicyFile, err error) {
	guards, err := a.Store.Guards(ctx)
	byPath := map[string][]store.Guard{}
	for _, g := range guards {
		byPath[g.Path] = append(byPath[g.Path], g)
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		files = append(files, PolicyFile{fileName(path), path, byPath[path]})
	}
	return files, err
}

// A Use is one grant that a policy holds on one server.
type Use struct {
	Policy        string // its name
	Server, Grant string // a stored policy that no grant has yet is for the server of its name
}

// Uses returns who is held to what.
func (a *Admin) Uses(ctx context.Context) (uses []Use, err error) { return a.uses(ctx, false) }

// uses can include revoked grants, whose calls are still in the log.
func (a *Admin) uses(ctx context.Context, revoked bool) (uses []Use, err error) {
	r, err := a.Store.Registry(ctx)
	if err != nil {
		return nil, err
	}
	for name := range r.Policies {
		if _, registered := r.Servers[name]; registered {
			uses = append(uses, Use{name, name, ""})
		}
	}
	for _, g := range r.Grants {
		for server, name := range g.Servers {
			if revoked || g.State != store.Revoked {
				uses = append(uses, Use{name, server, g.Name})
			}
		}
	}
	guards, err := a.Store.Guards(ctx)
	for _, g := range guards {
		uses = append(uses, Use{fileName(g.Path), g.Server, g.Grant})
	}
	slices.SortFunc(uses, func(a, b Use) int {
		return cmp.Or(strings.Compare(a.Policy, b.Policy), strings.Compare(a.Server, b.Server), strings.Compare(a.Grant, b.Grant))
	})
	return slices.Compact(uses), err
}

// ServersOf names the servers that a policy is for.
func ServersOf(uses []Use, policy string) (servers []string) {
	for _, u := range uses {
		if u.Policy == policy {
			servers = append(servers, u.Server)
		}
	}
	return slices.Compact(servers)
}
