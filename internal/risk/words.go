package risk

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A word is a word of a definition.
type word struct {
	meaning
	text  string // as it is spelled
	lower string
	after rune // the last punctuation before it, if any
}

type phrase []word

// maxWords bounds the work on one text. What a tool does is said early.
const maxWords = 160

// split cuts text into words at punctuation and, in an identifier, at changes of case.
// In prose an identifier stays whole, since it names some other tool or an argument.
func split(text string, identifier bool) phrase {
	words := make(phrase, 0, min(len(text)/5+1, maxWords))
	start, after, previous := -1, rune(0), rune(0)
	known := theLexicon().words
	end := func(at int) {
		if start >= 0 {
			lower := strings.ToLower(text[start:at])
			words = append(words, word{known[lower], text[start:at], lower, after})
			start, after = -1, 0
		}
	}
	for at, r := range text {
		if len(words) == maxWords {
			break
		}
		switch {
		case unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' && !identifier:
			if identifier && unicode.IsUpper(r) && (!unicode.IsUpper(previous) || startsWord(text[at:])) {
				end(at)
			}
			if start < 0 {
				start = at
			}
		case r == ' ':
			end(at)
		case r == '.' && !identifier && at+1 < len(text) && text[at+1] > ' ':
			end(at) // example.com ends no sentence
		default:
			if end(at); !endsSentence(after) {
				after = r
			}
		}
		previous = r
	}
	end(len(text))
	return words
}

// startsWord reports whether the capital that starts text is followed by a small letter: the P of HTTPPost, not the L of URLs.
func startsWord(text string) bool {
	_, size := utf8.DecodeRuneInString(text)
	next, _ := utf8.DecodeRuneInString(text[size:])
	return unicode.IsLower(next) && text[size:] != "s"
}

func endsSentence(r rune) bool { return r == '.' || r == '\n' || r == '!' || r == '?' || r == ';' }

// paired joins the words that the lexicon knows as a pair.
func (p phrase) paired() phrase {
	for i := 0; i+1 < len(p); i++ {
		if p[i].base == "" || endsSentence(p[i+1].after) {
			continue
		}
		if m, ok := theLexicon().pairs[[2]string{p[i].base, p[i+1].lower}]; ok {
			gap := " "
			if p[i+1].after != 0 {
				gap = string(p[i+1].after)
			} else if p[i+1].text != p[i+1].lower {
				gap = ""
			}
			m.ending = p[i].ending
			p[i].meaning, p[i].text = m, p[i].text+gap+p[i+1].text
			p = slices.Delete(p, i+1, i+2)
		}
	}
	return p
}

// nameWords reads an identifier. Where it finds no verb, it looks for words that were run together.
func nameWords(name string) phrase {
	words := split(name, true)
	if !slices.ContainsFunc(words, word.acts) {
		var parts phrase
		for _, w := range words {
			parts = append(parts, w.unglued()...)
		}
		words = parts
	}
	return words.paired()
}

// unglued splits deletefile, or filedelete.
func (w word) unglued() phrase {
	if w.base != "" || len(w.lower) != len(w.text) || len(w.text) > 40 {
		return phrase{w}
	}
	known := theLexicon().words
	part := func(from, to int) word {
		return word{meaning: known[w.lower[from:to]], text: w.text[from:to], lower: w.lower[from:to]}
	}
	size := len(w.text)
	for at := size - 3; at >= 3; at-- {
		first, rest := part(0, at), part(at, size)
		if first.acts() && !first.has(faint) && !isEnding(rest.lower) &&
			(rest.base != "" || first.firm() && at > 3 || slices.Contains([]string{"get", "set", "run", "add", "list"}, first.lower)) {
			if tail, ok := strings.CutPrefix(rest.lower, "and"); ok && tail != "" {
				return append(phrase{first, part(at, at+3)}, part(at+3, size).unglued()...)
			}
			return phrase{first, rest}
		}
	}
	for at := 2; at <= size-4; at++ {
		if rest := part(at, size); rest.acts() && rest.firm() && (size-at > 4 || part(0, at).base != "") {
			return phrase{part(0, at), rest}
		}
	}
	return phrase{w}
}

// isEnding reports what makes another word of a verb: readable, not read able.
func isEnding(text string) bool {
	return slices.Contains([]string{"able", "ing", "ings", "ment", "ments", "ion", "ions", "ers", "ors", "ress", "resses", "ener", "eners", "ation", "ations", "iness", "tle", "ter"}, text)
}

// acts reports a verb in the form that names use: refund, not refunds.
func (w word) acts() bool { return w.has(verb) && w.ending == bare }

// firm reports a verb that is seldom anything else.
func (w word) firm() bool { return w.has(verb) && !w.has(noun|faint) }

// with returns the first word that has one of the traits.
func (p phrase) with(some traits) (word, bool) {
	for i := range p {
		if p[i].has(some) {
			return p[i], true
		}
	}
	return word{}, false
}

func (p phrase) has(some traits) bool {
	_, found := p.with(some)
	return found
}

// says reports whether one of the words is there.
func (p phrase) says(words ...string) bool {
	for i := range p {
		if slices.Contains(words, p[i].lower) {
			return true
		}
	}
	return false
}

// object returns the words up to the first that starts another part of the sentence.
func (p phrase) object() phrase {
	for i := range p {
		if i > 0 && p[i].has(preposition) || p[i].has(negation) || p[i].after == '(' {
			return p[:i]
		}
	}
	return p
}

// sentences cuts prose at full stops and line ends.
func (p phrase) sentences() []phrase {
	var all []phrase
	start := 0
	for i := 1; i <= len(p); i++ {
		if i == len(p) || endsSentence(p[i].after) {
			all, start = append(all, p[start:i]), i
		}
	}
	return all
}
