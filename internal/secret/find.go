package secret

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// A Span is a range of bytes in a text.
type Span struct{ Start, End int }

// Find returns where text holds credentials, in no order. It is more thorough
// than [Mask], and slower: it also knows gitleaks' rules, every name that
// [Hides] knows, and tokens whose end has been cut off.
func Find(text string) []Span {
	var spans []Span
	all := rules()
	regions := map[int][]Span{} // by rule: where it may match
	for at, k := range all.keywordsIn(text) {
		regions[k.pattern] = all.list[k.pattern].widen(regions[k.pattern], text, at)
	}
	for i, list := range regions {
		for _, region := range list {
			spans = all.list[i].find(spans, text, region)
		}
	}
	return all.findCut(findAssigned(spans, text), text)
}

// keywordsIn yields each keyword in text, after its offset.
func (s *ruleSet) keywordsIn(text string) iter.Seq2[int, keyword] {
	return func(yield func(int, keyword) bool) {
		for rest := text; len(rest) >= 2; rest = rest[1:] {
			for _, k := range s.keywords[pair(rest)] {
				if len(rest) >= len(k.word) && strings.EqualFold(rest[:len(k.word)], k.word) && !yield(len(text)-len(rest), k) {
					return
				}
			}
		}
	}
}

// findCut finds what is left of a token before an ellipsis, which its own rule may no longer match.
func (s *ruleSet) findCut(spans []Span, text string) []Span {
	const shortest, leastEntropy = 16, 3
	for _, ellipsis := range [...]string{"…", "..."} {
		offset := 0
		for part := range strings.SplitAfterSeq(text, ellipsis) {
			before, cut := strings.CutSuffix(part, ellipsis)
			start := len(before)
			for cut && start > 0 && (inName(before[start-1]) || before[start-1] == '+' || before[start-1] == '/') {
				start--
			}
			word := before[start:]
			for at, k := range s.keywordsIn(word) {
				if len(k.word) < 3 || at > 0 && alphanumeric(word[at-1]) {
					continue
				}
				if token := word[at:]; len(token) >= shortest && strings.ContainsAny(token, "0123456789") && entropy(token) > leastEntropy {
					spans = append(spans, Span{offset + start + at, offset + len(before)})
				}
				break
			}
			offset += len(part)
		}
	}
	return spans
}

// Hide returns text with [Masked] in place of what find finds, in text as it
// stands and with its JSON escapes undone.
func Hide(text string, find func(string) []Span) string {
	const nesting = 3 // of JSON within JSON
	spans := slices.DeleteFunc(findThroughEscapes(text, find, nesting), func(s Span) bool { return s.Start >= s.End })
	if len(spans) == 0 {
		return text
	}
	offset := 0
	for part := range strings.SplitAfterSeq(text, Masked) { // an earlier mask stays whole
		if offset += len(part); strings.HasSuffix(part, Masked) {
			spans = append(spans, Span{offset - len(Masked), offset})
		}
	}
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	var out strings.Builder
	rest := 0
	for _, s := range spans {
		if s.Start >= rest {
			out.WriteString(text[rest:s.Start])
			out.WriteString(Masked)
		}
		rest = max(rest, s.End)
	}
	return out.String() + text[rest:]
}

func findThroughEscapes(text string, find func(string) []Span, levels int) []Span {
	spans := find(text)
	if levels == 0 || !strings.Contains(text, `\`) {
		return spans
	}
	plain, shifts := unescape(text)
	if len(shifts) == 0 {
		return spans
	}
	original := func(at int) int {
		i, _ := slices.BinarySearchFunc(shifts, at+1, func(s shift, from int) int { return cmp.Compare(s.from, from) })
		if i == 0 {
			return at
		}
		return at + shifts[i-1].by
	}
	for _, s := range findThroughEscapes(plain, find, levels-1) {
		spans = append(spans, Span{original(s.Start), original(s.End)})
	}
	return spans
}

// A shift says how much further on an unescaped text's bytes were, from one offset on.
type shift struct{ from, by int }

func unescape(text string) (string, []shift) {
	var plain strings.Builder
	var shifts []shift
	for at := 0; at < len(text); {
		r, size := escapeAt(text[at:])
		if size == 0 {
			plain.WriteByte(text[at])
			at++
			continue
		}
		plain.WriteRune(r)
		at += size
		shifts = append(shifts, shift{plain.Len(), at - plain.Len()})
	}
	return plain.String(), shifts
}

// escapeAt reads the JSON escape that text starts with. The size is 0 if there is none.
func escapeAt(text string) (r rune, size int) {
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	if text[1] == 'u' && len(text) >= 6 {
		if code, err := strconv.ParseUint(text[2:6], 16, 16); err == nil {
			return rune(code), 6
		}
	}
	return 0, 0
}
