package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/visible"
)

// An operation is one run of a command that is thin over admin.
type operation struct {
	*app
	*admin.Admin
	ctx    context.Context
	cmd    *cobra.Command
	args   []string
	asJSON bool
}

// operate gives cmd the flag --json, and has it run work on the open store.
func (a *app) operate(cmd *cobra.Command, work func(*operation) error) *cobra.Command {
	o := &operation{app: a, cmd: cmd}
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print the result as JSON")
	cmd.RunE = does(func(cmd *cobra.Command, args []string) error {
		return a.withStore(store.Options{}, func(s *store.Store) error {
			o.Admin, o.ctx, o.args = &admin.Admin{Store: s, By: operator()}, cmd.Context(), args
			return work(o)
		})
	})
	return cmd
}

// show prints value as JSON, or else text.
func show[T any](o *operation, value T, text string) error {
	if o.asJSON {
		return writeJSON(o.stdout, value, indented)
	}
	return write(o.stdout, visible.Prose(text)+"\n")
}

// list prints values as JSON, or else a table with a row for each.
func list[T any](o *operation, values []T, heading string, row func(T) []string) error {
	if o.asJSON {
		return writeJSON(o.stdout, values, indented)
	}
	if len(values) == 0 {
		o.logger.Info("there are none in " + o.Store.Dir())
		return nil
	}
	rows := [][]string{strings.Fields(heading)}
	for _, value := range values {
		rows = append(rows, row(value))
	}
	return writeTable(o.stdout, rows)
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: noSubcommand, RunE: showHelp}
	cmd.AddCommand(commands...)
	return cmd
}
