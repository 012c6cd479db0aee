package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/wire"
)

// lint warns of rules that load but are unlikely to do what their author meant.
func (l *loader) lint(p *Policy) {
	for _, b := range p.allBlocks() {
		applying := append([]*block{b}, p.everyTool...)
		if b.glob.literal() {
			applying, _ = p.match(nil, b.glob.text, nil)
		}
		if l.lintUnreachable(p, b, applying) {
			continue
		}
		for _, e := range slices.Concat(b.require, b.denyIf) {
			l.lintEntry(e, applying)
		}
		for _, a := range b.askIf {
			l.lintEntry(a.entry, applying)
		}
		l.lintSessionLimits(b, applying)
		if len(p.categories) == 0 {
			l.lintTimeout(b, applying)
		}
	}
	if !p.fallback.allow && !p.fallback.ask && len(p.exact)+len(p.globs)+len(p.categories) == 0 && len(p.everyTool) > 0 {
		l.warn(p.everyTool[0].rule.At, `this block can never match: all_tools and "*" list no tool, so default: deny stops them all; list the tools, or use default: allow`)
	}
}

func (l *loader) lintUnreachable(p *Policy, b *block, applying []*block) bool {
	stop := withAction(applying, hide)
	if b.glob.literal() {
		stop = p.hiddenBy(b.glob.text, applying)
	}
	if stop == nil {
		stop = withAction(applying, deny)
	}
	if stop != nil && (b.action == allow || len(b.require)+len(b.denyIf)+len(b.limits)+len(b.askIf) > 0) {
		l.warn(b.rule.At, "the rules of this block can never match: line %d stops every call first; remove one of the two", stop.At.Line)
	}
	return stop != nil
}

// lintBlock warns of a block that looks as if it restricted something.
func (l *loader) lintBlock(f fields, b *block) {
	for _, key := range []string{"require", "deny_if", "require_approval_if", "limits"} {
		if n := f.get(key); n != nil && n.kind == nullNode {
			l.warn(n.at, "%s has nothing under it, so it can never match; fill it in, or remove it", key)
		}
	}
	if b.rule.Message != "" && len(f.members) == 1 {
		l.warn(f.at, "the block has a message but no rule, so it allows the tool; add action: deny")
	}
}

var (
	pathArgument = regexp.MustCompile(`(?i)(path|file|filename|dir|directory|folder|cwd)s?(\[.*\])?$`)
	pathPattern  = regexp.MustCompile(`^(\^|\\A)\(*(\?:)?(\\?/|[A-Za-z]:)`)
)

func (l *loader) lintEntry(e *entry, applying []*block) {
	switch {
	case e.over == every && len(e.conditions) == 0:
		l.warn(e.rule.At, "this entry has no conditions, so it can never deny a call; add one, or remove it")
	case e.over == every && contradictory(e.conditions):
		l.warn(e.rule.At, "these conditions can never match together, so every call is denied; for a choice of values use in")
	case contradictory(e.conditions):
		l.warn(e.rule.At, "these conditions can never match together, so the entry never fires; give each its own entry")
	}
	for _, c := range e.conditions {
		if c.op == opRegex {
			pattern := c.pattern.String()
			if pathPattern.MatchString(pattern) || pathArgument.MatchString(c.path.text) && strings.Contains(pattern, "/") {
				l.warn(c.at, `a regex on a path is passed by ".." and by links; use op: within or not_within`)
			}
		}
		if e.over == some && c.op.negated() && !guaranteed(c.path, e, applying) {
			l.warn(c.at, "a call without %s slips past this entry, since %s is false for an absent argument; add a require that it exists", c.path.text, c.op)
		}
	}
}

// guaranteed reports whether the author has dealt with the absence of path.
func guaranteed(path *argPath, own *entry, applying []*block) bool {
	has := func(e *entry, test func(*condition) bool) bool {
		return slices.ContainsFunc(e.conditions, func(c *condition) bool { return c.path.text == path.text && test(c) })
	}
	required := func(e *entry) bool {
		return has(e, func(c *condition) bool { return !c.optional && (c.op != opExists || c.exists) })
	}
	absenceFires := func(e *entry) bool {
		return len(e.conditions) == 1 && has(e, func(c *condition) bool { return c.op == opExists && !c.exists })
	}
	return has(own, func(c *condition) bool { return c.op == opExists && c.exists }) ||
		slices.ContainsFunc(applying, func(b *block) bool {
			return slices.ContainsFunc(b.require, required) || slices.ContainsFunc(b.denyIf, absenceFires)
		})
}

// contradictory reports conditions of which one, or a pair on one path, no argument can meet.
func contradictory(conditions []*condition) bool {
	conditions = conditions[:min(len(conditions), 64)] // pairs are quadratic
	for _, a := range conditions {
		empty := len(a.values)+len(a.folders)+len(a.hosts) == 0
		if empty && !a.optional && (a.op == opIn || a.op == opWithin || a.op == opHostIn) {
			return true
		}
		for _, b := range conditions {
			if a != b && b.expression == nil && a.path.text == b.path.text && (!a.optional || !b.optional) && excludes(a, b) {
				return true
			}
		}
	}
	return false
}

// excludes reports whether b fails for every argument that meets a.
func excludes(a, b *condition) bool {
	switch a.op {
	case opExists:
		return !a.exists && !b.optional && (b.op != opExists || b.exists)
	case opEq, opIn:
		return len(a.values) <= 64 && !slices.ContainsFunc(a.values, func(s scalar) bool {
			holds, err := b.holds(wire.Value(s.String()), nil)
			return holds && err == nil
		})
	case opGt, opGte:
		if b.op != opLt && b.op != opLte {
			return false
		}
		order := a.values[0].number.Compare(b.values[0].number)
		return order > 0 || order == 0 && (a.op == opGt || b.op == opLt)
	default:
		return false
	}
}

func (l *loader) lintSessionLimits(b *block, applying []*block) {
	wider := func(other *block) bool {
		return slices.ContainsFunc(other.limits, func(limit *Limit) bool { return limit.Scope != ScopeSession })
	}
	if slices.ContainsFunc(applying, wider) {
		return
	}
	for _, limit := range b.limits {
		l.warn(limit.Rule.At, "this limit counts for each session, and a client can start another at will; add a ceiling under limits with scope: grant")
	}
}

func (l *loader) lintTimeout(b *block, applying []*block) {
	if b.wait > 0 && b.glob.literal() && !slices.ContainsFunc(applying, func(b *block) bool { return len(b.askIf) > 0 }) {
		l.warn(b.rule.At, "the block has an approval_timeout, but nothing asks for approval, so it allows the tool; add action: require_approval")
	}
}
