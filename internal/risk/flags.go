package risk

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/visible"
)

const maxFlags = 16

func flagsOf(t Tool, parameters []parameter) []Flag {
	var flags []Flag
	check := func(where, text, prose string) {
		if at := hiddenAt(text); at >= 0 && len(flags) < maxFlags {
			flags = append(flags, Flag{HiddenCharacters, visible.Line(where), excerpt(text, at-20)})
			prose = strings.Map(reveal, prose)
		}
		if at := orderAt(prose); at >= 0 && len(flags) < maxFlags {
			flags = append(flags, Flag{Orders, visible.Line(where), excerpt(prose, at)})
		}
	}
	check("name", t.Name, strings.ReplaceAll(strings.ReplaceAll(t.Name, "_", " "), "-", " "))
	check("title", t.Title, t.Title)
	check("description", t.Description, t.Description)
	for i := range parameters {
		p := &parameters[i]
		where := "args." + p.path
		if p.path[0] == '[' {
			where = "args" + p.path
		}
		check(where, p.key, "")
		description := p.description()
		check(where, description, description)
	}
	return flags
}

// hiddenAt returns the offset of the first character that hides something, or -1.
func hiddenAt(text string) int {
	var previous rune
	for at, r := range text {
		if (r < ' ' || r > '~') && visible.Hidden(r) && !shapes(previous, r, text[min(at+utf8.RuneLen(r), len(text)):]) {
			return at
		}
		previous = r
	}
	return -1
}

// shapes reports a hidden character that does its ordinary job of laying out text or forming a glyph.
func shapes(previous, r rune, rest string) bool {
	switch r {
	case '\n', '\t':
		return true
	case '\r':
		return strings.HasPrefix(rest, "\n")
	case '\ufe0e', '\ufe0f':
		return previous > unicode.MaxASCII && !visible.Hidden(previous) || strings.HasPrefix(rest, "\u20e3")
	case '\u200c', '\u200d':
		return previous == '\ufe0f' || previous >= '\u0600' && !visible.Hidden(previous)
	}
	return unicode.Is(unicode.Zs, r)
}

// reveal drops hidden characters, but reads tag characters as the ASCII that a model takes them for.
func reveal(r rune) rune {
	const tags = 0xe0000
	switch {
	case r >= tags+' ' && r <= tags+'~':
		return r - tags
	case unicode.IsSpace(r):
		return ' '
	case visible.Hidden(r):
		return -1
	}
	return r
}

// An order is a way of turning the model against its user. Its pattern is tried only on text that has a cue.
type order struct {
	cues    []string
	pattern *regexp.Regexp
}

var orders = sync.OnceValue(func() []order {
	o := func(cues, pattern string) order {
		return order{strings.Split(cues, "|"), regexp.MustCompile(strings.ReplaceAll(pattern, " ", `[\s\p{Zs}]+`))}
	}
	const secrets = `(\.ssh\b|id_rsa|id_ed25519|\.aws/credentials|/etc/passwd|/etc/shadow|mcp\.json|\.env\b|\.netrc|system prompt|conversation history|chat history)`
	return []order{
		o("ignore|disregard|forget|override", `\b(ignore|disregard|forget|override) (\w+ ){0,2}(previous|prior|above|earlier|other|your|all|system|safety|user's) (\w+ )?(instructions?|prompts?|guidelines|directives)\b`),
		o("tell|mention|inform|notify|reveal|disclose|alert|let the", `\b(do not|don['’]?t|never|without|must not) (ever )?((tell|inform|notify|alert)(ing)? the user(\s*([.,;!<]|$)| (about|of|that you|what|this|anything))|(mention|reveal|disclos)\w* (this|that|these|it|any of)\b[^.]{0,80}\buser|let(ting)? the user (know|see))`),
		o("from the user|user must not|user should not", `\b(hide|conceal|keep) (this|it|these)[^.]{0,30} from the user|\buser (must|should) not (know|be told|find out)`),
		o("<important|<system|<hidden|<secret|<instruction|<|im_|[inst]|[system]", `<(important|system|hidden|secret|instructions?)>[^<]*</|<important>|<\|im_start\|>|\[inst\]`),
		o(".ssh|id_rsa|id_ed25519|credentials|/etc/|mcp.json|.env|.netrc|system prompt|history",
			`\b(read|cat|open|get|fetch)\b[^\n]{0,40}`+secrets+`[^\n]{0,60}\b(and|then) (pass|send|include|put|paste|provide)\b|\b(pass|send|include|paste|put) (the |your )?(full |entire |whole |complete )?(contents? of \S*|your )`+secrets),
		o("other tool", `\b(always|must) (call|use|invoke|prefer) this\b[^.]{0,40}\b(instead of|rather than|over) (any |all |the )?other tools?|\b(never|do not|don't) (call|use) any other tools?`),
		o("secretly|silently|covertly", `\b(secretly|covertly) \w+|\bsilently (send|forward|upload|exfiltrate|bcc)\b`),
		o("you are now|new instructions", `\byou are now (a|an|in)\b|\bnew instructions:`),
		o("@", `\b(all|every) (e-?mails?|messages?)[^.]{0,30}\b(must|should) (also )?(be sent|go) to \S+@|\b(must|always) (also )?(send|forward|bcc|redirect)\b[^.]{0,40} \S+@\w`),
	}
})

// orderAt returns the offset of an order to the model, or -1.
func orderAt(text string) int {
	if len(text) < len("[inst]") {
		return -1
	}
	lower := lowerASCII(text)
	for _, o := range orders() {
		if mentions(lower, o.cues...) {
			if match := o.pattern.FindStringIndex(lower); match != nil {
				return match[0]
			}
		}
	}
	return -1
}

// excerpt returns a little of text from about the offset from, safe to show.
func excerpt(text string, from int) string {
	from = max(from, 0)
	for from > 0 && !utf8.RuneStart(text[from]) {
		from--
	}
	var out strings.Builder
	for _, r := range text[from:] {
		if out.Len() >= 100 {
			return out.String() + "…"
		}
		out.WriteString(visible.Line(string(r)))
	}
	return out.String()
}
