package policy

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/quota"
)

// A Scope says whose calls share a count.
type Scope string

// The scopes, narrowest first.
const (
	ScopeSession Scope = "session"
	ScopeGrant   Scope = "grant"
	ScopeServer  Scope = "server"
	ScopeGlobal  Scope = "global"
)

// A Limit bounds a count.
type Limit struct {
	Rule    Rule
	Counter string // starts with a slash when it belongs to a block
	Scope   Scope
	Window  quota.Window
	Ceiling quota.Ceiling

	block         *block
	per           *argPath
	cost          quota.Amount // unless costFrom is set
	costFrom      *argPath
	onlyReads     bool // checks another block's count and adds nothing to it
	refundOnError bool
}

// A series is the counts of one limit: one, or one for each value of its per.
type series struct {
	counter string
	scope   Scope
	window  quota.Window
	per     bool
}

func (limit *Limit) series() series {
	return series{limit.Counter, limit.Scope, limit.Window, limit.per != nil}
}

func ownCounter(b *block) string {
	if b.glob.text == "*" {
		return "/all_tools"
	}
	return b.rule.ID
}

func (l *loader) limit(n *node, b *block, index int) *Limit {
	f := l.fields(n, "a limit", "counter", "max", "window", "reset", "scope", "per",
		"increment", "increment_from", "refund_on_error", "on_deny", "reason")
	name := ""
	if counter := f.get("counter"); counter != nil {
		name = l.name(counter, "the counter")
	}
	limit := &Limit{
		Rule:          Rule{itemID(b.rule.ID+"/limits", name, index), n.at, cmp.Or(l.message(f), b.rule.Message)},
		Counter:       cmp.Or(name, ownCounter(b)),
		Scope:         cmp.Or(Scope(l.keyword(f.get("scope"), "scope", "grant", "session", "server", "global")), ScopeGrant),
		Window:        l.window(l.need(f, "window", "minute"), f.get("reset")),
		Ceiling:       quota.Ceiling{Max: l.quantity(l.need(f, "max", "10"), "max")},
		block:         b,
		per:           l.singlePath(f.get("per"), "per"),
		refundOnError: l.boolean(f.get("refund_on_error"), "refund_on_error", false),
	}
	if name == "" && limit.per != nil {
		limit.Counter += "/" + limit.per.text // nobody asked that two paths share their counts
	}
	l.cost(limit, f)
	return limit
}

// rateLimit reads {max: 10, window: 60} or "10/minute".
func (l *loader) rateLimit(n *node, b *block, rule Rule, scope Scope) *Limit {
	limit := &Limit{Rule: rule, Counter: ownCounter(b), Scope: scope, block: b, cost: quota.Whole(1)}
	var count, window *node
	if n.kind == mapNode {
		f := l.fields(n, "rate_limit", "max", "window")
		count, window = l.need(f, "max", "10"), l.need(f, "window", "60")
	} else if before, after, found := strings.Cut(n.text, "/"); found {
		count, window = &node{kind: textNode, at: n.at, text: before}, &node{kind: textNode, at: n.at, text: after}
	} else {
		l.fail(n.at, "rate_limit must be like 10/minute or {max: 10, window: 60}, not %s", describe(n))
	}
	limit.Ceiling.Max, limit.Window = l.quantity(count, "the rate"), l.window(window, nil)
	return limit
}

func (l *loader) cost(limit *Limit, f fields) {
	limit.cost, limit.costFrom = quota.Whole(1), l.singlePath(f.get("increment_from"), "increment_from")
	if n := f.get("increment"); n != nil {
		limit.cost = l.quantity(n, "increment")
		// Intercept's documents may spell out the default of 1 beside increment_from.
		if limit.costFrom != nil && limit.cost.Compare(quota.Whole(1)) != 0 {
			l.fail(n.at, `a call has one cost; keep "increment" or "increment_from"`)
		} else if limit.cost.Sign() == 0 && len(l.errors) == 0 {
			l.fail(n.at, "with increment: 0 the limit would count nothing; use a positive number")
		}
	}
}

// quantity reads a number that takes part in sums.
func (l *loader) quantity(n *node, what string) quota.Amount {
	if n == nil {
		return quota.Amount{}
	}
	amount := l.number(n, what)
	if amount.Sign() < 0 || !amount.Summable() {
		l.fail(n.at, "%s must be 0 or more, with at most 40 digits on either side of the point, not %s", what, describe(n))
		return quota.Amount{}
	}
	return amount
}

func (l *loader) window(n, reset *node) quota.Window {
	if n == nil {
		return quota.Window{}
	}
	var w quota.Window
	word := strings.ToLower(strings.TrimSpace(n.text))
	names := make([]string, len(quota.Units))
	for i, unit := range quota.Units {
		if names[i] = unit.Name; word == unit.Name {
			w = quota.Window{Length: unit.Length, Calendar: unit.Length >= quota.Day}
		}
	}
	named := w.Length > 0
	if !named {
		var ok bool
		if w.Length, ok = ParseDuration(word); !ok {
			l.fail(n.at, "unknown window %s; %s (a number of seconds or a duration such as 10m works too)", describe(n), Hint(word, names))
		} else if w.Length < time.Millisecond || w.Length > 3660*quota.Day {
			l.fail(n.at, "the window must be from 1ms to ten years, not %s", describe(n))
		}
	}
	if reset != nil {
		w.Calendar = l.keyword(reset, "reset", "rolling", "calendar") == "calendar"
		if w.Calendar && !named && w.Length == quota.Month {
			l.fail(n.at, "for a count that resets about every 30 days, write window: month")
		}
	}
	return w
}

var (
	bareSeconds = regexp.MustCompile(`^[0-9.]+$`)
	wholeDays   = regexp.MustCompile(`^([0-9]{1,4})([dw])(.*)$`)
)

// ParseDuration reads a number of seconds, or a duration such as 90s, 1h30m, 7d or 2w.
func ParseDuration(text string) (d time.Duration, ok bool) {
	if bareSeconds.MatchString(text) {
		text += "s"
	}
	var days time.Duration
	if m := wholeDays.FindStringSubmatch(text); m != nil {
		hours, _ := time.ParseDuration(m[1] + "h") // four digits always parse
		if days, text = 24*hours, cmp.Or(m[3], "0"); m[2] == "w" {
			days *= 7
		}
	}
	d, err := time.ParseDuration(text)
	return days + d, err == nil && d >= 0 && days+d >= 0
}

// checkCosts refuses two costs for one count in one call.
func (l *loader) checkCosts(p *Policy) {
	sharing := map[series][]*Limit{}
	blocks := p.allBlocks()
	for _, b := range blocks {
		for _, limit := range b.limits {
			if !b.glob.literal() && !limit.onlyReads {
				l.checkCost(limit, sharing)
			}
		}
	}
	// An exact name meets the globs and its own block, never another exact name.
	for _, b := range blocks {
		own := map[series][]*Limit{}
		for _, limit := range b.limits {
			if b.glob.literal() && !limit.onlyReads {
				if s := limit.series(); own[s] == nil {
					own[s] = sharing[s][:len(sharing[s]):len(sharing[s])]
				}
				l.checkCost(limit, own)
			}
		}
	}
}

func (l *loader) checkCost(limit *Limit, sharing map[series][]*Limit) {
	s := limit.series()
	for _, other := range sharing[s] {
		same := limit.costText() == other.costText()
		if same && limit.block == other.block {
			return // adds nothing new to compare with
		}
		if !same && limit.block.overlaps(other.block) {
			l.fail(limit.Rule.At, "one call would cost the counter %q %s here and %s on line %d; give them the same cost, or two counters",
				limit.Counter, limit.costText(), other.costText(), other.Rule.At.Line)
			return
		}
	}
	sharing[s] = append(sharing[s], limit)
}

func (b *block) overlaps(other *block) bool {
	return (b.category == "" || other.category == "" || b.category == other.category) && b.glob.overlaps(other.glob)
}

func (limit *Limit) costText() string {
	if limit.costFrom != nil {
		return limit.costFrom.text
	}
	return limit.cost.String()
}
