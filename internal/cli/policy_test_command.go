package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/workbench"
)

type caseOptions struct {
	*app
	file   gate.PolicyFile
	junit  string
	asJSON bool
}

func (a *app) policyTestCommand() *cobra.Command {
	o := &caseOptions{app: a}
	cmd := &cobra.Command{
		Use:     "test [CASES…]",
		Short:   "Check a policy's verdicts against files of cases",
		Long:    "Run case files in virtual time: by default, those in this folder named *.cases.yml or *.cases.yaml. The exit status is 1 if a case fails.",
		Example: "  sluice policy test payments.cases.yml --junit report.xml",
		RunE:    does(o.run),
	}
	flags := cmd.Flags()
	flags.StringVarP(&o.file.Path, "config", "c", "", "the policy `FILE`, in place of the one that each case file names")
	flags.StringVar(&o.junit, "junit", "", "also write a JUnit report to `FILE`")
	flags.BoolVar(&o.asJSON, "json", false, "print the results as an array, with an object for each file")
	addPolicySizeFlag(flags, &o.file)
	return cmd
}

func (o *caseOptions) run(_ *cobra.Command, paths []string) (err error) {
	if len(paths) == 0 {
		if paths, err = filepath.Glob("*.cases.y*ml"); err != nil || len(paths) == 0 {
			return usagef("this folder has no file named *.cases.yml; name a case file")
		}
	}
	if ext := filepath.Ext(o.junit); ext == ".yml" || ext == ".yaml" || ext == ".json" {
		return usagef("--junit would write XML over %s; name a file such as report.xml", o.junit)
	}
	var reports []*workbench.CaseReport
	var text string
	var failed error
	for _, path := range paths {
		report, fileErr := o.runFile(path)
		if err = errors.Join(err, fileErr); fileErr != nil {
			continue
		}
		if reports, text = append(reports, report), text+report.String(); report.Failed > 0 {
			failed = errReported
		}
	}
	if err != nil {
		return err
	}
	if o.asJSON {
		err = writeJSON(o.stdout, reports, indented)
	} else {
		err = write(o.stdout, text)
	}
	return cmp.Or(err, o.writeJUnit(reports), failed)
}

func (o *caseOptions) runFile(path string) (*workbench.CaseReport, error) {
	var text []byte
	opened, err := os.Open(path)
	if err == nil {
		defer opened.Close()
		text, err = io.ReadAll(io.LimitReader(opened, policy.MaxBytes+1))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the cases: %w; check the path", err)
	}
	cases, err := workbench.LoadCases(path, text)
	if err != nil {
		return nil, err
	}
	file := o.file
	if file.Path = cmp.Or(file.Path, cases.Policy); file.Path == "" {
		return nil, fmt.Errorf("%s names no policy; add `policy: FILE` to it, or give -c FILE", path)
	}
	p, err := file.Load()
	if err != nil {
		return nil, err
	}
	return cases.Run(p), nil
}

func (o *caseOptions) writeJUnit(reports []*workbench.CaseReport) error {
	if o.junit == "" {
		return nil
	}
	text, err := workbench.JUnit(reports)
	if err == nil {
		err = os.WriteFile(o.junit, text, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot write the JUnit report: %w; check the path given to --junit", err)
	}
	return nil
}
