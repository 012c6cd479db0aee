package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/quota"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/visible"
)

type statusReport struct {
	StateDir         string            `json:"state_dir"`
	RetentionSeconds float64           `json:"retention_seconds"`
	Counters         []store.Usage     `json:"counters"`
	Approvals        []*store.Approval `json:"approvals"`        // that wait
	Unaccepted       map[string]int64  `json:"unaccepted_tools"` // by server
	Marks            []store.Mark      `json:"marks"`
}

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each counter's use, when it frees up, and what waits for approval",
		Args:  cobra.NoArgs,
		RunE: does(func(cmd *cobra.Command, _ []string) error {
			return a.withStore(store.Options{}, func(s *store.Store) error {
				r, err := readStatus(cmd.Context(), s)
				switch {
				case err != nil:
					return err
				case asJSON:
					return writeJSON(a.stdout, r, indented)
				case len(r.Counters) == 0:
					return write(a.stdout, r.heading()+"No counter is in use.\n")
				}
				return cmp.Or(write(a.stdout, r.heading()), writeTable(a.stdout, counterRows(r.Counters, time.Now())))
			})
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one object")
	return cmd
}

func readStatus(ctx context.Context, s *store.Store) (statusReport, error) {
	keep, err := s.Retention(ctx)
	r, errs := statusReport{StateDir: s.Dir(), RetentionSeconds: keep.Seconds()}, [4]error{}
	r.Counters, errs[0] = s.Counters(ctx)
	r.Approvals, errs[1] = s.Approvals(ctx, false)
	r.Unaccepted, errs[2] = s.PinnedServers(ctx)
	r.Marks, errs[3] = s.Marks(ctx, "")
	maps.DeleteFunc(r.Unaccepted, func(_ string, n int64) bool { return n == 0 })
	return r, cmp.Or(err, cmp.Or(errs[:]...))
}

func (r statusReport) heading() (text string) {
	say := func(format string, args ...any) { text += visible.Line(fmt.Sprintf(format, args...)) + "\n\n" }
	say("State is in %s; calls are kept for %s.", r.StateDir, shortDuration(time.Duration(r.RetentionSeconds*float64(time.Second))))
	if len(r.Approvals) > 0 {
		say("Waiting for approval: %s. Answer with `sluice approval watch`.", count(len(r.Approvals), "call"))
	}
	for _, server := range slices.Sorted(maps.Keys(r.Unaccepted)) {
		say("New or changed: %s of %s. See `sluice server accept %[2]s`.", count(r.Unaccepted[server], "tool"), server)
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
		window := quota.Window{Length: time.Duration(c.WindowSeconds * float64(time.Second))}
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
