package cli

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/admin"
)

// filterFlags pick calls from the log.
type filterFlags struct{ typed admin.Query }

func (f *filterFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.typed.Since, "since", "", "only calls since `WHEN`: a duration ago (90m, 7d), a date, or a date and time")
	flags.StringVar(&f.typed.Until, "until", "", "only calls before `WHEN`")
	flags.StringVar(&f.typed.Server, "server", "", "only calls to the server `NAME`")
	flags.StringVar(&f.typed.Grant, "grant", "", "only calls of the grant `NAME`")
	flags.StringVar(&f.typed.Tool, "tool", "", "only calls of the tool `NAME`")
	flags.StringVar(&f.typed.Verdict, "verdict", "", "only calls logged with this `VERDICT`: "+strings.Join(admin.VerdictNames(), ", "))
	completeWith(cmd, "verdict", admin.VerdictNames())
}

func completeWith(cmd *cobra.Command, flag string, words []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// query checks the flags, and makes their times absolute.
func (f *filterFlags) query() (admin.Query, error) {
	q, now, errs := f.typed, time.Now(), [3]error{}
	q.Since, errs[0] = absoluteTime("--since", q.Since, now, -1)
	q.Until, errs[1] = absoluteTime("--until", q.Until, now, -1)
	_, errs[2] = q.Filter(now)
	if err := cmp.Or(errs[:]...); err != nil {
		return q, usageError{err}
	}
	return q, nil
}

// absoluteTime reads a time by this machine's clock and zone, and spells it so that any other reads the same. Empty stays empty.
func absoluteTime(flag, text string, now time.Time, direction time.Duration) (string, error) {
	if text == "" {
		return "", nil
	}
	when, err := admin.ParseWhen(flag, text, now, direction)
	return when.Format(time.RFC3339Nano), err
}
