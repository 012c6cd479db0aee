package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/visible"
)

func (a *app) retainCommand() *cobra.Command {
	var yes bool
	cmd := a.operate(&cobra.Command{
		Use:   "retain [DURATION]",
		Short: "Show or set how long calls stay in the log",
		Long: `Set how long calls stay in the log, and remove the older ones now. What
remains still verifies. Shortening the time asks first. With no DURATION, show it.`,
		Example: "  sluice log retain 30d",
		Args:    cobra.MaximumNArgs(1),
	}, func(o *operation) error {
		if len(o.args) == 0 {
			return act(o, api.GetRetention, api.Nothing{}, describeRetention)
		}
		keep, err := admin.ParseRetention(o.args[0])
		if err != nil {
			return usageError{err}
		}
		if !yes {
			if err := confirmShortening(o, keep); err != nil {
				return err
			}
		}
		return act(o, api.SetRetention, api.NewRetention{Keep: o.args[0]}, func(r admin.Retention) string {
			return describeRetention(r) + " Removed " + visible.Count(r.RemovedCalls, "older call") + "."
		})
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func describeRetention(r admin.Retention) string {
	return "Calls are kept for " + shortDuration(fromSeconds(r.Seconds)) + "."
}

// confirmShortening asks only if keep is less than the present retention.
func confirmShortening(o *operation, keep time.Duration) error {
	current, err := api.GetRetention.Call(o.ctx, o.conn, api.Nothing{})
	if err != nil || keep.Seconds() >= current.Seconds {
		return err
	}
	then, err := api.SetRetention.Call(o.ctx, o.conn, api.NewRetention{Keep: o.args[0], DryRun: true})
	if err != nil {
		return err
	}
	return o.confirm(o.ctx, fmt.Sprintf("Keep calls for %s instead of %s, and remove %s for good",
		shortDuration(keep), shortDuration(fromSeconds(current.Seconds)), visible.Count(then.RemovedCalls, "older call")))
}
