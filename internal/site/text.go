package site

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/visible"
)

// A span is a run of text that is shown in one way.
type span struct {
	Text                   string
	Evidence, Hidden, Code bool
}

// short fits a name into a heading or a cell.
func short(text string) string { return visible.Short(visible.Line(text), 80) }

// ticked cuts our own prose at its backquotes.
func ticked(text string) (all []span) {
	for i, part := range strings.Split(text, "`") {
		all = append(all, span{Text: part, Code: i%2 == 1})
	}
	return all
}

// prose is [spans] for running text, whose line ends and tabs hide nothing.
func prose(text string, evidence []string) []span {
	return spans(strings.ReplaceAll(text, "\r\n", "\n"), evidence, func(r rune) bool { return r != '\n' && r != '\t' && visible.Hidden(r) })
}

// spans cuts text at the words of the evidence, and at hidden characters, which it spells out.
func spans(text string, evidence []string, hidden func(rune) bool) (all []span) {
	plain := 0
	for at := 0; at < len(text); {
		end := len(text)
		if n := strings.IndexFunc(text[at:], func(r rune) bool { return !hidden(r) }); n >= 0 {
			end = at + n
		}
		next := span{Hidden: end > at}
		if !next.Hidden {
			end = at + wordAt(text, at, evidence)
			next.Evidence = end > at
		}
		if end == at {
			_, size := utf8.DecodeRuneInString(text[at:])
			at += size
			continue
		}
		if next.Text = visible.Line(text[at:end]); plain < at {
			all = append(all, span{Text: strings.ToValidUTF8(text[plain:at], "\ufffd")})
		}
		all, plain, at = append(all, next), end, end
	}
	if plain < len(text) {
		all = append(all, span{Text: strings.ToValidUTF8(text[plain:], "\ufffd")})
	}
	return all
}

// wordAt returns the length of the longest of words that stands whole at an offset, in any case.
func wordAt(text string, at int, words []string) (length int) {
	for _, w := range words {
		if end := at + len(w); end <= len(text) && strings.EqualFold(text[at:end], w) && parts(text, at) && parts(text, end) {
			length = max(length, len(w))
		}
	}
	return length
}

// parts reports whether a word can start or end at an offset, as in a_b, aB and ABc.
func parts(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, size := utf8.DecodeRuneInString(text[at:])
	then, _ := utf8.DecodeRuneInString(text[at+size:])
	return !unicode.IsLetter(before) || !unicode.IsLetter(after) || unicode.IsUpper(after) && (unicode.IsLower(before) || unicode.IsLower(then))
}
