package draft

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/policy"
)

const day = 24 * time.Hour

var namedWindows = map[string]time.Duration{
	"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": day, "week": 7 * day, "month": 30 * day,
}

func windowLength(window string) time.Duration {
	length, _ := policy.ParseDuration(keyword(window))
	return cmp.Or(namedWindows[keyword(window)], length)
}

// limitIn reads an item of limits or a rate_limit, whose scope depends on where it stands.
func limitIn(n *node, scope policy.Scope) Limit {
	if !n.collection() {
		count, window, _ := strings.Cut(n.text, "/")
		return Limit{Max: strings.TrimSpace(count), Window: window, Scope: string(scope)}
	}
	return Limit{
		Counter: n.at("counter").scalar(), Max: n.at("max").scalar(), Window: n.at("window").scalar(),
		Scope: cmp.Or(n.at("scope").word(), string(scope)), Per: n.at("per").scalar(), IncrementFrom: n.at("increment_from").scalar(),
	}
}

// A placedLimit is a limit that a block has.
type placedLimit struct {
	Limit
	path path
}

func (e *editor) limits(block path) (limits []placedLimit) {
	add := func(p path, n *node, scope policy.Scope) {
		if n != nil {
			limits = append(limits, placedLimit{limitIn(n, scope), p})
		}
	}
	b := e.at(block)
	for i, c := range b.at("limits").all() {
		add(block.to("limits").item(i), c.value, policy.ScopeGrant)
	}
	add(block.to("rate_limit"), b.at("rate_limit"), policy.ScopeSession)
	for i, c := range b.at("rules").all() {
		add(block.to("rules").item(i).to("rate_limit"), c.value.at("rate_limit"), policy.ScopeServer)
	}
	return limits
}

// describes reports that l is other but for its max, and for what l leaves open.
func (l Limit) describes(other Limit) bool {
	return windowLength(l.Window) == windowLength(other.Window) && l.Per == other.Per && l.IncrementFrom == other.IncrementFrom &&
		(l.Scope == "" || l.Scope == other.Scope) && (l.Counter == "" || l.Counter == other.Counter)
}

func (l Limit) node() *node {
	n := mapOf(
		member("counter", textOf(l.Counter)), member("window", typed(l.Window)), member("max", typed(l.Max)),
		member("scope", textOf(cmp.Or(l.Scope, string(policy.ScopeGrant)))),
		member("per", textOf(l.Per)), member("increment_from", textOf(l.IncrementFrom)),
	)
	n.children = slices.DeleteFunc(n.children, func(c child) bool { return c.value.text == "" && c.key != "max" && c.key != "window" })
	return n.inline(true)
}

func (e *editor) setLimit(block path, given *Limit) error {
	if given == nil {
		return blame("limit", "the change has no limit")
	}
	l := Limit{
		Counter: strings.TrimSpace(given.Counter), Max: strings.TrimSpace(given.Max), Window: keyword(given.Window),
		Scope: keyword(given.Scope), Per: strings.TrimSpace(given.Per), IncrementFrom: strings.TrimSpace(given.IncrementFrom),
	}
	if err := check(path{allToolsSection, "limits"}, listOf(l.node())); err != nil {
		return err
	}
	same := slices.DeleteFunc(e.limits(block), func(other placedLimit) bool {
		shared := e.at(other.path).collection() && (other.Scope == string(policy.ScopeServer) || other.Scope == string(policy.ScopeGlobal))
		return !l.describes(other.Limit) || shared && l.Scope == "" && l.Counter == "" // a cap on all callers changes only by name
	})
	if len(same) == 0 {
		if l.Counter == "" {
			l.Counter = e.freeCounter(block[len(block)-1], l.Window)
		}
		e.push(block.to("limits"), l.node())
		return nil
	}
	// Of several, the one in the default scope is meant.
	old := same[max(0, slices.IndexFunc(same, func(other placedLimit) bool { return other.Scope == string(policy.ScopeGrant) }))]
	if e.at(old.path).collection() {
		e.put(old.path.to("max"), typed(l.Max))
	} else if old.Max != l.Max {
		e.put(old.path, textOf(l.Max+"/"+old.Window))
	}
	return nil
}

var notInCounter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^\pL\pN_.-]+`) })

// freeCounter returns a name that no limit has, since limits with one name may share their count.
func (d *document) freeCounter(key, window string) string {
	taken := map[string]bool{}
	for _, b := range d.blocks() {
		for _, limit := range b.value.at("limits").all() {
			taken[limit.value.at("counter").scalar()] = true
		}
	}
	stem := cmp.Or(strings.Trim(notInCounter().ReplaceAllString(strings.ToLower(key), "_"), "_"), "calls") + "_"
	name := stem + "rate"
	if taken[name] {
		name = stem + window
	}
	for i := 2; taken[name]; i++ {
		name = stem + window + "_" + strconv.Itoa(i)
	}
	return name
}
