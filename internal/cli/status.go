package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/quota"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/visible"
)

func (a *app) statusCommand() *cobra.Command {
	return a.operate(&cobra.Command{
		Use:   "status",
		Short: "Show each counter's use, when it frees up, and what waits for approval",
		Args:  cobra.NoArgs,
	}, func(o *operation) error {
		if !o.isRemote() {
			o.warnOfOtherCounters(o.ctx, o.conn.Local.Store, "those are not shown")
		}
		switch s, err := api.GetStatus.Call(o.ctx, o.conn, api.Nothing{}); {
		case err != nil:
			return err
		case o.asJSON:
			return writeJSON(o.stdout, s, indented)
		case len(s.Counters) == 0:
			return write(o.stdout, statusHeading(s)+"No counter is in use.\n")
		default:
			return cmp.Or(write(o.stdout, statusHeading(s)), writeTable(o.stdout, counterRows(s.Counters, time.Now())))
		}
	})
}

func fromSeconds(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

func statusHeading(r admin.Status) (text string) {
	say := func(format string, args ...any) { text += visible.Line(fmt.Sprintf(format, args...)) + "\n\n" }
	say("State is in %s; calls are kept for %s.", r.StateDir, shortDuration(fromSeconds(r.RetentionSeconds)))
	if r.CountersAt != "" {
		say("Counts are in %s.", r.CountersAt)
	}
	if len(r.Approvals) > 0 {
		say("Waiting for approval: %s. Answer with `sluice approval watch`.", visible.Count(len(r.Approvals), "call"))
	}
	for _, server := range slices.Sorted(maps.Keys(r.Unaccepted)) {
		say("New or changed: %s of %s. See `sluice server accept %[2]s`.", visible.Count(r.Unaccepted[server], "tool"), server)
	}
	for _, m := range r.Marks {
		say("The grant %s has the %smark %s for %s more, from %s on %s. `sluice grant unmark %[1]s %[3]s` clears it.",
			m.Grant, map[bool]string{true: "shadow "}[m.Shadow], m.Name, gate.Roughly(time.Until(m.Expires)), m.Tool, m.Server)
	}
	return text
}

func counterRows(counters []store.Usage, now time.Time) [][]string {
	rows := [][]string{{"SERVER", "GRANT", "COUNTER", "USED", "LIMIT", "FREES IN", "EMPTY IN", "RULE AT"}}
	for _, c := range counters {
		name, grant := c.Counter, cmp.Or(c.Grant, "(all)")
		if c.Per != "" {
			name += " [" + c.Per + "]"
		}
		if c.Shadow {
			name += " (shadow)"
		}
		if c.Session != "" {
			grant += fmt.Sprintf(" (session %.6s)", c.Session)
		}
		window := quota.Window{Length: fromSeconds(c.WindowSeconds)}
		limit := c.Max.String() + " " + window.Per()
		if c.Exclusive {
			limit = "under " + limit
		}
		rows = append(rows, []string{
			cmp.Or(c.Server, "(all)"), grant, name, c.Used.String(), limit,
			gate.Roughly(c.FreesAt.Sub(now)), gate.Roughly(c.EmptyAt.Sub(now)), c.Position,
		})
	}
	return rows
}
