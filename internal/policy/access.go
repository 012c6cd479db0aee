package policy

import (
	"fmt"
	"slices"
)

// An access governs resources or prompts, by name.
type access struct {
	fallback    fallback
	allow, deny []accessRule
}

type accessRule struct {
	rule Rule
	glob glob
}

// access reads a section. Without one, the policy's default decides.
func (l *loader) access(n *node, section string, top fallback, normalise func(string) string) access {
	a := access{fallback: top}
	if n == nil {
		return a
	}
	f := l.fields(n, section, "default", "allow", "deny")
	rules := func(kind string) (rules []accessRule) {
		for i, item := range l.oneOrMany(f.get(kind), kind) {
			pattern := l.checkedGlob(item, normalise(l.name(item, "the pattern")))
			rules = append(rules, accessRule{Rule{ID: itemID("/"+section+"/"+kind, "", i), At: item.at}, pattern})
		}
		return rules
	}
	a.allow, a.deny = rules("allow"), rules("deny")
	own := Rule{ID: "/" + section + "/default", At: n.at}
	if n := f.get("default"); n != nil {
		own.At = n.at
		a.fallback = fallback{rule: own, allow: l.keyword(n, "default", "allow", "deny") == "allow"}
	} else if f.get("allow") != nil {
		a.fallback = fallback{rule: own} // what else would the list be for?
	}
	return a
}

func (a *access) restricts() bool { return !a.fallback.allow || len(a.deny) > 0 }

// denial returns the deny rule that matches any spelling of a name, or nil.
func (a *access) denial(spellings []string) *Rule {
	for i := range a.deny {
		if slices.ContainsFunc(spellings, a.deny[i].glob.match) {
			return &a.deny[i].rule
		}
	}
	return nil
}

// decide judges a name by its normal spelling, which comes first, and denies it by any.
func (a *access) decide(noun string, spellings []string) Decision {
	rule := a.denial(spellings)
	if rule == nil {
		for i := range a.allow {
			if a.allow[i].glob.match(spellings[0]) {
				return Decision{Verdict: Allowed, Rule: &a.allow[i].rule}
			}
		}
		if rule = &a.fallback.rule; a.fallback.allow {
			return Decision{Verdict: Allowed, Rule: rule}
		}
	}
	return denial(rule, "The policy does not allow this "+noun+".")
}

// Prompt decides the use of a prompt.
func (p *Policy) Prompt(name string) Decision { return p.prompts.decide("prompt", []string{name}) }

// Resource decides the use of a resource, or of a template by its own text.
func (p *Policy) Resource(uri string) Decision {
	spellings, err := spellURI(uri)
	d := p.resources.decide("resource", spellings)
	if err != nil && d.Verdict == Allowed && p.resources.restricts() {
		return denial(d.Rule, fmt.Sprintf("The resource's URI cannot be checked: %v.", err))
	}
	return d
}

// ForbidsResource reports whether a deny pattern names the resource.
func (p *Policy) ForbidsResource(uri string) bool {
	spellings, _ := spellURI(uri)
	return p.resources.denial(spellings) != nil
}

// RestrictsPrompts reports whether any prompt can be denied.
func (p *Policy) RestrictsPrompts() bool { return p.prompts.restricts() }

// RestrictsResources reports whether any resource can be denied.
func (p *Policy) RestrictsResources() bool { return p.resources.restricts() }

// SamePrompts reports whether p and other surely allow the same prompts.
func (p *Policy) SamePrompts(other *Policy) bool { return p.prompts.same(&other.prompts) }

// SameResources reports whether p and other surely allow the same resources.
func (p *Policy) SameResources(other *Policy) bool { return p.resources.same(&other.resources) }

func (a *access) same(b *access) bool {
	sameGlob := func(x, y accessRule) bool { return x.glob == y.glob }
	return a.fallback.allow == b.fallback.allow &&
		slices.EqualFunc(a.allow, b.allow, sameGlob) && slices.EqualFunc(a.deny, b.deny, sameGlob)
}

// Unknown decides a request that no other part of the policy speaks of.
func (p *Policy) Unknown() Decision {
	return p.fallback.decide("The policy allows only what it lists, and this request is not among that.")
}

// Sampling decides a server's request to use the client's model.
func (p *Policy) Sampling() Decision {
	return p.sampling.decide("The policy does not let this server use the client's model.")
}

func (f *fallback) decide(reason string) Decision {
	if f.allow {
		return Decision{Verdict: Allowed, Rule: &f.rule}
	}
	return denial(&f.rule, reason)
}
