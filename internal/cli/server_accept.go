package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/visible"
)

func (a *app) acceptCommand() *cobra.Command {
	var yes, dryRun bool
	cmd := a.operate(&cobra.Command{
		Use:   "accept NAME [TOOL...]",
		Short: "Show the tools that a server has added or changed, and pin them",
		Long:  "NAME is a registered server, or the name that `sluice run` prints.",
		Args:  cobra.MinimumNArgs(1),
	}, func(o *operation) error {
		server := o.args[0]
		changes, err := o.ToolChanges(o.ctx, server, o.args[1:]...)
		switch {
		case err != nil:
			return err
		case len(changes) == 0:
			return show(o, changes, "There is nothing to accept: "+server+" has listed no new or changed tool.")
		case dryRun:
			return show(o, changes, describeChanges(changes))
		}
		if fmt.Fprintln(o.stderr, visible.Prose(describeChanges(changes))+"\n"); !yes {
			if err := o.confirm(o.ctx, "Accept "+count(len(changes), "definition")); err != nil {
				return err
			}
		}
		if err := o.AcceptTools(server, changes); err != nil {
			return err
		}
		return show(o, changes, fmt.Sprintf("Accepted %s of %s.", count(len(changes), "definition"), server))
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show the changes")
	return cmd
}

func describeChanges(changes []admin.ToolChange) string {
	var parts []string
	for _, c := range changes {
		heading := fmt.Sprintf("%s has changed, and is %s", visible.Line(c.Tool), c.Category)
		if c.New {
			heading = fmt.Sprintf("%s is new, and is %s", visible.Line(c.Tool), c.Category)
		} else if c.Was != c.Category {
			heading += "; it was " + string(c.Was)
		}
		_, hunks, _ := strings.Cut(c.Diff, "\n") // the first line is a diff command
		parts = append(parts, heading+".\n"+describeFlags(c.Tool, c.Flags)+strings.TrimSuffix(hunks, "\n"))
	}
	return strings.Join(parts, "\n\n")
}
