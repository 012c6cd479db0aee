package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/debugger/tools"
	"github.com/sluice/sluice/internal/visible"
)

// A health is how a finding stands. Only a problem fails the command.
type health string

const (
	healthOK      health = "ok"
	healthNote    health = "note"
	healthProblem health = "problem"
)

// A finding is one thing that doctor has looked at.
type finding struct {
	Status  health `json:"status"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
	WayOut  string `json:"way_out,omitzero"` // empty where Detail has it
}

type doctorReport struct {
	Sound     bool           `json:"sound"`
	Debuggers []tools.Probed `json:"debuggers"`
	State     []finding      `json:"state"`
	Clients   []finding      `json:"clients"`
}

func (a *app) doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the debuggers, the state folder and the protected clients",
		Long: `Show which debuggers work here, and whether the state folder and the protected
clients are sound. Each problem comes with its way out.

The exit status is 1 if there is a problem. A missing debugger is none.`,
		Args: cobra.NoArgs,
		RunE: does(func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			r := doctorReport{Debuggers: tools.Probe(ctx, backends(false)), State: a.examineState(ctx), Clients: examineClients(ctx)}
			if ctx.Err() != nil { // what was cut short would read as broken
				return errInterrupted
			}
			var failed error
			if r.Sound = r.problems() == 0; !r.Sound {
				failed = errReported
			}
			if asJSON {
				return cmp.Or(writeJSON(a.stdout, r, indented), failed)
			}
			return cmp.Or(write(a.stdout, r.String()), failed)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one object")
	return cmd
}

func (r doctorReport) problems() (n int) {
	for _, f := range slices.Concat(r.State, r.Clients) {
		if f.Status == healthProblem {
			n++
		}
	}
	return n
}

func (r doctorReport) String() string {
	var text strings.Builder
	row := func(status, first string, more ...string) {
		fmt.Fprintf(&text, "  %-8s %s\n", status, visible.Line(first))
		for _, part := range more {
			for line := range strings.Lines(part) {
				fmt.Fprintf(&text, "  %-8s %s\n", "", visible.Line(strings.TrimSuffix(line, "\n")))
			}
		}
	}
	text.WriteString("Debuggers\n")
	for _, d := range r.Debuggers {
		status, first, install := "missing", d.Name+", for "+d.Debugs, ""
		if d.Works {
			status, first = "ok", first+": "+strings.TrimSpace(d.Version+" ("+d.Path+")")
		} else if d.Path != "" {
			status = "unusable"
		}
		if d.Install != "" {
			install = "install: " + d.Install
		}
		row(status, first, d.Note, install)
	}
	section := func(heading string, findings []finding) {
		text.WriteString("\n" + heading + "\n")
		for _, f := range findings {
			first, rest, _ := strings.Cut(f.Detail, "\n")
			row(string(f.Status), f.Subject+": "+first, rest, f.WayOut)
		}
	}
	section("State", r.State)
	section("Protected clients", r.Clients)
	if r.Sound {
		return text.String() + "\nNo problem was found.\n"
	}
	return text.String() + "\nFound " + visible.Count(r.problems(), "problem") + ".\n"
}
