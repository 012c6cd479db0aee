package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/workbench"
)

type learnOptions struct {
	*app
	filter        store.Filter
	since, output string
	yes           bool
}

func (a *app) learnCommand() *cobra.Command {
	o := &learnOptions{app: a}
	cmd := &cobra.Command{
		Use:     "learn [-o FILE]",
		Short:   "Write the tightest sensible policy for the calls in the log",
		Long:    "Learn from the calls that ran, shadowed ones included. A comment on each rule gives its evidence.",
		Example: "  sluice policy learn --server files --since 7d -o files.yaml",
		RunE:    does(o.run),
	}
	flags := cmd.Flags()
	flags.StringVarP(&o.output, "output", "o", "-", "write the policy to `FILE`: JSON for .json, else commented YAML; - is stdout")
	flags.BoolVarP(&o.yes, "yes", "y", false, "replace the policy file without asking")
	flags.StringVar(&o.since, "since", "", "only calls since `WHEN`: a duration (90m, 7d), a date, or a date and time")
	flags.StringVar(&o.filter.Server, "server", "", "only calls to the server `NAME`; needed if the log has several")
	flags.StringVar(&o.filter.Grant, "grant", "", "only calls of the grant `NAME`")
	flags.StringVar(&o.filter.Tool, "tool", "", "only calls of the tool `NAME`")
	return cmd
}

func (o *learnOptions) run(cmd *cobra.Command, args []string) (err error) {
	if len(args) > 0 || o.output == "" {
		return usagef("name the file to write with -o FILE, or leave it out for stdout")
	}
	if o.since != "" {
		if o.filter.Since, err = parseWhen("--since", o.since, time.Now(), -1); err != nil {
			return usageError{err}
		}
	}
	var learner workbench.Learner
	if err := o.withStore(store.Options{}, func(s *store.Store) error { return o.read(cmd.Context(), s, &learner) }); err != nil {
		return err
	}
	learned, err := learner.Policy()
	if err != nil {
		return err
	}
	extension := strings.ToLower(filepath.Ext(o.output))
	text, err := learned.Text(extension == ".json" || extension == ".jsonc")
	if err != nil {
		return err
	}
	for _, warning := range learned.Warnings {
		o.logger.Warn(warning)
	}
	o.logger.Info(fmt.Sprintf("learned %s from %s", count(learned.Tools, "tool"), count(learned.Calls, "call")))
	return o.writePolicy(cmd.Context(), o.output, text, o.yes)
}

func (o *learnOptions) read(ctx context.Context, s *store.Store, learner *workbench.Learner) error {
	progress := time.NewTicker(2 * time.Second)
	defer progress.Stop()
	read := 0
	for call, err := range s.Calls(ctx, o.filter) {
		if err != nil {
			return err
		}
		learner.Add(&call)
		read++
		select {
		case <-progress.C:
			o.logger.Info(fmt.Sprintf("read %s, up to %s", count(read, "call"), localTime(call.Time)))
		default:
		}
	}
	return nil
}
