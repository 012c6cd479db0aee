package cli

import (
	"cmp"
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
}

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each counter's use, when it frees up, and what waits for approval",
		Args:  cobra.NoArgs,
		RunE: does(func(cmd *cobra.Command, _ []string) error {
			return a.withStore(store.Options{}, func(s *store.Store) error {
				keep, err := s.Retention(cmd.Context())
				if err != nil {
					return err
				}
				counters, err := s.Counters(cmd.Context())
				if err != nil {
					return err
				}
				waiting, err := s.Approvals(cmd.Context(), false)
				if err != nil {
					return err
				}
				unaccepted, err := s.PinnedServers(cmd.Context())
				if err != nil {
					return err
				}
				maps.DeleteFunc(unaccepted, func(_ string, n int64) bool { return n == 0 })
				if asJSON {
					return writeJSON(a.stdout, statusReport{s.Dir(), keep.Seconds(), counters, waiting, unaccepted}, indented)
				}
				heading := fmt.Sprintf("State is in %s; calls are kept for %s.\n\n", visible.Line(s.Dir()), shortDuration(keep))
				if len(waiting) > 0 {
					heading += "Waiting for approval: " + count(len(waiting), "call") + ". Answer with `sluice approval watch`.\n\n"
				}
				for _, server := range slices.Sorted(maps.Keys(unaccepted)) {
					heading += fmt.Sprintf("New or changed: %s of %s. See `sluice server accept %[2]s`.\n\n", count(unaccepted[server], "tool"), visible.Line(server))
				}
				if len(counters) == 0 {
					return write(a.stdout, heading+"No counter is in use.\n")
				}
				return cmp.Or(write(a.stdout, heading), writeTable(a.stdout, counterRows(counters, time.Now())))
			})
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one object")
	return cmd
}

func counterRows(counters []store.Usage, now time.Time) [][]string {
	rows := [][]string{{"SERVER", "GRANT", "COUNTER", "USED", "LIMIT", "FREES IN", "EMPTY IN", "RULE AT"}}
	for _, c := range counters {
		name, grant := c.Counter, cmp.Or(c.Grant, "(all)")
		if c.Per != "" {
			name += " [" + c.Per + "]"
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
