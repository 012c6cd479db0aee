package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/api"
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
		changes, err := toolChanges(o, o.args[1:])
		switch {
		case err != nil:
			return err
		case len(changes) == 0:
			return show(o, changes, "There is nothing to accept: "+server+" has listed no new or changed tool.")
		case dryRun:
			return show(o, changes, describeChanges(changes))
		}
		if fmt.Fprintln(o.stderr, visible.Prose(describeChanges(changes))+"\n"); !yes {
			if err := o.confirm(o.ctx, "Accept "+visible.Count(len(changes), "definition")); err != nil {
				return err
			}
		}
		seen := api.Acceptance{Named: o.named()}
		for _, c := range changes {
			seen.Digests = append(seen.Digests, c.Digest)
		}
		if _, err := api.AcceptTools.Call(o.ctx, o.conn, seen); err != nil {
			return err
		}
		return show(o, changes, fmt.Sprintf("Accepted %s of %s.", visible.Count(len(changes), "definition"), server))
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show the changes")
	return cmd
}

// toolChanges returns those of the named tools, or all.
func toolChanges(o *operation, tools []string) (changes []admin.ToolChange, err error) {
	query := api.ChangeQuery{NamedPaging: api.NamedPaging{Named: o.named()}}
	if len(tools) == 0 {
		return api.All(o.ctx, o.conn, api.ListToolChanges, query)
	}
	for _, query.Tool = range slices.Compact(slices.Sorted(slices.Values(tools))) {
		if query.Tool == "" {
			return nil, errors.New("a tool's name is empty; leave it out to see all that has changed")
		}
		some, err := api.All(o.ctx, o.conn, api.ListToolChanges, query)
		if err != nil {
			return nil, err
		}
		changes = append(changes, some...)
	}
	return changes, nil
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
