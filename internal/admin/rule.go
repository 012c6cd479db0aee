package admin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/sluice/sluice/internal/draft"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/risk"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/wire"
)

// RateLimit is the action of a [ToolRule] that is not a stance.
const RateLimit = "rate_limit"

// A ToolRule is one click's worth of policy.
type ToolRule struct {
	Tool   string `json:"tool"`
	Action string `json:"action" jsonschema:"allow, deny, hide, require_approval or rate_limit. The last also allows a tool that is denied or hidden."`
	Max    string `json:"max,omitzero" jsonschema:"Of a rate_limit, as text: 10."`
	Window string `json:"window,omitzero" jsonschema:"Of a rate_limit: minute, hour, day, or a duration."`
}

var stances = []policy.Stance{policy.Allows, policy.Asks, policy.Denies, policy.Hides} // the strictest last

// SetRule puts a rule on one tool, and leaves the rest of the text as it is.
// It fails if another rule would keep that from being the outcome.
func (a *Admin) SetRule(ctx context.Context, name string, rule ToolRule) (saved Saved, err error) {
	key, ok := scan.Key(rule.Tool)
	if !ok || key == "" {
		return saved, invalid("tool", "a policy cannot hold the name %+.80q; reach the tool through the default or its category", rule.Tool)
	}
	if rule.Action != RateLimit && !slices.Contains(stances, policy.Stance(rule.Action)) {
		return saved, invalid("action", "%.80q is not an action; use one of %v, or %s", rule.Action, stances, RateLimit)
	}
	call, err := a.callOf(ctx, name, rule.Tool)
	// A click says what is to hold whatever the text was, so after a race it starts again.
	for try := 0; err == nil || errors.Is(err, ErrStale) && try < 5; try++ {
		var now *Source
		if now, err = a.Source(ctx, name); err != nil {
			break
		}
		e := edit{file: now.Label(), text: draft.Decode(now.saved), key: key, call: call}
		if err = e.put(rule); err != nil {
			break
		}
		note := fmt.Sprintf("%.80s: %s", rule.Tool, e.standing)
		if saved, err = a.SetPolicy(ctx, name, Document{Text: []byte(e.text), Base: now.Digest, Retyped: true, Note: note}); err == nil {
			break
		}
	}
	return saved, err
}

// callOf returns a call of a tool, with its definition on one of a policy's servers.
func (a *Admin) callOf(ctx context.Context, name, tool string) (policy.Call, error) {
	uses, err := a.Uses(ctx)
	if err != nil {
		return policy.Call{}, err
	}
	tools, err := a.Tools(ctx, ServersOf(uses, name)...)
	if at := slices.IndexFunc(tools, func(t Tool) bool { return t.Tool == tool }); at >= 0 {
		return tools[at].Call(), nil
	}
	return policy.Call{Tool: tool, Definition: &policy.Definition{Category: risk.Other, Late: true}}, err
}

// An edit is a text on its way, and how one tool stands in it.
type edit struct {
	file, text, key string
	call            policy.Call
	policy          *policy.Policy
	standing        policy.Standing
}

// apply makes the changes, of which there may be none, and finds the standing.
func (e *edit) apply(changes ...draft.Change) (err error) {
	for _, c := range changes {
		if e.text, err = draft.Apply(e.file, e.text, c); err != nil {
			return err
		}
	}
	if e.policy, err = policy.Load(e.file, []byte(e.text), policy.MaxStoredBytes); err == nil {
		e.standing = e.policy.Standing(e.call)
	}
	return err
}

func (e *edit) take(stance policy.Stance) error {
	if err := e.apply(draft.Change{Op: draft.Op(stance), Key: e.key}); err != nil || e.standing.Stance == stance {
		return err
	}
	return e.overruled(e.standing.Rule, e.standing.Line)
}

func (e *edit) overruled(rule string, line int) error {
	return conflict("the rule %s on line %d of %s would still decide for %.80s; the strictest rule wins, so change that one", rule, line, e.file, e.call.Tool)
}

func looser(a, b policy.Stance) bool { return slices.Index(stances, a) < slices.Index(stances, b) }

// restrict makes a change that must not loosen anything: a new block lists its tool, and so takes it from the default.
func (e *edit) restrict(c draft.Change) error {
	before := e.standing.Stance
	if err := e.apply(c); err != nil || !looser(e.standing.Stance, before) {
		return err
	}
	return e.take(before)
}

func (e *edit) put(rule ToolRule) error {
	if rule.Action != RateLimit {
		return e.take(policy.Stance(rule.Action))
	}
	err := e.apply()
	if err == nil && (e.standing.Stance == policy.Denies || e.standing.Stance == policy.Hides) {
		err = e.take(policy.Allows)
	}
	if err != nil {
		return err
	}
	return e.restrict(draft.Change{Op: draft.SetLimit, Key: e.key, Limit: &draft.Limit{Max: rule.Max, Window: rule.Window}})
}

var escaped = regexp.MustCompile(`\\(.)`)

// ToolOf returns the tool that a block's key names, or one that its glob is likely to match.
func ToolOf(key string) string { return escaped.ReplaceAllString(key, "$1") }

// RuleFor returns a policy's text with a rule for the calls that are like a logged one: those of its tool that meet the conditions.
func (a *Admin) RuleFor(ctx context.Context, s *Source, logged *store.Call, effect policy.Stance, like []draft.Condition) (text string, err error) {
	if !slices.Contains(stances[:3], effect) {
		return "", invalid("effect", "choose what the rule does")
	}
	e := edit{file: s.Label(), text: draft.Decode(s.saved)}
	e.key, _ = scan.Key(logged.Tool)
	if e.call, err = a.callOf(ctx, s.Name, logged.Tool); err == nil {
		err = e.apply()
	}
	entry := func(kind string) draft.Change {
		return draft.Change{Op: draft.AddEntry, Key: e.key, Entry: &draft.Entry{Kind: kind, Conditions: like}}
	}
	switch stopped := looser(policy.Asks, e.standing.Stance); {
	case err != nil:
	case len(like) == 0:
		err = e.take(effect)
	case effect == policy.Denies && stopped, effect == policy.Asks && e.standing.Stance == effect:
		err = conflict("the rule %s does that already, for every call of %.80s", e.standing.Rule, logged.Tool)
	case effect == policy.Denies:
		err = e.restrict(entry("deny_if"))
	case effect == policy.Asks && !stopped:
		err = e.restrict(entry("require_approval_if"))
	default: // such calls get through, and no others
		err = cmp.Or(e.take(effect), e.apply(entry("require")))
	}
	if err == nil && effect != policy.Denies && logged.Logging != policy.LogKeys && logged.Logging != policy.LogNone && !bytes.Contains(logged.Arguments, []byte(secret.Masked)) {
		e.call.Arguments = wire.Value(logged.Arguments)
		if d := e.policy.Decide(e.call); d.Verdict == policy.Denied {
			err = e.overruled(d.Rule.ID, d.Rule.At.Line)
		}
	}
	return e.text, err
}
