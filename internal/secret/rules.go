package secret

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// A rule is one of our patterns, or one of gitleaks'. Its own detector is not
// used, because that compiles every rule at once.
type rule struct {
	regexp     func() *regexp.Regexp
	group      int     // that holds the secret; 0 for the first that matched, or else the whole
	entropy    float64 // that a secret exceeds, unless 0
	near       bool    // a match lies close to its keyword
	assigned   bool    // its keywords are in a name, which a sign such as = must follow
	allowlists []func(secret, match string) bool
}

type ruleSet struct {
	list     []rule
	keywords [1 << 10][]keyword // by pair
}

func (s *ruleSet) add(r rule, words []string) {
	for _, word := range words {
		s.keywords[pair(word)] = append(s.keywords[pair(word)], keyword{word, len(s.list)})
	}
	s.list = append(s.list, r)
}

// gitleaksConfig is what applies to text that is in no file.
type gitleaksConfig struct {
	Allowlist allowlist
	Rules     []struct {
		Regex, Path string
		SecretGroup int
		Entropy     float64
		Keywords    []string
		Allowlists  []allowlist
	}
}

type allowlist struct {
	Condition, RegexTarget string
	Regexes, Stopwords     []string
}

// afterAName starts gitleaks' rules for a value that follows a vendor's name.
// They are many and slow, so each runs only around its keywords.
const (
	afterAName = `[\w.-]{0,50}?`
	endOfName  = `(?:[ \t\w.-]{0,20})[\s'"]{0,3}(?:=|`
)

var rules = sync.OnceValue(func() *ruleSet {
	var config gitleaksConfig
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &config); err != nil {
		panic("the built-in rules of gitleaks cannot be read: " + err.Error())
	}
	set := &ruleSet{}
	for _, p := range patterns {
		labelled := slices.Contains(p.keywords, "token") // findAssigned sees to a long value
		set.add(rule{regexp: p.regexp, near: labelled, assigned: labelled}, p.keywords)
	}
	everywhere := config.Allowlist.compile()
	for _, from := range config.Rules {
		if from.Path != "" {
			continue
		}
		r := rule{regexp: shape(from.Regex).regexp, group: from.SecretGroup, entropy: from.Entropy}
		r.near = strings.HasPrefix(strings.TrimPrefix(from.Regex, "(?i)"), afterAName)
		_, value, named := strings.Cut(strings.ToLower(from.Regex), endOfName)
		r.assigned = named && !slices.ContainsFunc(from.Keywords, func(word string) bool { return strings.Contains(value, word) })
		r.allowlists = append(r.allowlists, everywhere)
		for _, a := range from.Allowlists {
			if a.Condition != "AND" && a.RegexTarget != "line" { // these are about kinds of source file
				r.allowlists = append(r.allowlists, a.compile())
			}
		}
		set.add(r, from.Keywords)
	}
	return set
})

func (a allowlist) compile() func(secret, match string) bool {
	var expressions []pattern
	for _, expr := range a.Regexes {
		expressions = append(expressions, shape(expr))
	}
	return func(secret, match string) bool {
		target, lower := secret, strings.ToLower(secret)
		if a.RegexTarget == "match" {
			target = match
		}
		return slices.ContainsFunc(a.Stopwords, func(word string) bool { return strings.Contains(lower, word) }) ||
			slices.ContainsFunc(expressions, func(p pattern) bool { return p.regexp().MatchString(target) })
	}
}

// widen makes regions cover where r may match, given a keyword at an offset past all earlier ones.
func (r *rule) widen(regions []Span, text string, at int) []Span {
	const before, after = 64, 128
	if r.assigned && !signFollows(text[at:min(at+after, len(text))]) {
		return regions
	}
	region := Span{0, len(text)}
	if r.near {
		region = Span{max(at-before, 0), min(at+after, len(text))}
	}
	last := len(regions) - 1
	if last >= 0 && regions[last].End >= region.End {
		return regions
	}
	for region.End < len(text) && text[region.End] > ' ' { // a secret is never cut in two
		region.End++
	}
	if last >= 0 && regions[last].End >= region.Start {
		regions[last].End = region.End
		return regions
	}
	return append(regions, region)
}

// signFollows reports whether the name that text starts with may be given a value.
func signFollows(text string) bool {
	const longest = 48 // of a keyword, the rest of its name, and space
	at := 0
	for at < min(len(text), longest) && (inName(text[at]) || text[at] == ' ' || text[at] == '\t') {
		at++
	}
	rest := strings.TrimLeft(text[at:], " \t\r\n\f\"'\\")
	return rest != "" && strings.IndexByte("=>:|?,", rest[0]) >= 0
}

func (r *rule) find(spans []Span, text string, region Span) []Span {
	text = text[region.Start:region.End]
	for _, match := range r.regexp().FindAllStringSubmatchIndex(text, -1) {
		group := r.group
		for i := 1; group == 0 && 2*i < len(match); i++ {
			if match[2*i] < match[2*i+1] {
				group = i
			}
		}
		start, end := match[2*group], match[2*group+1]
		if start == end || r.entropy > 0 && entropy(text[start:end]) <= r.entropy {
			continue
		}
		allows := func(allows func(string, string) bool) bool { return allows(text[start:end], text[match[0]:match[1]]) }
		if !slices.ContainsFunc(r.allowlists, allows) {
			spans = append(spans, Span{region.Start + start, region.Start + end})
		}
	}
	return spans
}

// entropy is Shannon's, in bits a byte.
func entropy(text string) (bits float64) {
	var counts [256]int
	for i := range len(text) {
		counts[text[i]]++
	}
	for _, n := range counts {
		if n > 0 {
			share := float64(n) / float64(len(text))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
