package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/quota"
)

// A loader compiles nodes and collects what is wrong with them. Its methods
// take a nil node for an absent key, and return zero values after an error, so
// that one pass finds many errors.
type loader struct {
	errors, warnings []Problem

	usesRules                 bool
	resolveLinks              bool
	readsMarks, countsRepeats bool
	states                    map[string]*Limit // Intercept's counters, by the path that reads them
	stateReads                []stateRead
	redacted                  *Redaction // by any block
}

const maxProblems = 50

func (l *loader) fail(at Position, format string, args ...any) {
	if len(l.errors) < maxProblems {
		l.errors = append(l.errors, Problem{at, fmt.Sprintf(format, args...)})
	}
}

func (l *loader) warn(at Position, format string, args ...any) {
	l.warnings = append(l.warnings, Problem{at, fmt.Sprintf(format, args...)})
}

// members returns the members of a mapping, each key once. An empty value is an empty mapping.
func (l *loader) members(n *node, what string) []member {
	if n == nil || n.kind == nullNode {
		return nil
	}
	if n.kind != mapNode {
		l.fail(n.at, "%s must be a mapping of keys to values, not %s", what, describe(n))
		return nil
	}
	first := make(map[string]Position, len(n.members))
	var members []member
	for _, m := range n.members {
		switch at, twice := first[m.key.text]; {
		case m.key.kind >= listNode:
			l.fail(m.key.at, "a key must be text, not %s; put it in quotes", m.key.kind)
		case twice:
			l.fail(m.key.at, "the key %.80q is already on line %d; keep one, or merge the two", m.key.text, at.Line)
		default:
			first[m.key.text] = m.key.at
			members = append(members, m)
		}
	}
	return members
}

// fields is a mapping whose keys are all known.
type fields struct {
	at      Position
	what    string
	members []member
	flawed  bool // a key was refused, so a missing one is no news
}

func (l *loader) fields(n *node, what string, known ...string) fields {
	f := fields{at: n.at, what: what, flawed: n.kind != mapNode && n.kind != nullNode}
	for _, m := range l.members(n, what) {
		if key := m.key.text; slices.Contains(known, key) {
			f.members = append(f.members, m)
		} else {
			l.fail(m.key.at, "unknown key %.80q in %s; %s", key, what, Hint(key, known))
			f.flawed = true
		}
	}
	return f
}

func (f fields) get(key string) *node {
	for _, m := range f.members {
		if m.key.text == key {
			return m.value
		}
	}
	return nil
}

// need is get for a key that must be there; example shows a value for it.
func (l *loader) need(f fields, key, example string) *node {
	n := f.get(key)
	if n == nil && !f.flawed {
		l.fail(f.at, "%s needs %q; add for example %s: %s", f.what, key, key, example)
	}
	if n != nil && n.kind == nullNode {
		l.fail(n.at, "%q has no value; write for example %s: %s", key, key, example)
		return nil
	}
	return n
}

// message returns a rule's on_deny or reason.
func (l *loader) message(f fields) string {
	onDeny, reason := f.get("on_deny"), f.get("reason")
	if onDeny != nil && reason != nil {
		l.fail(reason.at, `"on_deny" and "reason" are the same thing; keep one`)
	}
	return strings.TrimSpace(l.text(onDeny, "on_deny") + l.text(reason, "reason"))
}

func (l *loader) list(n *node, what string) []*node {
	if n == nil || n.kind == nullNode {
		return nil
	}
	if n.kind != listNode {
		l.fail(n.at, "%s must be a list, not %s; put it in [ ], or start each item with a dash", what, describe(n))
	}
	return n.items
}

// oneOrMany reads a list, or a lone text as a list of one.
func (l *loader) oneOrMany(n *node, what string) []*node {
	if n != nil && n.kind == textNode && !strings.Contains(n.text, ",") {
		return []*node{n}
	}
	return l.list(n, what)
}

func (l *loader) text(n *node, what string) string {
	if n == nil || n.kind == nullNode {
		return ""
	}
	if n.kind >= listNode {
		l.fail(n.at, "%s must be text, not %s; put it in quotes", what, n.kind)
	}
	return n.text
}

// name reads text that must equal something in a call, where a stray character would void the rule.
func (l *loader) name(n *node, what string) string {
	text := l.text(n, what)
	invisible := func(r rune) bool { return r != ' ' && !unicode.IsPrint(r) }
	switch {
	case n.kind >= listNode:
	case text == "":
		l.fail(n.at, "%s is empty; fill it in or remove it", what)
	case text != strings.TrimSpace(text) || strings.ContainsFunc(text, invisible):
		l.fail(n.at, "%s %+.80q has an invisible character or a space at one end; remove that", what, text)
	}
	return text
}

// keyword returns the known word that n spells, in any case, or "".
func (l *loader) keyword(n *node, what string, known ...string) string {
	if n == nil {
		return ""
	}
	switch word := strings.ToLower(strings.TrimSpace(n.text)); {
	case n.kind == nullNode || n.kind >= listNode:
		l.fail(n.at, "%s must be one of %s, not %s", what, strings.Join(known, ", "), n.kind)
	case !slices.Contains(known, word):
		l.fail(n.at, "unknown %s %.80q; %s", what, n.text, Hint(word, known))
	default:
		return word
	}
	return ""
}

func (l *loader) boolean(n *node, what string, absent bool) bool {
	if n == nil {
		return absent
	}
	switch strings.ToLower(strings.TrimSpace(n.text)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	l.fail(n.at, "%s must be true or false, not %s", what, describe(n))
	return absent
}

// number reads a number, in quotes or not.
func (l *loader) number(n *node, what string) quota.Amount {
	amount, err := quota.ParseAmount(strings.TrimSpace(n.text))
	if err != nil {
		l.fail(n.at, "%s must be a number such as 1500 or 0.5, not %s", what, describe(n))
	}
	return amount
}

func describe(n *node) string {
	switch n.kind {
	case textNode:
		return fmt.Sprintf("%.80q", n.text)
	case boolNode, numberNode:
		return fmt.Sprintf("%.80s", n.text)
	default:
		return n.kind.String()
	}
}

// itemID returns the id of a list's item: its name, or else its index.
func itemID(list, name string, index int) string {
	if name == "" {
		name = strconv.Itoa(index)
	}
	return list + "/" + name
}
