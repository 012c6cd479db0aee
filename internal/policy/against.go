package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/risk"
)

// CheckAgainst finds the tools and arguments that the policy names and a server
// does not have. Such a rule never fires, or always does.
func (p *Policy) CheckAgainst(tools []risk.Tool) []Problem {
	l, names := &loader{}, make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	exists := func(g glob, at Position) {
		if !slices.ContainsFunc(names, g.match) {
			l.fail(at, "the server has no tool %.80q%s", g.text, nearest(g.text, names))
		}
	}
	for _, h := range p.hide {
		exists(h.glob, h.rule.At)
	}
	for _, o := range p.overrides {
		exists(o.glob, o.at)
	}
	for _, b := range slices.Concat(slices.Collect(maps.Values(p.exact)), p.globs) {
		exists(b.glob, b.rule.At)
	}
	for _, b := range p.allBlocks() {
		var paths []string
		matched := false
		for _, tool := range tools {
			if len(b.reads()) == 0 || !b.glob.match(tool.Name) || b.category != "" && b.category != p.CategoryOf(tool.Name, risk.Assess(tool).Category) {
				continue
			}
			matched = true
			for _, parameter := range tool.Parameters() {
				paths = append(paths, strings.Replace("args."+parameter.Name, "args.[", "args[", 1))
			}
		}
		for _, read := range b.reads() {
			if matched && !declared(read.path.steps, paths) {
				l.fail(read.at, "no tool of this block declares the argument %.80s%s", read.path.text, nearest(read.path.text, paths))
			}
		}
	}
	return inFileOrder(l.errors)
}

func nearest(word string, known []string) string {
	if len(known) == 0 {
		return ""
	} else if hint := Hint(word, known); strings.HasSuffix(hint, "?") || len(hint) < 200 {
		return "; " + hint
	}
	return ""
}

type argumentRead struct {
	path *argPath
	at   Position
}

// reads returns the arguments that a block names by a path.
func (b *block) reads() (all []argumentRead) {
	entries := slices.Concat(b.require, b.denyIf)
	for _, a := range b.askIf {
		entries = append(entries, a.entry)
	}
	for _, e := range entries {
		for _, c := range e.conditions {
			all = append(all, argumentRead{c.path, c.at})
		}
	}
	for _, limit := range b.limits {
		all = append(all, argumentRead{limit.per, limit.Rule.At}, argumentRead{limit.costFrom, limit.Rule.At})
	}
	return slices.DeleteFunc(all, func(r argumentRead) bool { return r.path == nil || len(r.path.steps) == 0 })
}

// declared reports whether steps lead to one of the paths, or into one whose insides the schema leaves open.
func declared(steps []step, paths []string) bool {
	at := "args"
	for i, s := range steps {
		inside := func(path string) bool { return strings.HasPrefix(path, at+".") || strings.HasPrefix(path, at+"[") }
		if i > 0 && !slices.ContainsFunc(paths, inside) {
			return true
		}
		next := []string{at + "[*]"}
		if s.key != "" {
			next = []string{at + "." + s.key, at + `["` + s.key + `"]`}
		}
		found := slices.IndexFunc(next, func(path string) bool { return slices.Contains(paths, path) })
		if found < 0 {
			return false
		}
		at = next[found]
	}
	return true
}
