package secret

import (
	"slices"
	"strings"
)

// cursors are the tokens that an agent must hand back to go on.
var cursors = []string{"pagetoken", "nexttoken", "continuationtoken", "paginationtoken", "progresstoken"}

// Hides reports whether a value of this name is kept from an agent: it is a credential, and no cursor.
func Hides(name string) bool {
	if !IsName(name) {
		return false
	}
	plain := strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(name))
	return !slices.ContainsFunc(cursors, func(cursor string) bool { return strings.HasSuffix(plain, cursor) })
}

func alphanumeric(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

func inName(c byte) bool { return alphanumeric(c) || c == '_' || c == '-' || c == '.' }

// findAssigned finds the values in such text as password = 'a b' and "pin": 1234.
func findAssigned(spans []Span, text string) []Span {
	for at := 0; ; {
		i := strings.IndexAny(text[at:], ":=")
		if i < 0 {
			return spans
		}
		before, after := text[at:at+i], strings.TrimLeft(text[at+i:], ":=>")
		sign := text[at+i : len(text)-len(after)]
		if at += i + len(sign); sign == "::" || strings.HasPrefix(sign, "==") || !Hides(lastName(before)) && !declaresSecret(before) {
			continue
		}
		value := strings.TrimLeft(after, " \t")
		start := len(text) - len(value)
		// After a colon, a name that starts its line has the line; so has one with a type: name: str = "a".
		line := text[max(at-len(sign)-256, 0) : at-len(sign)]
		line = line[strings.LastIndexByte(line, '\n')+1:]
		_, next, _ := strings.Cut(value[:min(len(value), 64)], " ")
		whole := sign == ":" && (strings.TrimLeft(line, " \t-") == lastName(line) || strings.HasPrefix(next, "= "))
		at = start + valueLength(value, whole || sign != ":" && strings.HasSuffix(before, " "))
		if block := strings.TrimRight(text[start:at], "+-"); whole && (block == "|" || block == ">") {
			at += indentedBy(text[at:], len(line)-len(strings.TrimLeft(line, " ")))
		}
		spans = append(spans, Span{start, at})
	}
}

// declaresSecret reports whether text ends as in: var password string
func declaresSecret(text string) bool {
	words := strings.Fields(text[max(len(text)-128, 0):])
	n := len(words)
	return n >= 3 && (words[n-3] == "var" || words[n-3] == "const") && Hides(words[n-2])
}

// indentedBy measures the lines, after the end of the present one, that are empty or indented further than a key.
func indentedBy(text string, indent int) (length int) {
	at := 0
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" {
			if !strings.HasPrefix(line, strings.Repeat(" ", indent+1)) {
				break
			}
			length = at + len(strings.TrimRight(line, "\r\n"))
		}
		at += len(line)
	}
	return length
}

// lastName returns the name that text ends with, without what it is a member of.
func lastName(text string) string {
	text = strings.TrimRight(text, " \t\"']\\")
	start := len(text)
	for start > 0 && inName(text[start-1]) && text[start-1] != '.' {
		start--
	}
	return text[start:]
}

// valueLength measures the value that text starts with. Without quotes, one that
// is set off by spaces or opens a bracket takes the line: 0x4006f4 "a b", {"a", "b"}.
func valueLength(text string, spaced bool) int {
	if text == "" {
		return 0
	}
	if prefix := strings.IndexAny(text[:min(len(text), 3)], `"'`); prefix > 0 && strings.Trim(text[:prefix], "bfruBFRUL@") == "" {
		return prefix + valueLength(text[prefix:], spaced) // b'a b'
	}
	ends := " \t\r\n&;,"
	switch first := text[0]; {
	case first == '"' || first == '\'' || first == '`':
		for i := 1; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case first:
				return i + 1
			case '\n': // it was cut short
				return i
			}
		}
		return len(text)
	case spaced || first == '{' || first == '[' && !strings.HasPrefix(text, Masked):
		ends = "\r\n"
	}
	if i := strings.IndexAny(text, ends); i >= 0 {
		return i
	}
	return len(text)
}
