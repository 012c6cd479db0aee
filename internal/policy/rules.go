package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/quota"
)

// This file translates Intercept's "rules" into the model's actions, entries and limits.

// A stateRead is a condition on a counter, which some rule's "state" defines.
type stateRead struct {
	block   *block
	rule    Rule
	path    *node
	ceiling quota.Ceiling
}

func (l *loader) interceptRule(n *node, b *block, index int) {
	f := l.fields(n, "a rule", "name", "action", "conditions", "on_deny", "reason", "rate_limit", "state", "approval_timeout")
	id := itemID(b.rule.ID+"/rules", l.text(f.get("name"), "name"), index)
	rule := Rule{id, n.at, cmp.Or(l.message(f), b.rule.Message)}
	conditions, rate, state := l.list(f.get("conditions"), "conditions"), f.get("rate_limit"), f.get("state")

	verb := "evaluate"
	if n := f.get("action"); n != nil {
		verb = l.keyword(n, "action", "evaluate", "deny", "require_approval")
	}
	switch {
	case verb == "" || f.flawed:
	case verb == "require_approval" && (rate != nil || state != nil):
		l.fail(n.at, "a rule with action: require_approval takes no rate_limit or state; write two rules")
	case verb == "require_approval":
		b.askIf = append(b.askIf, asking{l.entry(conditions, rule, some), l.approvalTimeout(f)})
	case f.get("approval_timeout") != nil:
		l.fail(f.get("approval_timeout").at, "approval_timeout is for a rule with action: require_approval; add that, or remove it")
	case verb == "deny" && (len(conditions) > 0 || rate != nil || state != nil):
		l.fail(n.at, "a rule with action: deny takes no conditions, rate_limit or state; to deny only some calls, use deny_if")
	case verb == "deny":
		if b.action == allow {
			b.action, b.actionRule = deny, rule
		}
	case rate != nil && (len(conditions) > 0 || state != nil):
		l.fail(rate.at, "a rule with rate_limit takes no conditions or state; write two rules")
	case rate != nil:
		b.limits = append(b.limits, l.rateLimit(rate, b, rule, ScopeServer))
	case len(conditions) == 0:
		l.fail(n.at, "the rule checks nothing; give it conditions, a rate_limit or action: deny")
	default:
		if state != nil {
			l.state(state, b)
		}
		onArguments := slices.DeleteFunc(slices.Clone(conditions), func(c *node) bool { return l.stateRead(c, b, rule) })
		if len(onArguments) > 0 {
			b.require = append(b.require, l.entry(onArguments, rule, every))
		}
	}
}

// statePrefix is how conditions name the counters of a block.
func statePrefix(b *block) string {
	if b.glob.text == "*" {
		return "state._global."
	}
	return "state." + b.glob.text + "."
}

// state defines a counter. The conditions that read it make limits of it.
func (l *loader) state(n *node, b *block) {
	f := l.fields(n, "state", "counter", "window", "increment", "increment_from")
	counter := l.need(f, "counter", "daily_spend")
	if counter == nil {
		return
	}
	name := l.name(counter, "the counter")
	limit := &Limit{Rule: Rule{At: n.at}, Counter: ownCounter(b) + "/" + name, Scope: ScopeServer, block: b}
	limit.Window = l.window(l.need(f, "window", "day"), nil)
	l.cost(limit, f)
	limit.refundOnError = limit.costFrom != nil
	path := statePrefix(b) + name
	if first := l.states[path]; first != nil {
		l.fail(counter.at, "the counter %q is already defined on line %d; give this one another name", name, first.Rule.At.Line)
	}
	l.states[path] = limit
}

// stateRead takes the condition if it reads a counter.
func (l *loader) stateRead(n *node, b *block, rule Rule) bool {
	path := fields{members: n.members}.get("path")
	if path == nil || !strings.HasPrefix(path.text, "state.") {
		return false
	}
	f := l.fields(n, "a condition on a counter", "path", "op", "value")
	read := stateRead{block: b, rule: rule, path: path}
	read.ceiling.Exclusive = l.keyword(l.need(f, "op", "lte"), "operator for a counter", "lte", "lt") == "lt"
	read.ceiling.Max = l.quantity(l.need(f, "value", "100"), "value")
	l.stateReads = append(l.stateReads, read)
	return true
}

// linkStates makes a limit of each condition on a counter, once all counters are known.
func (l *loader) linkStates() {
	unread := maps.Clone(l.states)
	for _, read := range l.stateReads {
		state := l.states[read.path.text]
		if state == nil {
			hint := "add state: {counter: NAME, window: day} to the rule, and read it as " + statePrefix(read.block) + "NAME"
			if len(l.states) > 0 && len(l.errors) < maxProblems {
				hint = Hint(read.path.text, slices.Sorted(maps.Keys(l.states)))
			}
			l.fail(read.path.at, "no rule's state defines %.80q; %s", read.path.text, hint)
			continue
		}
		limit := *state
		limit.Rule, limit.Ceiling, limit.block = read.rule, read.ceiling, read.block
		if state.block == read.block {
			delete(unread, read.path.text)
		} else {
			limit.onlyReads, limit.cost, limit.costFrom = true, quota.Amount{}, nil
		}
		read.block.limits = append(read.block.limits, &limit)
	}
	for path, state := range unread {
		l.warn(state.Rule.At, "no condition of this tool reads the counter, so it counts nothing; add {path: %s, op: lte, value: N}", path)
	}
}
