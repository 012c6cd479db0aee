package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/caller"
	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/visible"
	"github.com/sluice/sluice/internal/wire"
)

type callOptions struct {
	*app
	guardOptions
	repeat   int
	asJSON   bool
	revision string
}

func (a *app) callCommand() *cobra.Command {
	o := &callOptions{app: a, repeat: 1}
	cmd := &cobra.Command{
		Use:   "call [-c POLICY] [flags] TOOL [KEY=TEXT | KEY:=JSON]... (-- COMMAND [ARG...] | --upstream URL)",
		Short: "Make a tool call through the gate, and show its verdict and result",
		Long: `Call one of an MCP server's tools, as an agent would.
The call is real: if it is allowed it runs, takes quota and is logged.
Without a policy every call is allowed.

The exit status is 0 if every call was allowed and succeeded, and 1 otherwise.`,
		Example: `  sluice call -c policy.yaml read_text_file path=/srv/app/go.mod head:=3 -- npx -y @modelcontextprotocol/server-filesystem /srv/app`,
		RunE:    does(o.run),
	}
	cmd.Flags().Var(countFlag{&o.repeat, anyCount}, "repeat", "make the call this many times, in one session")
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print an array with an object for each call")
	cmd.Flags().StringVar(&o.revision, "protocol", "", "ask for this `REVISION` of MCP, such as 2026-07-28 (default: one that the server speaks)")
	o.addFlags(cmd.Flags())
	a.addLoginFlag(cmd.Flags())
	return cmd
}

func (o *callOptions) run(cmd *cobra.Command, args []string) error {
	words, err := o.takeTarget(cmd, args)
	if err != nil {
		return err
	}
	if len(words) == 0 || words[0] == "" {
		return usagef("name the tool to call, before --")
	}
	arguments, err := parseArguments(words[1:])
	if err == nil {
		err = caller.CheckRevision(o.revision)
	}
	if err != nil {
		return usageError{err}
	}
	p := policy.AllowAll()
	if cmd.Flags().Changed("config") {
		if p, err = o.loadPolicy(&o.file); err != nil {
			return err
		}
	}
	c := &caller.Caller{}
	o.config.Observe = c.Observe
	return o.withGuard(cmd.Context(), &o.guardOptions, func() (err error) {
		if c.Dial, err = o.dialer(&o.guardOptions, false); err != nil {
			return err
		}
		if err := c.Connect(cmd.Context(), gate.New(o.config, p), o.revision); err != nil {
			return err
		}
		err = o.callRepeatedly(cmd.Context(), c, words[0], arguments)
		return cmp.Or(c.Close(), err)
	})
}

func (o *callOptions) callRepeatedly(ctx context.Context, c *caller.Caller, tool string, arguments wire.Value) error {
	var reports []caller.Report
	var failed error
	for i := 0; i < o.repeat && ctx.Err() == nil && !c.Ended(); i++ {
		report := c.Call(ctx, tool, arguments)
		if report.Verdict != policy.Allowed && !report.Shadow || report.Error != "" || wire.Value(report.Result).Peek("isError").True() {
			failed = errReported
		}
		if o.asJSON {
			reports = append(reports, report)
		} else if err := write(o.stdout, visible.Prose(report.String())); err != nil {
			return err
		}
	}
	if o.asJSON {
		return cmp.Or(writeJSON(o.stdout, reports, indented), failed)
	}
	return cmp.Or(failed, ctx.Err())
}

// parseArguments makes an object of KEY=TEXT and KEY:=JSON words.
func parseArguments(words []string) (wire.Value, error) {
	arguments, seen := wire.Value("{}"), map[string]bool{}
	for _, word := range words {
		key, text, found := strings.Cut(word, "=")
		key, isJSON := strings.CutSuffix(key, ":")
		value := jsontext.Value(text)
		var err error
		switch {
		case !found || key == "":
			return nil, fmt.Errorf("%.80q is not an argument; write KEY=TEXT or KEY:=JSON", word)
		case seen[key]:
			return nil, fmt.Errorf("the argument %q is given twice; for a list write %s:='[…]'", key, key)
		case isJSON:
			err = value.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false))
		default:
			value, err = jsontext.AppendQuote(nil, text)
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && isJSON {
			return nil, fmt.Errorf("the value of %s is not valid JSON (%w); for plain text write %s=TEXT", key, syntax.Err, key)
		} else if err != nil {
			return nil, fmt.Errorf("the value of %s is not UTF-8 text", key)
		}
		arguments, seen[key] = arguments.With(wire.Value(value), key), true
	}
	return arguments, nil
}
