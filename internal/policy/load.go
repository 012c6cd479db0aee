package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/risk"
)

// Load compiles a document in JSON or YAML. file names it in positions, and
// maxBytes limits its size (see [MaxBytes]). The error is a [*LoadError].
func Load(file string, data []byte, maxBytes int) (*Policy, error) {
	root, err := parseSource(file, data, maxBytes)
	if err != nil {
		return nil, err
	}
	if root.kind == nullNode {
		return nil, failAt(root.at, `the policy is empty; start it with version: "1" and default: deny`)
	}
	l := &loader{states: map[string]*Limit{}}
	p := l.document(root)
	if len(l.errors) == 0 {
		l.checkCosts(p)
	}
	if len(l.errors) > 0 {
		return nil, &LoadError{Problems: inFileOrder(l.errors)}
	}
	l.lint(p)
	p.Digest, p.Warnings = DigestOf(data), inFileOrder(l.warnings)
	return p, nil
}

// DigestOf identifies a document as it was saved, whether or not it loads.
func DigestOf(data []byte) string {
	digest := sha256.Sum256(data)
	return hex.EncodeToString(digest[:8])
}

func (l *loader) document(root *node) *Policy {
	f := l.fields(root, "the policy",
		"version", "description", "default", "hide", "hide_denied", "all_tools", "tools", "resources", "prompts",
		"sampling", "log_arguments", "resolve_links", "$schema",
		"approval_timeout", "self_approval", "categories", "risk", "on_tool_change", "mode", "mark_ttl")
	l.version(f)
	l.text(f.get("description"), "description")
	l.resolveLinks = l.boolean(f.get("resolve_links"), "resolve_links", true)

	logging := l.keyword(f.get("log_arguments"), "log_arguments", "redacted", "full", "keys", "none")
	p := &Policy{
		LogArguments: cmp.Or(ArgumentLogging(logging), LogRedacted),
		hideDenied:   l.boolean(f.get("hide_denied"), "hide_denied", false),
		wait:         l.approvalTimeout(f),
		another:      !l.boolean(f.get("self_approval"), "self_approval", true),
		exact:        map[string]*block{},
		categories:   map[risk.Category]*block{},
	}
	for _, n := range l.oneOrMany(f.get("hide"), "hide") {
		p.hide = append(p.hide, hiding{Rule{ID: "/hide", At: n.at}, l.glob(n, "the tool name")})
	}
	l.blocks(p, f)
	p.Shadow, p.MarkTTL = l.keyword(f.get("mode"), "mode", "enforce", "shadow") == "shadow", l.markTTL(f.get("mark_ttl"))
	p.readsMarks, p.countsRepeats = l.readsMarks, l.countsRepeats
	p.redaction = l.redacted

	p.fallback = fallback{rule: Rule{ID: "/default", At: root.at}, allow: true}
	if n := f.get("default"); n != nil {
		p.fallback.rule.At = n.at
		word := l.keyword(n, "default", "allow", "deny", "require_approval")
		p.fallback.allow, p.fallback.ask = word == "allow", word == "require_approval"
	} else if !l.usesRules && !f.flawed {
		l.fail(root.at, "the policy does not say what happens to tools that it does not list; add default: deny, or default: allow")
	}
	p.sampling = fallback{rule: Rule{ID: "/sampling"}, allow: true}
	if n := f.get("sampling"); n != nil {
		p.sampling.rule.At, p.sampling.allow = n.at, l.keyword(n, "sampling", "allow", "deny") == "allow"
	}
	p.resources = l.access(f.get("resources"), "resources", p.fallback, normalPattern)
	p.prompts = l.access(f.get("prompts"), "prompts", p.fallback, func(name string) string { return name })
	return p
}

func (l *loader) version(f fields) {
	n := f.get("version")
	if n == nil {
		l.warn(f.at, `the policy has no version, so it is read as version 1; add version: "1"`)
	} else if v := strings.TrimSpace(n.text); v != "1" && v != "1.0" {
		l.fail(n.at, `the version is %s, and this Sluice reads only version: "1"`, describe(n))
	}
}

func (l *loader) blocks(p *Policy, f fields) {
	if n := f.get("all_tools"); n != nil {
		p.everyTool = append(p.everyTool, l.block(n, Rule{ID: "/all_tools", At: n.at}, everyName))
	}
	for _, m := range l.members(f.get("tools"), "tools") {
		b := l.block(m.value, Rule{ID: "/tools/" + m.key.text, At: m.key.at}, l.glob(m.key, "the tool name"))
		switch {
		case m.key.text == "*":
			p.everyTool = append(p.everyTool, b)
		case b.glob.literal():
			p.exact[m.key.text] = b
		default:
			p.globs = append(p.globs, b)
		}
	}
	slices.SortFunc(p.globs, func(a, b *block) int { return cmp.Compare(a.glob.text, b.glob.text) })
	l.definitions(p, f)
	l.linkStates()
}

func (l *loader) block(n *node, rule Rule, tools glob) *block {
	f := l.fields(n, "a tool's block",
		"action", "reason", "on_deny", "require", "deny_if", "limits", "rate_limit", "rules",
		"require_approval_if", "approval_timeout", "self_approval", "validate_arguments", "max_repeats", "marks", "redact")
	b := &block{rule: rule, glob: tools, action: allow, wait: l.approvalTimeout(f), another: !l.boolean(f.get("self_approval"), "self_approval", true)}
	b.rule.Message = l.message(f)
	if n := f.get("action"); n != nil {
		b.action = action(l.keyword(n, "action", "allow", "deny", "hide", "require_approval"))
		b.actionRule = Rule{rule.ID + "/action", n.at, b.rule.Message}
	}
	if b.action == "require_approval" {
		b.action, b.askIf = allow, []asking{{entry: &entry{rule: b.actionRule, over: some}}}
	}
	if n := f.get("validate_arguments"); l.boolean(n, "validate_arguments", false) {
		b.validate = &Rule{ID: rule.ID + "/validate_arguments", At: n.at}
	}
	b.askIf = append(b.askIf, l.askings(f.get("require_approval_if"), b)...)
	b.require = l.entries(f.get("require"), b, "require", every)
	b.denyIf = l.entries(f.get("deny_if"), b, "deny_if", some)
	for i, n := range l.list(f.get("limits"), "limits") {
		b.limits = append(b.limits, l.limit(n, b, i))
	}
	if n := f.get("rate_limit"); n != nil {
		b.limits = append(b.limits, l.rateLimit(n, b, Rule{rule.ID + "/rate_limit", n.at, b.rule.Message}, ScopeSession))
	}
	l.history(f, b)
	b.redaction = l.redaction(f.get("redact"))
	l.lintBlock(f, b)
	if n := f.get("rules"); n != nil {
		l.usesRules = true
		for i, n := range l.list(n, "rules") {
			l.interceptRule(n, b, i)
		}
	}
	return b
}

func (l *loader) entries(list *node, b *block, kind string, over quantifier) []*entry {
	var entries []*entry
	for i, n := range l.list(list, kind) {
		e, _ := l.listedEntry(n, b, kind, i, over)
		entries = append(entries, e)
	}
	return entries
}

// listedEntry reads an item of a block's list of that kind, which may have more keys.
func (l *loader) listedEntry(n *node, b *block, kind string, index int, over quantifier, more ...string) (*entry, fields) {
	f := l.fields(n, "a "+kind+" entry", append([]string{"name", "conditions", "on_deny", "reason"}, more...)...)
	id := itemID(b.rule.ID+"/"+kind, l.text(f.get("name"), "name"), index)
	conditions := l.list(l.need(f, "conditions", "[{path: args.force, op: eq, value: true}]"), "conditions")
	return l.entry(conditions, Rule{id, n.at, cmp.Or(l.message(f), b.rule.Message)}, over), f
}
