package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice/sluice/internal/quota"
	"github.com/sluice/sluice/internal/store"
)

type retainOptions struct {
	*app
	yes, asJSON bool
}

type retainReport struct {
	RetentionSeconds float64 `json:"retention_seconds"`
	RemovedCalls     int64   `json:"removed_calls"`
}

func (a *app) retainCommand() *cobra.Command {
	o := &retainOptions{app: a}
	cmd := &cobra.Command{
		Use:   "retain [DURATION]",
		Short: "Show or set how long calls stay in the log",
		Long: `Set how long calls stay in the log, and remove the older ones now. What
remains still verifies. Shortening the time asks first. With no DURATION, show it.`,
		Example: "  sluice log retain 30d",
		Args:    cobra.MaximumNArgs(1),
		RunE:    does(o.run),
	}
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print the result as one object")
	return cmd
}

func (o *retainOptions) run(cmd *cobra.Command, args []string) error {
	var keep time.Duration
	if len(args) > 0 {
		var ok bool
		if keep, ok = parseSpan(args[0]); !ok || keep <= 0 || keep > 100*365*quota.Day {
			return usagef("%q is not a time to keep calls for; give a duration with its unit, such as 30d, 12w or 48h", args[0])
		}
	}
	return o.withStore(store.Options{}, func(s *store.Store) error {
		current, err := s.Retention(cmd.Context())
		var removed int64
		if err == nil && keep > 0 {
			removed, err = o.retain(cmd.Context(), s, current, keep)
			current = keep
		}
		switch text := "Calls are kept for " + shortDuration(current) + "."; {
		case err != nil:
			return err
		case o.asJSON:
			return writeJSON(o.stdout, retainReport{current.Seconds(), removed}, indented)
		case keep > 0:
			return write(o.stdout, text+" Removed "+count(removed, "older call")+".\n")
		default:
			return write(o.stdout, text+"\n")
		}
	})
}

func (o *retainOptions) retain(ctx context.Context, s *store.Store, current, keep time.Duration) (removed int64, err error) {
	if keep < current && !o.yes {
		older, err := s.CallsOlderThan(ctx, keep)
		if err != nil {
			return 0, err
		}
		question := fmt.Sprintf("Keep calls for %s instead of %s, and remove %s for good", shortDuration(keep), shortDuration(current), count(older, "older call"))
		if err := o.confirm(ctx, question); err != nil {
			return 0, err
		}
	}
	if err := s.Retain(keep, operator()); err != nil {
		return 0, err
	}
	return s.Prune(ctx)
}

// confirm asks at the terminal, and fails unless the answer is yes.
func (a *app) confirm(ctx context.Context, question string) error {
	if !isTerminal(a.stdin) {
		return usagef("%s? There is no terminal to ask on; add --yes", question)
	}
	fmt.Fprintf(a.stderr, "%s? [y/N] ", question)
	answers := make(chan string, 1)
	go func() { // ends with the process, if ctx is done first
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // the end of input is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was changed")
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// operator names who runs this command, for the log.
func operator() string {
	name := fmt.Sprint("uid ", os.Getuid())
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	if original := os.Getenv("SUDO_USER"); original != "" && original != name {
		name += " (sudo by " + original + ")"
	}
	return name
}
