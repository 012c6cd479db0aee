package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/secret"
)

// A Redaction says what is masked in a call's result. It never changes; nil masks nothing.
type Redaction struct {
	Secrets  bool
	Patterns []*regexp.Regexp
}

// Find returns where text holds what r masks.
func (r *Redaction) Find(text string) (spans []secret.Span) {
	if r.Secrets {
		spans = secret.Find(text)
	}
	for _, re := range r.Patterns {
		for _, match := range re.FindAllStringIndex(text, -1) {
			spans = append(spans, secret.Span{Start: match[0], End: match[1]})
		}
	}
	return spans
}

// and returns what masks all that either does.
func (r *Redaction) and(other *Redaction) *Redaction {
	if r == nil {
		return other
	}
	if other == nil {
		return r
	}
	both := &Redaction{r.Secrets || other.Secrets, slices.Clone(r.Patterns)}
	for _, re := range other.Patterns {
		if !slices.ContainsFunc(both.Patterns, func(known *regexp.Regexp) bool { return known.String() == re.String() }) {
			both.Patterns = append(both.Patterns, re)
		}
	}
	return both
}

// Redaction returns what any block masks, which holds for a message whose call is not known.
func (p *Policy) Redaction() *Redaction { return p.redaction }

func redactionOf(blocks []*block) (r *Redaction) {
	for _, b := range blocks {
		r = r.and(b.redaction)
	}
	return r
}

func (l *loader) redaction(list *node) (r *Redaction) {
	for _, n := range l.oneOrMany(list, "redact") {
		text := l.text(n, "an item of redact")
		word := strings.ToLower(strings.TrimSpace(text))
		switch re, err := regexp.Compile(text); {
		case n.kind >= listNode:
		case word == "secrets":
			r = r.and(&Redaction{Secrets: true})
		case err != nil:
			l.fail(n.at, "%.80q in redact is neither secrets nor a regular expression in RE2 syntax: %.200v", text, err.Error())
		case re.MatchString(""):
			l.fail(n.at, "%.80q in redact matches the empty string; make it match at least one character, as with + in place of *", text)
		default:
			if word == "secret" || word == "true" {
				l.warn(n.at, "%q in redact masks only that word; to mask credentials, write secrets", text)
			}
			r = r.and(&Redaction{Patterns: []*regexp.Regexp{re}})
		}
	}
	l.redacted = l.redacted.and(r)
	return r
}
