// Package visible makes text fit to show. It escapes the characters that a reader would
// not see, or that a terminal would act on, so that what is read is what was sent.
package visible

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// acts reports control, formatting and unassigned characters.
func acts(r rune) bool { return !unicode.IsGraphic(r) }

// Hidden reports a character that acts, that has no glyph, or that passes for a plain space.
func Hidden(r rune) bool {
	const blankBraille = '\u2800'
	return acts(r) || r > unicode.MaxASCII &&
		(r == blankBraille || unicode.In(r, unicode.Zs, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point))
}

// Line escapes every hidden character, as Go would.
func Line(text string) string { return escape(text, Hidden, goEscape) }

// Prose is for running text. It keeps line ends, tabs, and what only shapes a glyph or a space.
func Prose(text string) string {
	return escape(strings.ReplaceAll(text, "\r\n", "\n"), func(r rune) bool { return r != '\n' && r != '\t' && acts(r) }, goEscape)
}

// JSON escapes the hidden characters in the strings of a JSON text, which keeps its value.
func JSON(text string) string {
	// Outside strings JSON has only ASCII, and inside them it has escaped all below the space.
	return escape(text, func(r rune) bool { return r > '~' && Hidden(r) }, func(r rune) string {
		var units strings.Builder
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&units, `\u%04x`, unit)
		}
		return units.String()
	})
}

func goEscape(r rune) string {
	quoted := strconv.QuoteRuneToASCII(r)
	return quoted[1 : len(quoted)-1]
}

func escape(text string, needs func(rune) bool, spell func(rune) string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r == unicode.ReplacementChar || needs(r) }) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if needs(r) {
			out.WriteString(spell(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
