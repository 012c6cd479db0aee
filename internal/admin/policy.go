package admin

import (
	"bytes"
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
)

// A PolicyInfo is the version of a policy that is in force, and who is held to it.
type PolicyInfo struct {
	store.PolicyVersion
	Grants []string `json:"grants"`
}

// A Document is a policy's text, and what to call it in errors.
type Document struct {
	File     string
	Text     []byte
	MaxBytes int
}

// A Saved is the outcome of storing a policy.
type Saved struct {
	store.PolicyVersion
	Changed  bool             `json:"changed"` // false if that text was in force already
	Warnings []policy.Problem `json:"-"`
}

// SetPolicy makes a document a policy's next version, if it loads.
func (a *Admin) SetPolicy(ctx context.Context, name string, d Document) (Saved, error) {
	if err := checkName("policy", name); err != nil {
		return Saved{}, err
	}
	return a.savePolicy(ctx, name, d, "policy.set", "")
}

func (a *Admin) savePolicy(ctx context.Context, name string, d Document, what, note string) (saved Saved, err error) {
	p, err := policy.Load(d.File, d.Text, d.MaxBytes)
	if err != nil {
		return saved, err
	}
	saved.Warnings = p.Warnings
	err = a.Store.Edit(a.By, func(e *store.Edit) error {
		saved.PolicyVersion = e.Policies[name]
		current, err := a.Store.PolicyText(ctx, name, saved.Version)
		if saved.Changed = !bytes.Equal(current, d.Text); saved.Changed {
			saved.PolicyVersion = e.AddPolicy(name, note, d.Text)
			e.Log(what, name, fmt.Sprintf("version %d, digest %s", saved.Version, p.Digest))
		}
		return err
	})
	return saved, err
}

// RollBack makes an earlier version's text the next version. With 0 it takes the one before the last.
func (a *Admin) RollBack(ctx context.Context, name string, version int64) (Saved, error) {
	if version == 0 {
		current, _, err := a.Policy(ctx, name, 0)
		if err != nil {
			return Saved{}, err
		}
		if version = current.Version - 1; version == 0 {
			return Saved{}, fmt.Errorf("the policy %s has only one version", name)
		}
	}
	_, text, err := a.Policy(ctx, name, version)
	if err != nil {
		return Saved{}, err
	}
	d := Document{fmt.Sprint(name, "@", version), text, policy.MaxStoredBytes}
	return a.savePolicy(ctx, name, d, "policy.rollback", fmt.Sprint("the text of version ", version))
}

// Policies returns the policies in force, by name.
func (a *Admin) Policies(ctx context.Context) ([]PolicyInfo, error) {
	r, err := a.Store.Registry(ctx)
	if err != nil {
		return nil, err
	}
	var infos []PolicyInfo
	for _, v := range sorted(r.Policies) {
		infos = append(infos, PolicyInfo{v, grantsWhere(r, func(_, policy string) bool { return policy == v.Name })})
	}
	return infos, nil
}

// History returns a policy's versions, oldest first.
func (a *Admin) History(ctx context.Context, name string) ([]store.PolicyVersion, error) {
	r, err := a.Store.Registry(ctx)
	if err == nil {
		_, err = find("policy", name, r.Policies)
	}
	if err != nil {
		return nil, err
	}
	return a.Store.PolicyHistory(ctx, name)
}

// Policy returns a version and its text. With 0 it is the one in force.
func (a *Admin) Policy(ctx context.Context, name string, version int64) (store.PolicyVersion, []byte, error) {
	versions, err := a.History(ctx, name)
	if err != nil {
		return store.PolicyVersion{}, nil, err
	}
	last := int64(len(versions))
	if version == 0 {
		version = last
	}
	if version < 1 || version > last {
		return store.PolicyVersion{}, nil, &NotFoundError{"version", fmt.Sprint(name, "@", version), fmt.Sprint("the versions are 1 to ", last)}
	}
	text, err := a.Store.PolicyText(ctx, name, version)
	return versions[version-1], text, err
}
