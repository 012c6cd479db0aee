package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// hidden reports characters that a terminal acts on, or does not show.
func hidden(r rune) bool { return !unicode.IsGraphic(r) }

// printable escapes what a terminal would act on, so that text from a peer stays text.
func printable(text string) string {
	return escape(text, hidden, func(r rune) string {
		quoted := strconv.QuoteRuneToASCII(r)
		return quoted[1 : len(quoted)-1]
	})
}

// printableLines is printable for text of several lines.
func printableLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		cells := strings.Split(line, "\t")
		for j, cell := range cells {
			cells[j] = printable(cell)
		}
		lines[i] = strings.Join(cells, "\t")
	}
	return strings.Join(lines, "\n")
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

// writeJSON writes one value and a newline. It too is safe to show in a terminal.
func writeJSON[T any](out io.Writer, value T, options ...json.Options) error {
	options = append(options, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	data, err := json.Marshal(value, options...)
	if err != nil {
		return err
	}
	// Outside strings JSON has only ASCII, and inside them the encoder has dealt with that below DEL.
	return write(out, escape(string(data), func(r rune) bool { return r > '~' && hidden(r) }, func(r rune) string {
		var units strings.Builder
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&units, `\u%04x`, unit)
		}
		return units.String()
	})+"\n")
}

var indented = jsontext.WithIndent("  ")

// writeTable aligns rows in columns.
func writeTable(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printable(cell)
		}
		if err := write(table, strings.Join(row, "\t")+"\n"); err != nil {
			return err
		}
	}
	return table.Flush()
}

// count words a number of things: "1 call", "2 calls".
func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// A lineHandler writes each log message for a person to read. Messages carry no attributes.
type lineHandler struct {
	out   io.Writer
	level slog.Leveler
}

func (h *lineHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= h.level.Level()
}

func (h *lineHandler) Handle(_ context.Context, r slog.Record) error {
	prefix := map[slog.Level]string{slog.LevelWarn: "warning: ", slog.LevelError: "error: "}[r.Level]
	return write(h.out, "sluice: "+prefix+printableLines(r.Message)+"\n")
}

func (h *lineHandler) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h *lineHandler) WithGroup(string) slog.Handler      { return h }
