package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/visible"
	"github.com/sluice/sluice/internal/wire"
)

type logOptions struct {
	*app
	filter                  store.Filter
	since, verdict          string
	follow, asJSON, changes bool
}

func (a *app) logCommand() *cobra.Command {
	o := &logOptions{app: a}
	cmd := &cobra.Command{
		Use:     "log",
		Short:   "Show the calls that went through the gate, oldest first",
		Example: "  sluice log --since 1h --verdict denied\n  sluice log --follow --json",
		Args:    noSubcommand,
		RunE:    does(o.run),
	}
	flags := cmd.Flags()
	flags.BoolVarP(&o.follow, "follow", "f", false, "go on showing calls as they come")
	flags.StringVar(&o.since, "since", "", "only calls since `WHEN`: a duration (90m, 7d), a date, or a date and time")
	flags.StringVar(&o.filter.Server, "server", "", "only calls to the server `NAME`")
	flags.StringVar(&o.filter.Grant, "grant", "", "only calls of the grant `NAME`")
	flags.StringVar(&o.filter.Tool, "tool", "", "only calls of the tool `NAME`")
	flags.StringVar(&o.verdict, "verdict", "", "only calls with this `VERDICT`: "+strings.Join(verdictNames(), ", "))
	flags.BoolVar(&o.asJSON, "json", false, "print one object a line")
	flags.BoolVar(&o.changes, "changes", false, "show what operators have changed, in place of calls")
	for _, other := range []string{"follow", "server", "grant", "tool", "verdict"} {
		cmd.MarkFlagsMutuallyExclusive("changes", other)
	}
	_ = cmd.RegisterFlagCompletionFunc("verdict", cobra.FixedCompletions(verdictNames(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	cmd.AddCommand(a.verifyCommand(), a.checkpointCommand(), a.retainCommand())
	return cmd
}

func verdictNames() []string {
	names := make([]string, len(policy.Verdicts))
	for i, verdict := range policy.Verdicts {
		names[i] = string(verdict)
	}
	return names
}

// parseFilter reads the texts of --verdict and --since into filter.
func parseFilter(filter *store.Filter, verdict, since string) (err error) {
	filter.Verdict = policy.Verdict(strings.ToLower(verdict))
	if verdict != "" && !slices.Contains(policy.Verdicts, filter.Verdict) {
		return usagef("unknown verdict %q; %s", verdict, policy.Hint(verdict, verdictNames()))
	}
	if since != "" {
		if filter.Since, err = parseWhen("--since", since, time.Now(), -1); err != nil {
			return usageError{err}
		}
	}
	return nil
}

func (o *logOptions) run(cmd *cobra.Command, _ []string) error {
	if err := parseFilter(&o.filter, o.verdict, o.since); err != nil {
		return err
	}
	return o.withStore(store.Options{}, func(s *store.Store) error {
		if o.changes {
			return o.showChanges(cmd.Context(), s)
		}
		out := bufio.NewWriter(o.stdout)
		calls := s.Calls(cmd.Context(), o.filter)
		if o.follow {
			calls = s.Follow(cmd.Context(), o.filter, func() { _ = out.Flush() }) // the next write reports a failure
		}
		shown := 0
		for call, err := range calls {
			if err == nil {
				err = o.show(out, call)
			}
			if shown++; err != nil {
				return errors.Join(err, out.Flush())
			}
		}
		if shown == 0 && !o.asJSON && !o.follow {
			o.logger.Info("no matching calls in " + s.Dir())
		}
		return out.Flush()
	})
}

func (o *logOptions) showChanges(ctx context.Context, s *store.Store) error {
	changes, err := s.Changes(ctx)
	for _, c := range changes {
		switch {
		case err != nil || c.Time.Before(o.filter.Since):
		case o.asJSON:
			err = writeJSON(o.stdout, c)
		default:
			err = write(o.stdout, visible.Line(strings.TrimSpace(strings.Join([]string{localTime(c.Time), c.By, c.What, c.Subject, c.Detail}, "  ")))+"\n")
		}
	}
	return err
}

func (o *logOptions) show(out io.Writer, call store.Call) error {
	if o.asJSON {
		return writeJSON(out, call)
	}
	const shownOfArguments = 160
	what := call.Tool
	if call.Method != wire.CallTool || what == "" {
		what = strings.TrimSpace(call.Method + " " + call.Name)
	}
	what = strings.TrimSpace(what + " " + shorten(string(call.Arguments), shownOfArguments))
	result := string(call.Outcome)
	switch {
	case call.Count > 0:
		result = call.Reason
	case call.Verdict != policy.Allowed:
		result = fmt.Sprintf("%s (%s)", call.Rule, cmp.Or(call.Position, call.Reason))
	case call.Outcome != store.Unknown:
		result += fmt.Sprintf(" in %.1f ms", call.DurationMS)
	}
	if call.Shadow {
		result += "; shadow"
	}
	if call.ApprovalID != 0 {
		result += "; request " + call.ApprovalID.String()
	}
	if call.Answer != nil {
		result += " " + answerText(call.Answer)
	}
	line := fmt.Sprintf("%s  %-12s  %s  %s  %s  %s", localTime(call.Time), call.Verdict, call.Server, call.Grant, what, result)
	return write(out, visible.Line(line)+"\n")
}

// parseWhen reads a duration before or after now, or a time, which is local unless it names a zone.
func parseWhen(flag, text string, now time.Time, direction time.Duration) (time.Time, error) {
	if d, ok := parseSpan(text); ok {
		return now.Add(direction * d), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s %q is neither a duration (90m, 7d) nor a time (2026-01-31, 2026-01-31T09:00:00Z)", flag, text)
}

// parseSpan reads a duration that has a unit: a bare 30 could be seconds or days.
func parseSpan(text string) (time.Duration, bool) {
	d, ok := policy.ParseDuration(text)
	return d, ok && strings.Trim(text, "0123456789.") != ""
}
