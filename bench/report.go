package main

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// report prints each figure, and its ratio to that of the first subject.
func report(out io.Writer, title string, subjects []*subject) error {
	figures := []struct {
		name, format string
		samples      func(*subject) []float64
		ratio        string
	}{
		{"round trip, median", "%.1f µs", func(s *subject) []float64 { return s.median }, " (%.2f×)"},
		{"round trip, 99th percentile", "%.1f µs", func(s *subject) []float64 { return s.p99 }, " (%.2f×)"},
		{fmt.Sprintf("calls a second, %d in flight", inFlight), "%.0f", func(s *subject) []float64 { return s.perSecond }, " (%.3f)"},
		{"1 MiB each way, median", "%.0f µs", func(s *subject) []float64 { return s.large }, " (%.2f×)"},
		{"start to first answer", "%.1f ms", func(s *subject) []float64 { return s.start }, ""},
		{"resident when idle", "%.1f MiB", func(s *subject) []float64 { return s.idleMiB }, ""},
		{fmt.Sprintf("resident with %d idle streams", idleStreams), "%.1f MiB", func(s *subject) []float64 { return s.streamsMiB }, ""},
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprint(table, "\n", title)
	for _, s := range subjects {
		fmt.Fprint(table, "\t", s.name)
	}
	for _, f := range figures {
		if f.samples(subjects[0]) == nil {
			continue
		}
		fmt.Fprint(table, "\n", f.name)
		for i, s := range subjects {
			if f.samples(s) == nil {
				fmt.Fprint(table, "\t")
				continue
			}
			value := quantile(f.samples(s), 0.5)
			fmt.Fprintf(table, "\t"+f.format, value)
			if i > 0 && f.ratio != "" {
				fmt.Fprintf(table, f.ratio, value/quantile(f.samples(subjects[0]), 0.5))
			}
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}
