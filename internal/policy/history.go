package policy

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/quota"
	"github.com/sluice/sluice/internal/wire"
)

// This file has the rules that look beyond one call: marks and repeats.

// DefaultMarkTTL is how long a mark lasts, unless the policy says otherwise.
const DefaultMarkTTL = time.Hour

var markName = regexp.MustCompile(`^[\w-]{1,64}$`)

func (l *loader) markName(n *node, name string) string {
	if !markName.MatchString(name) {
		l.fail(n.at, "%.80q cannot name a mark; use up to 64 letters, digits, _ and -", name)
	}
	return name
}

// markCondition completes a condition whose path is marks.NAME.
func (l *loader) markCondition(c *condition, path *node, over quantifier) {
	c.mark, c.path = l.markName(path, strings.TrimPrefix(path.text, "marks.")), &argPath{text: path.text}
	if l.readsMarks = true; over != some || c.op != opExists || !c.exists {
		l.fail(c.at, "a mark can only restrict; read it under deny_if or require_approval_if, with op: exists and value: true")
	}
}

func (l *loader) markTTL(n *node) time.Duration {
	if n == nil {
		return DefaultMarkTTL
	}
	ttl, ok := ParseDuration(strings.ToLower(strings.TrimSpace(n.text)))
	if !ok || ttl < time.Second || ttl > 3660*quota.Day {
		l.fail(n.at, "mark_ttl must be a duration from 1s to ten years, such as 30m or 1h, not %s", describe(n))
	}
	return ttl
}

func (l *loader) history(f fields, b *block) {
	for _, n := range l.oneOrMany(f.get("marks"), "marks") {
		b.marks = append(b.marks, l.markName(n, l.text(n, "a mark")))
	}
	if n := f.get("max_repeats"); n != nil {
		var err error
		if b.maxRepeats, err = strconv.Atoi(strings.TrimSpace(n.text)); err != nil || b.maxRepeats < 1 {
			l.fail(n.at, "max_repeats must be a whole number from 1 up, not %s", describe(n))
		}
		b.repeatRule, l.countsRepeats = Rule{b.rule.ID + "/max_repeats", n.at, b.rule.Message}, true
	}
}

// ReadsMarks reports whether a [Call] must come with its grant's marks.
func (p *Policy) ReadsMarks() bool { return p.readsMarks }

// CountsRepeats reports whether a [Call] must come with its Repeats.
func (p *Policy) CountsRepeats() bool { return p.countsRepeats }

// checkRepeats denies a call that follows too many identical ones.
func checkRepeats(blocks []*block, call *Call) (d Decision, denied bool) {
	for _, b := range blocks {
		if b.maxRepeats == 0 {
			continue
		}
		denied = call.Repeats >= b.maxRepeats
		if call.Trace != nil {
			seen := Seen{fmt.Sprintf("the same call has come %d times in a row, of %d", call.Repeats, b.maxRepeats), "args", call.Arguments, opRepeats, truthOf(denied)}
			call.Trace(Step{&b.repeatRule, "max_repeats", truthOf(denied), []Seen{seen}})
		}
		if denied {
			const reason = "%s has been called %d times in a row with the same arguments. Do something else, or wait a minute."
			return denial(&b.repeatRule, fmt.Sprintf(reason, shortName(call.Tool), b.maxRepeats)), true
		}
	}
	return d, false
}

func marksOf(blocks []*block) (marks []string) {
	for _, b := range blocks {
		marks = append(marks, b.marks...)
	}
	slices.Sort(marks)
	return slices.Compact(marks)
}

// A Streak counts one session's identical calls in a row. The zero value has seen none.
type Streak struct {
	tool      string
	arguments [sha256.Size]byte
	count     int
	last      time.Time
}

// Meet notes that a call has come, and returns how many identical ones have counted just before it.
func (s *Streak) Meet(tool string, arguments wire.Value, now time.Time) (repeats int) {
	if arguments == nil {
		arguments = wire.Value("{}")
	}
	if digest := arguments.Digest(); tool != s.tool || digest != s.arguments || now.Sub(s.last) >= time.Minute {
		s.tool, s.arguments, s.count = tool, digest, 0
	}
	s.last, s.count = now, s.count+1
	return s.count - 1
}

// Uncount takes back the last call, which waits for approval.
func (s *Streak) Uncount() { s.count = max(s.count-1, 0) }
