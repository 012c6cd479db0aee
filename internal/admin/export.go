package admin

import (
	"bufio"
	"cmp"
	"context"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/visible"
)

// An Export is calls that are ready to be written to a file.
type Export struct {
	MediaType, FileName string
	// Write writes every matching call, oldest first.
	Write func(context.Context, io.Writer) error
}

// Export takes the format csv or jsonl.
func (a *Admin) Export(q Query, format string) (Export, error) {
	filter, err := q.Filter(time.Now())
	switch format {
	case "csv":
		return Export{"text/csv; charset=utf-8", "calls.csv", func(ctx context.Context, w io.Writer) error { return a.writeCSV(ctx, w, filter) }}, err
	case "jsonl":
		return Export{"application/jsonl", "calls.jsonl", func(ctx context.Context, w io.Writer) error { return a.writeLines(ctx, w, filter) }}, err
	}
	return Export{}, invalid("format", "%.80q is not a format; use csv or jsonl", format)
}

func (a *Admin) writeLines(ctx context.Context, w io.Writer, filter store.Filter) error {
	out := bufio.NewWriter(w)
	for call, err := range a.Store.Calls(ctx, filter) {
		var line []byte
		if err == nil {
			line, err = json.Marshal(call, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		}
		if err == nil {
			_, err = out.WriteString(visible.JSON(string(line)) + "\n")
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

var columns = strings.Fields("id time server grant method tool name verdict rule reason shadow count outcome duration_ms approval_id answered_by arguments")

func (a *Admin) writeCSV(ctx context.Context, w io.Writer, filter store.Filter) error {
	out := csv.NewWriter(w)
	out.UseCRLF = true
	_, err := io.WriteString(w, "\ufeff") // Excel reads UTF-8 only behind it
	if err = cmp.Or(err, out.Write(columns)); err != nil {
		return err
	}
	for c, err := range a.Store.Calls(ctx, filter) {
		if err != nil {
			return err
		}
		var duration, approval, by string
		if c.Outcome != "" && c.Outcome != store.Unknown {
			duration = strconv.FormatFloat(c.DurationMS, 'f', 3, 64)
		}
		if c.ApprovalID != 0 {
			approval = c.ApprovalID.String()
		}
		if c.Answer != nil {
			by = c.Answer.By
		}
		if err := out.Write([]string{
			strconv.FormatInt(c.ID, 10), c.Time.Format(time.RFC3339Nano), cell(c.Server), cell(c.Grant), cell(c.Method), cell(c.Tool), cell(c.Name),
			string(c.Verdict), cell(c.Rule), cell(c.Reason), strconv.FormatBool(c.Shadow), strconv.Itoa(max(c.Count, 1)),
			string(c.Outcome), duration, approval, cell(by), inert(visible.JSON(string(c.Arguments))),
		}); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// cell keeps a stranger's text from being a formula. Where the list separator is
// a semicolon, a spreadsheet starts a cell after each, and ignores the quotes.
func cell(text string) string {
	parts := strings.Split(visible.Line(text), ";")
	for i, part := range parts {
		if start := strings.TrimLeft(part, ` "`); start != "" && strings.ContainsRune("=+-@＝＋－＠", []rune(start)[0]) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

// inert is cell for JSON, which keeps its value: it has semicolons only in strings.
func inert(text string) string {
	if !strings.HasPrefix(text, "{") {
		return cell(text)
	}
	return strings.ReplaceAll(text, ";", `\u003b`)
}
