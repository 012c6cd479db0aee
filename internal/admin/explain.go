package admin

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/internal/workbench"
)

// PolicyOf returns the policy that now holds a call's grant on its server.
func (a *Admin) PolicyOf(ctx context.Context, call *store.Call) (*Source, error) {
	uses, err := a.uses(ctx, true)
	if err != nil {
		return nil, err
	}
	var found *Source
	for _, u := range uses {
		if u.Server == call.Server && u.Grant == call.Grant && (found == nil || found.Digest != call.Policy) {
			if found, err = a.Source(ctx, u.Policy); err != nil {
				return nil, err
			}
		}
	}
	if found == nil {
		return nil, conflict("the grant %q has no stored policy for the server %q, and no guard of theirs is known", call.Grant, call.Server)
	}
	return found, nil
}

// Decider returns the version of a policy that decided a call, or else the policy as it is.
func (a *Admin) Decider(ctx context.Context, now *Source, call *store.Call) (*Source, error) {
	if now.Digest == call.Policy {
		return now, nil
	}
	versions, err := a.Store.PolicyHistory(ctx, now.Name)
	// A guard takes a moment to load a version, and a file's first is recorded only when it is replaced.
	after := slices.IndexFunc(append(versions, store.PolicyVersion{Time: call.Time}), func(v store.PolicyVersion) bool { return !v.Time.Before(call.Time) })
	for i := min(after, len(versions)-1); i >= max(after-3, 0) && err == nil; i-- {
		var text []byte
		if text, err = a.Store.PolicyText(ctx, now.Name, versions[i].Version); policy.DigestOf(text) == call.Policy {
			then := newSource(versions[i], text)
			then.Path = now.Path
			return then, nil
		}
	}
	return now, err
}

// Try explains how a text for a policy would judge a call, as its caller's first.
func (a *Admin) Try(ctx context.Context, name, text, tool string, arguments wire.Value) (*workbench.Explanation, error) {
	p, err := policy.Load(name, []byte(text), policy.MaxBytes)
	if err != nil {
		return nil, err
	}
	if arguments.Given() && arguments.Type() != wire.Object {
		return nil, invalid("arguments", `the arguments must be an object, such as {"path": "/srv/app"}`)
	}
	call, err := a.callOf(ctx, name, tool)
	if call.Server == "" {
		call.Definition = nil
	}
	r := workbench.Request{Caller: store.Caller{Server: call.Server}, Method: wire.CallTool, Subject: tool, Arguments: arguments, Time: time.Now(), Definition: call.Definition}
	return workbench.Explain(p, r), err
}
