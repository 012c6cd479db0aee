package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
)

func (a *app) storedPolicyCommands() []*cobra.Command {
	var file gate.PolicyFile
	var dryRun bool
	set := a.operate(&cobra.Command{Use: "set NAME FILE", Short: "Store a policy for serve, as its next version", Args: cobra.ExactArgs(2)},
		func(o *operation) error {
			if file.Path = o.args[1]; dryRun {
				return dryRunPolicy(o, o.args[0], &file)
			}
			text, err := file.Read()
			if err != nil {
				return err
			}
			saved, err := o.SetPolicy(o.ctx, o.args[0], admin.Document{File: file.Path, Text: text, MaxBytes: file.MaxBytes})
			return showSaved(o, saved, err)
		})
	set.Flags().BoolVar(&dryRun, "dry-run", false, "store nothing, and show which logged calls would get another verdict")
	addPolicySizeFlag(set.Flags(), &file)
	return []*cobra.Command{
		set,
		a.operate(&cobra.Command{Use: "list", Short: "List the stored policies", Args: cobra.NoArgs}, listPolicies),
		a.operate(&cobra.Command{Use: "show NAME [VERSION]", Short: "Print a stored policy", Args: cobra.RangeArgs(1, 2)}, showPolicy),
		a.operate(&cobra.Command{Use: "history NAME", Short: "List a stored policy's versions", Args: cobra.ExactArgs(1)}, policyHistory),
		a.operate(&cobra.Command{
			Use: "rollback NAME [VERSION]", Short: "Put an earlier version in force, by default the one before the last", Args: cobra.RangeArgs(1, 2),
		}, rollBack),
	}
}

func showSaved(o *operation, saved admin.Saved, err error) error {
	if err != nil {
		return err
	}
	o.warn(saved.Warnings)
	text := fmt.Sprintf("Version %d of the policy %s is in force.", saved.Version, saved.Name)
	if !saved.Changed {
		text = fmt.Sprintf("The policy %s is unchanged, at version %d.", saved.Name, saved.Version)
	}
	return show(o, saved, text)
}

// versionArgument is 0 where none is given.
func versionArgument(o *operation) (int64, error) {
	if len(o.args) < 2 {
		return 0, nil
	}
	version, err := strconv.ParseInt(strings.TrimPrefix(o.args[1], "v"), 10, 64)
	if err != nil || version < 1 {
		return 0, usagef("%q is not a version; give a number from `sluice policy history`", o.args[1])
	}
	return version, nil
}

func rollBack(o *operation) error {
	version, err := versionArgument(o)
	if err != nil {
		return err
	}
	saved, err := o.RollBack(o.ctx, o.args[0], version)
	return showSaved(o, saved, err)
}

func showPolicy(o *operation) error {
	version, err := versionArgument(o)
	if err != nil {
		return err
	}
	found, saved, err := o.Policy(o.ctx, o.args[0], version)
	if err != nil {
		return err
	}
	text := policy.Text(saved)
	if o.asJSON || isTerminal(o.stdout) {
		return show(o, struct {
			store.PolicyVersion
			Text string `json:"text"`
		}{found, text}, strings.TrimRight(text, "\r\n"))
	}
	return write(o.stdout, text)
}

func listPolicies(o *operation) error {
	policies, err := o.Policies(o.ctx)
	if err != nil {
		return err
	}
	return list(o, policies, "NAME VERSION GRANTS UPDATED BY", func(p admin.PolicyInfo) []string {
		return []string{p.Name, fmt.Sprint(p.Version), fmt.Sprint(len(p.Grants)), localTime(p.Time), p.By}
	})
}

func policyHistory(o *operation) error {
	versions, err := o.History(o.ctx, o.args[0])
	if err != nil {
		return err
	}
	return list(o, versions, "VERSION TIME BY NOTE", func(v store.PolicyVersion) []string {
		return []string{fmt.Sprint(v.Version), localTime(v.Time), v.By, v.Note}
	})
}
