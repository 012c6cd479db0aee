package draft

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/visible"
)

// itemWords says what an item of a block's list does.
func itemWords(list string, n *node) string {
	var words string
	switch does, rate := unconditional(list, n), n.at("rate_limit"); {
	case list == "limits":
		words = limitWords(n, policy.ScopeGrant)
	case list == "rate_limit":
		words = limitWords(n, policy.ScopeSession)
	case rate != nil:
		words = limitWords(rate, policy.ScopeServer)
	case does == Deny:
		words = "Deny every call"
	case does == Ask:
		words = "Ask for approval of every call"
	case len(n.at("conditions").all()) == 0:
		words = "Require nothing"
	case list == "deny_if":
		words = "Deny if " + entryWords(n)
	case list == "require_approval_if" || Op(n.at("action").word()) == Ask:
		words = "Ask for approval if " + entryWords(n)
	default:
		words = "Allow only if " + entryWords(n)
	}
	return visible.Line(words)
}

var scopeWords = map[policy.Scope]string{
	policy.ScopeSession: "for each session",
	policy.ScopeGrant:   "for each grant",
	policy.ScopeServer:  "for the whole server",
	policy.ScopeGlobal:  "across all servers",
}

func limitWords(n *node, scope policy.Scope) string {
	l := limitIn(n, scope)
	words := "At most " + l.Max
	if l.IncrementFrom != "" {
		words += " of " + l.IncrementFrom
	}
	words += " " + windowWords(l.Window) + " " + scopeWords[policy.Scope(l.Scope)]
	if l.Per != "" {
		words += ", counted separately for each " + l.Per
	}
	if cost := n.at("increment").scalar(); cost != "" && cost != "1" {
		words += ", at " + cost + " a call"
	}
	return words
}

func windowWords(window string) string {
	length := windowLength(window)
	switch word := keyword(window); {
	case length == time.Second:
		return "a second"
	case length == time.Minute:
		return "a minute"
	case length == time.Hour:
		return "an hour"
	case namedWindows[word] != 0:
		return "a " + word
	case jsonNumber.MatchString(word):
		return "every " + word + " seconds"
	default:
		return "every " + word
	}
}

func entryWords(entry *node) string {
	var parts []string
	for _, c := range entry.at("conditions").all() {
		parts = append(parts, conditionWords(c.value))
	}
	words := strings.Join(parts, " and ")
	if state := entry.at("state"); state != nil {
		counted := cmp.Or(state.at("increment_from").scalar(), "calls")
		words += fmt.Sprintf(" (%s counts %s %s)", state.at("counter").scalar(), counted, windowWords(state.at("window").scalar()))
	}
	return words
}

var operatorWords = map[string]string{
	"eq": "is", "neq": "is not", "in": "is one of", "not_in": "is none of",
	"lt": "is less than", "lte": "is at most", "gt": "is greater than", "gte": "is at least",
	"regex": "matches", "contains": "contains", "within": "is within", "not_within": "is outside",
	"host_in": "has a host among", "host_not_in": "has a host other than",
}

func conditionWords(c *node) string {
	if cel := c.at("cel"); cel != nil {
		return fmt.Sprintf("%.300s", strings.Join(strings.Fields(cel.text), " "))
	}
	subject, op, value := c.at("path").scalar(), c.at("op").word(), c.at("value")
	if mark, ok := strings.CutPrefix(subject, "marks."); ok {
		return "the caller has the mark " + mark
	}
	var words string
	switch {
	case op != "exists":
		words = subject + " " + cmp.Or(operatorWords[op], op) + " " + operandWords(op, value)
	case switchWords[value.word()] == "true":
		words = subject + " is given"
	default:
		words = subject + " is left out"
	}
	if switchWords[c.at("optional").word()] == "true" {
		words += " (if given)"
	}
	return words
}

func operandWords(op string, value *node) string {
	const shown = 12
	if !value.collection() {
		// Quotes tell "5" from 5, where the operator does.
		if value.kind == textKind && (op == "eq" || op == "neq" || op == "in" || op == "not_in" || op == "contains") {
			return fmt.Sprintf(`"%.300s"`, value.text)
		}
		return fmt.Sprintf("%.300s", value.text)
	}
	var parts []string
	for _, item := range value.children[:min(len(value.children), shown)] {
		parts = append(parts, operandWords(op, item.value))
	}
	if more := len(value.children) - shown; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return cmp.Or(strings.Join(parts, ", "), "an empty list")
}
