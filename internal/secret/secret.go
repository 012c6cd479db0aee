// Package secret recognises credentials in names and text, and masks them.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Masked stands where a secret was.
const Masked = "[masked]"

var (
	namedWithin = []string{
		"password", "passwd", "passphrase", "secret", "apikey", "privatekey", "accesskey", "signingkey",
		"encryptionkey", "accountkey", "credential", "authorization", "cookie", "cardnumber",
	}
	namedLast    = []string{"_KEY", "_PASS", "_PWD", "_PAT", "_pass", "_pwd", "-Key"} // sort_key is no secret
	namedExactly = []string{"pass", "auth", "bearer", "jwt", "otp", "pin", "cvv", "cvc", "pwd"}
)

// IsName reports whether a key, variable or header of this name holds a credential.
func IsName(name string) bool {
	plain := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
	suffixed := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	return strings.HasSuffix(plain, "token") || slices.ContainsFunc(namedLast, suffixed) || slices.Contains(namedExactly, plain) ||
		slices.ContainsFunc(namedWithin, func(word string) bool { return strings.Contains(plain, word) })
}

// IsFlag reports whether a word of a command line is a flag that a credential follows.
func IsFlag(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.ContainsAny(word, "= \n") && (IsName(word) || word == "--key" || word == "--pat")
}

// A pattern finds one shape of secret: its first group, or else the whole match.
// It is compiled when one of its keywords is first seen, which keeps start-up short.
type pattern struct {
	keywords []string
	regexp   func() *regexp.Regexp
}

func shape(expr string, keywords ...string) pattern {
	return pattern{keywords, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })}
}

const labels = `(?-i:_KEY|_PAT)|_pass|_pwd|password|passwd|passphrase|secret|token|credentials?|(?:api|access|private|secret|account)[_-]?key`

var patterns = []pattern{
	shape(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|$)`, "private key"),
	shape(`://[^\s/:@]*:([^\s/]+)@`, "://"),
	shape(`(?i)\b(?:authorization|cookie)["']?\s*[:=]\s*["']?([^\r\n"']+)`, "authorization", "cookie"),
	shape(`(?i)\bbearer\s+([\w.~+/=-]{8,})`, "bearer"),
	shape(`(?i)(?:`+labels+`)\\?["']?\s*[:=]\s*("[^"\n]*"|'[^'\n]*'|[^\s&;,]+)`, "pass", "secret", "token", "credential", "key", "_pwd", "_pat"),
	shape(`(?:^|\s)(?:-u|--user)[ =]["']?[^\s:]+:([^\s"']+)`, "-u"),
	shape(`(?i)--[\w-]*(?:`+labels+`)\s+([^\s-]\S*)`, "--"),
	shape(`(?i)[?&](?:key|sig|signature|x-amz-signature|auth)=([^\s&#]+)`, "key=", "sig", "auth="),
	shape(`\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`, "eyj"),
	shape(`\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`, "akia", "asia"),
	shape(`\b(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})`, "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
	shape(`\b(?:glpat-[\w-]{20,}|npm_[A-Za-z0-9]{30,}|hf_[A-Za-z0-9]{30,}|AIza[\w-]{35})`, "glpat-", "npm_", "hf_", "aiza"),
	shape(`\b(?:sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{10,}|whsec_[\w+/=]{16,})`, "sk-", "k_live_", "k_test_", "whsec_"),
	shape(`\b(?:xox[a-z]|xapp)-[\w-]{10,}`, "xox", "xapp-"),
	shape(`\bsluice_(?:op_)?[0-9a-f]{64}`, "sluice_"),
	shape(`hooks\.slack\.com/services/([\w/]+)`, "hooks.slack.com"),
}

// A keyword is the sign that a pattern may match.
type keyword struct {
	word    string
	pattern int
}

// keywords are indexed by their first two letters, so that one pass finds them all.
var keywords = func() (index [1 << 10][]keyword) {
	for i, p := range patterns {
		for _, word := range p.keywords {
			index[pair(word)] = append(index[pair(word)], keyword{word, i})
		}
	}
	return index
}()

// pair hashes the first two bytes of text, whatever their case.
func pair(text string) int { return int(text[0]&31)<<5 | int(text[1]&31) }

// Mask returns text with the credentials that it recognises replaced by [Masked].
func Mask(text string) string {
	var seen uint64 // a bit for each pattern
	for rest := text; len(rest) >= 2; rest = rest[1:] {
		for _, k := range keywords[pair(rest)] {
			if len(rest) >= len(k.word) && strings.EqualFold(rest[:len(k.word)], k.word) {
				seen |= 1 << k.pattern
			}
		}
	}
	for i := 0; seen>>i != 0; i++ {
		if seen>>i&1 != 0 {
			text = maskMatches(text, patterns[i].regexp())
		}
	}
	return text
}

func maskMatches(text string, re *regexp.Regexp) string {
	var out strings.Builder
	rest := 0
	for _, match := range re.FindAllStringSubmatchIndex(text, -1) {
		start, end := match[len(match)-2], match[len(match)-1]
		out.WriteString(text[rest:start])
		out.WriteString(Masked)
		rest = end
	}
	return out.String() + text[rest:]
}

// Cut ends a text that [Excerpt] shortened.
const Cut = "…[cut]"

// Excerpt returns about the first limit bytes of text, masked. A secret that
// crosses the cut is still masked.
func Excerpt(text string, limit int) string {
	const lookahead = 1024
	if len(text) <= limit {
		return Mask(text)
	}
	// What both maskings share ends before any secret that only the longer one sees whole.
	short, long := Mask(text[:limit]), Mask(text[:min(len(text), limit+lookahead)])
	end := 0
	for end < min(len(short), len(long)) && short[end] == long[end] {
		end++
	}
	for end > 0 && end < len(long) && !utf8.RuneStart(long[end]) {
		end--
	}
	return long[:end] + Cut
}
