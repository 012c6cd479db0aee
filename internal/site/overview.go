package site

import (
	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/internal/risk"
	"github.com/sluice/sluice/internal/scan"
)

// An overview is the page of a server.
type overview struct {
	*scan.Report
	Total                  string
	Categories, Severities []bar
	Rows, Flagged          []row
	Policy                 listing
}

// A row is a tool, and where its page is.
type row struct {
	*scan.Tool
	File string
}

// A bar is one count in the chart.
type bar struct {
	Label, Count string
	Severity     risk.Severity
	Percent      int // of all tools, rounded up so that a single one shows
}

func newOverview(r *scan.Report) *overview {
	o := &overview{Report: r, Total: humanize.Comma(int64(len(r.Tools))), Policy: listing{string(r.YAML()), string(r.Policy.JSON())}}
	categories, severities := map[risk.Category]int{}, map[risk.Severity]int{}
	for i := range r.Tools {
		t := &r.Tools[i]
		categories[t.Category]++
		severities[t.Severity]++
		if o.Rows = append(o.Rows, row{t, pageFile(t.Name)}); len(t.Flags) > 0 {
			o.Flagged = append(o.Flagged, o.Rows[i])
		}
	}
	total := max(1, len(r.Tools))
	barOf := func(label string, s risk.Severity, n int) bar {
		return bar{label, humanize.Comma(int64(n)), s, (100*n + total - 1) / total}
	}
	for _, c := range risk.Categories {
		o.Categories = append(o.Categories, barOf(string(c), c.Severity(), categories[c]))
	}
	for _, s := range risk.Severities {
		o.Severities = append([]bar{barOf(string(s), s, severities[s])}, o.Severities...)
	}
	return o
}
