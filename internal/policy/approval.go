package policy

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/quota"
)

// DefaultApprovalTimeout is how long a request waits for a person, unless the policy says otherwise.
const DefaultApprovalTimeout = 24 * time.Hour

// An asking is a rule that has a person approve calls.
type asking struct {
	*entry               // with no conditions, it asks about every call
	wait   time.Duration // its own approval_timeout, or 0
}

// ask makes an allowing decision pending if any rule asks for approval. The
// first such rule is named, and the shortest approval_timeout that applies holds.
func (p *Policy) ask(d Decision, blocks []*block, listed bool, call *Call) Decision {
	pend := func(rule *Rule, when string) {
		if d.Verdict == Allowed {
			reason := fmt.Sprintf("%s needs a person's approval%s.", shortName(call.Tool), when)
			d.Verdict, d.Rule, d.Reason = Pending, rule, cmp.Or(rule.Message, reason)
		}
	}
	var wait time.Duration
	another := p.another
	for _, b := range blocks {
		wait, another = shorter(wait, b.wait), another || b.another
		for _, a := range b.askIf {
			switch f := a.evaluate(call, "require_approval_if"); {
			case f.cause != nil:
				return cannotCheck(&a.rule, f.condition.path, f.cause)
			case f.truth != isTrue:
				continue
			case len(a.conditions) == 0:
				pend(&a.rule, "")
			default:
				pend(&a.rule, " when "+a.String())
			}
			wait = shorter(wait, a.wait)
		}
	}
	if !listed && p.fallback.ask {
		call.note(&p.fallback.rule, "default")
		pend(&p.fallback.rule, "")
	}
	if d.Verdict == Pending {
		d.ApprovalTimeout, d.NeedsAnother = cmp.Or(wait, p.wait, DefaultApprovalTimeout), another
	}
	return d
}

// shorter takes 0 for no time at all given.
func shorter(a, b time.Duration) time.Duration {
	return min(cmp.Or(a, b), cmp.Or(b, a))
}

func (l *loader) askings(list *node, b *block) (all []asking) {
	for i, n := range l.list(list, "require_approval_if") {
		e, f := l.listedEntry(n, b, "require_approval_if", i, some, "approval_timeout")
		all = append(all, asking{e, l.approvalTimeout(f)})
	}
	return all
}

// approvalTimeout returns 0 where there is none.
func (l *loader) approvalTimeout(f fields) time.Duration {
	n := f.get("approval_timeout")
	if n == nil {
		return 0
	}
	wait, ok := ParseDuration(strings.ToLower(strings.TrimSpace(n.text)))
	if !ok || wait < time.Second || wait > 365*quota.Day {
		l.fail(n.at, "approval_timeout must be a duration from 1s to 365d, such as 10m or 24h, not %s", describe(n))
	}
	return wait
}
