package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/workbench"
)

type replayOptions struct {
	*app
	workbench.ReplayOptions
	file                 gate.PolicyFile
	since, verdict       string
	failOnChange, asJSON bool
}

func (a *app) replayCommand() *cobra.Command {
	o := &replayOptions{app: a}
	cmd := &cobra.Command{
		Use:     "replay FILE",
		Short:   "Run the logged calls through a policy, and show what would change",
		Example: "  sluice policy replay tighter.yaml --server files --since 7d",
		Args:    cobra.ExactArgs(1),
		RunE:    does(o.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.since, "since", "", "report only calls since `WHEN`: a duration (90m, 7d), a date, or a date and time")
	flags.StringVar(&o.Filter.Server, "server", "", "replay only calls to the server `NAME`")
	flags.StringVar(&o.Filter.Grant, "grant", "", "replay only calls of the grant `NAME`")
	flags.StringVar(&o.Filter.Tool, "tool", "", "report only calls of the tool `NAME`")
	flags.StringVar(&o.verdict, "verdict", "", "report only calls logged with this `VERDICT`: "+strings.Join(verdictNames(), ", "))
	flags.BoolVar(&o.failOnChange, "fail-on-change", false, "exit with status 1 if any verdict would change")
	flags.BoolVar(&o.asJSON, "json", false, "print the report as one object")
	addPolicySizeFlag(flags, &o.file)
	return cmd
}

func (o *replayOptions) run(cmd *cobra.Command, args []string) error {
	o.file.Path = args[0]
	if err := parseFilter(&o.Filter, o.verdict, o.since); err != nil {
		return err
	}
	p, err := o.file.Load()
	if err != nil {
		return err
	}
	return o.withStore(store.Options{}, func(s *store.Store) error { return o.replay(cmd.Context(), s, p) })
}

func (o *replayOptions) replay(ctx context.Context, s *store.Store, p *policy.Policy) error {
	for _, warning := range p.Warnings {
		o.logger.Warn(warning.String())
	}
	told := time.Now()
	o.Progress = func(read int) {
		if time.Since(told) >= 2*time.Second {
			told = time.Now()
			o.logger.Info(fmt.Sprintf("replayed %d calls so far", read))
		}
	}
	report, err := workbench.Replay(ctx, s, p, o.ReplayOptions)
	if err != nil {
		return err
	}
	if report.Calls == 0 {
		o.logger.Info("no matching calls in " + s.Dir() + ", so there is nothing to replay; `sluice run --shadow` logs calls and stops none")
	}
	if o.asJSON {
		err = writeJSON(o.stdout, report, indented)
	} else if report.Calls > 0 {
		err = write(o.stdout, report.String())
	}
	if err == nil && o.failOnChange && report.Changed > 0 {
		return errReported
	}
	return err
}

// dryRunPolicy replays the calls that the stored policy of a name now governs.
func dryRunPolicy(o *operation, name string, file *gate.PolicyFile) error {
	p, err := file.Load()
	if err != nil {
		return err
	}
	registry, err := o.Store.Registry(o.ctx)
	if err != nil {
		return err
	}
	r := &replayOptions{app: o.app, asJSON: o.asJSON}
	r.Governs = func(server, grant string) bool {
		g := registry.Grants[grant]
		return g != nil && g.Servers[server] == name
	}
	o.logger.Info("a dry run over the calls of the grants that use the policy " + name + "; nothing is stored")
	return r.replay(o.ctx, o.Store, p)
}
