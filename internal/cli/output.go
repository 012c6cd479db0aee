package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/visible"
)

// writeJSON writes one value and a newline. It too is safe to show in a terminal.
func writeJSON[T any](out io.Writer, value T, options ...json.Options) error {
	options = append(options, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	data, err := json.Marshal(value, options...)
	if err != nil {
		return err
	}
	return write(out, visible.JSON(string(data))+"\n")
}

var indented = jsontext.WithIndent("  ")

// writeTable aligns rows in columns.
func writeTable(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = visible.Line(cell)
		}
		if err := write(table, strings.Join(row, "\t")+"\n"); err != nil {
			return err
		}
	}
	return table.Flush()
}

// shorten keeps the first runes of text.
func shorten(text string, runes int) string {
	if short := fmt.Sprintf("%.*s", runes, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// count words a number of things: "1 call", "2 calls".
func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (a *app) warnOf(warnings []string) {
	for _, warning := range warnings {
		a.logger.Warn(warning)
	}
}
