package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/risk"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/visible"
)

func (a *app) policyCommand() *cobra.Command {
	cmd := group("policy", "Check, test, replay and learn policy files, and store policies for serve", append(a.storedPolicyCommands(), a.schemaCommand())...)
	cmd.AddCommand(a.checkCommand("check FILE [--tools LIST | --upstream URL | -- COMMAND [ARG...]]", "Check a policy file, and warn of rules that may not do what was meant"))
	cmd.AddCommand(a.learnCommand())
	cmd.AddCommand(a.policyTestCommand(), a.explainCommand(), a.replayCommand())
	return cmd
}

func (a *app) validateCommand() *cobra.Command {
	return a.checkCommand("validate -c FILE", "The same as policy check")
}

func (a *app) checkCommand(use, short string) *cobra.Command {
	var file gate.PolicyFile
	var asJSON bool
	var source sourceOptions
	cmd := &cobra.Command{
		Use:   use,
		Short: short,
		Long: "Load a policy as `run` would. The exit status is 1 if it has errors; warnings leave it at 0.\n" +
			"Given a server or a saved list, a tool or an argument that does not exist there is an error too.",
		RunE: does(func(cmd *cobra.Command, words []string) error {
			args, against := slices.Clone(words), source.file != "" || source.upstream != ""
			if dash := cmd.ArgsLenAtDash(); dash > 0 || dash == 0 && file.Path != "" {
				args, against = args[:dash], true
			}
			if file.Path != "" {
				args = append(args, file.Path)
			}
			if len(args) != 1 {
				return usagef("name one policy file")
			}
			file.Path = args[0]
			return a.check(&file, asJSON, func(p *policy.Policy) error {
				if !against {
					return nil
				}
				_, listing, err := a.load(cmd, &source, words)
				return cmp.Or(err, checkAgainst(p, listing))
			})
		}),
	}
	cmd.Flags().StringVarP(&file.Path, "config", "c", "", "the policy `FILE`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the errors and warnings as one object")
	addPolicySizeFlag(cmd.Flags(), &file)
	source.addFlags(cmd)
	return cmd
}

func checkAgainst(p *policy.Policy, listing scan.Listing) error {
	tools := make([]risk.Tool, len(listing.Tools))
	for i, definition := range listing.Tools {
		tools[i] = risk.ToolOf(definition)
	}
	if problems := p.CheckAgainst(tools); len(problems) > 0 {
		return &policy.LoadError{Problems: problems}
	}
	return nil
}

func (a *app) schemaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "schema", Short: "Print a JSON Schema, with which editors complete and check policies", Args: cobra.NoArgs,
		RunE: does(func(*cobra.Command, []string) error { return write(a.stdout, policy.FormatSchema) }),
	}
	cmd.Flags().Bool("json", true, "it is JSON in any case")
	return cmd
}

type checkReport struct {
	File     string          `json:"file"`
	Valid    bool            `json:"valid"`
	Errors   []problemReport `json:"errors"`
	Warnings []problemReport `json:"warnings"`
}

type problemReport struct {
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

func (a *app) check(file *gate.PolicyFile, asJSON bool, further func(*policy.Policy) error) error {
	p, err := file.Load()
	if err == nil {
		err = further(p)
	}
	report := checkReport{File: file.Path, Valid: err == nil}
	if loadErr, ok := errors.AsType[*policy.LoadError](err); ok {
		report.Errors, err = reportProblems(loadErr.Problems), errReported
	} else if err != nil {
		return err
	} else {
		report.Warnings = reportProblems(p.Warnings)
	}
	if asJSON {
		return cmp.Or(writeJSON(a.stdout, report, indented), err)
	}
	for kind, problems := range map[string][]problemReport{"error": report.Errors, "warning": report.Warnings} { // one is empty
		for _, problem := range problems {
			fmt.Fprintln(a.stderr, visible.Line(fmt.Sprintf("%s:%d:%d: %s: %s", file.Path, problem.Line, problem.Column, kind, problem.Message)))
		}
	}
	if err != nil {
		return err
	}
	summary := visible.Line(file.Path) + " is valid"
	if len(report.Warnings) > 0 {
		summary += ", with " + visible.Count(len(report.Warnings), "warning")
	}
	return write(a.stdout, summary+".\n")
}

func reportProblems(problems []policy.Problem) []problemReport {
	reports := make([]problemReport, len(problems))
	for i, p := range problems {
		reports[i] = problemReport{p.At.Line, p.At.Column, p.Message}
	}
	return reports
}
