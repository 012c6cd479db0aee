package draft

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/sluice/sluice/internal/policy"
)

const byteOrderMark = "\ufeff"

var (
	toNewlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	lineEnd    = regexp.MustCompile(`\r\n|\r|\n`)
)

// Decode turns a file as it was saved into the text that [Apply] takes: UTF-8 with \n line ends and no byte order mark.
func Decode(saved []byte) string {
	text, _ := decode(saved)
	return plain(text)
}

// Encode spells text, whatever its line ends, as like was saved. A line that like has keeps the end that it has there.
func Encode(text string, like []byte) []byte {
	old, charset := decode(like)
	if text = plain(text); text == plain(old) {
		return bytes.Clone(like)
	}
	body := strings.TrimLeft(old, byteOrderMark)
	text = old[:len(old)-len(body)] + withLineEnds(text, body)
	saved, _ := charset.NewEncoder().Bytes([]byte(text)) // it replaces what it cannot spell
	return saved
}

func plain(text string) string { return toNewlines.Replace(strings.TrimLeft(text, byteOrderMark)) }

// decode keeps byte order marks.
func decode(saved []byte) (string, encoding.Encoding) {
	charset := policy.Charset(saved)
	text, _ := charset.NewDecoder().Bytes(saved) // it replaces what it cannot read
	return string(text), charset
}

// withLineEnds gives the lines of text their ends in old, and new lines old's most usual end.
func withLineEnds(text, old string) string {
	if !strings.Contains(old, "\r") {
		return text
	}
	lines, oldLines, oldEnds := strings.Split(text, "\n"), strings.Split(plain(old), "\n"), lineEnd.FindAllString(old, -1)
	usual, counts := oldEnds[0], map[string]int{}
	for _, end := range oldEnds {
		if counts[end]++; counts[end] > counts[usual] {
			usual = end
		}
	}
	// The lines after the last change count from the end. The others are matched by their text, in order.
	tail := 0
	for tail < min(len(lines), len(oldLines)) && lines[len(lines)-1-tail] == oldLines[len(oldLines)-1-tail] {
		tail++
	}
	endsOf := map[string][]string{}
	for i, end := range oldEnds {
		endsOf[oldLines[i]] = append(endsOf[oldLines[i]], end)
	}

	var out strings.Builder
	previous := ""
	for i, line := range lines[:len(lines)-1] {
		end := usual
		if fromEnd := len(lines) - i; fromEnd <= tail {
			end = oldEnds[len(oldLines)-fromEnd]
		} else if ends := endsOf[line]; len(ends) > 0 {
			end, endsOf[line] = ends[0], ends[1:]
		}
		if previous == "\r" && line == "" && end == "\n" {
			end = "\r" // the two would read as one
		}
		out.WriteString(line + end)
		previous = end
	}
	return out.String() + lines[len(lines)-1]
}
