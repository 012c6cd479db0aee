package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/debugger/session"
	"github.com/sluice/sluice/internal/debugger/tools"
	"github.com/sluice/sluice/internal/policy"
)

func (a *app) debuggerCommand() *cobra.Command {
	var allowOpenPort bool
	options, sessions := tools.Options{Version: buildVersion().Version}, &session.Sessions{MaxPause: session.DefaultMaxPause}
	cmd := &cobra.Command{
		Use:   "debugger",
		Short: "Serve debuggers for Python, Go, C, C++, Rust, JavaScript and Wine over MCP, on stdio",
		Long: `An MCP server that is made to sit behind a policy: a tool that is not classed as
execute never evaluates its caller's text. Allowing launch or attach allows any code.`,
		Example: "  sluice run -c debugger.yaml --name debugger -- sluice debugger",
		Args:    cobra.NoArgs,
		RunE: does(func(cmd *cobra.Command, _ []string) error {
			if !slices.Contains(tools.Profiles, options.Profile) {
				return usagef("unknown profile %q; %s", options.Profile, policy.Hint(options.Profile, tools.Profiles))
			}
			sessions.Offers = backends(allowOpenPort)
			return a.serveDebugger(cmd.Context(), sessions, options)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Profile, "profile", "native", "offer the tools of another server, by `NAME`: "+strings.Join(tools.Profiles[1:], ", "))
	flags.BoolVar(&options.AllowExpressions, "allow-expressions", false, "let a profile's milder tools take expressions, such as a breakpoint's condition")
	flags.BoolVar(&options.AllowRaw, "allow-raw", false, "offer the tools that take a debugger's own commands")
	flags.BoolVar(&allowOpenPort, "allow-open-port", false, "debug under Wine even where its port cannot be kept from the network")
	flags.Var(durationFlag{&sessions.MaxPause, true}, "max-pause", "let an attached process run on once it has stood this long with no call; 0 for never")
	return cmd
}

// serveDebugger ends the sessions as soon as the client goes: the SDK would first wait for the calls that wait for them.
func (a *app) serveDebugger(ctx context.Context, sessions *session.Sessions, options tools.Options) error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer sessions.Close()
	options.Done = ctx
	err := tools.NewServer(sessions, options).Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(endOfInput{a.stdin, cancel}), Writer: a.stdout})
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// endOfInput tells when its reader has ended.
type endOfInput struct {
	io.Reader
	ended func()
}

func (e endOfInput) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if err != nil {
		e.ended()
	}
	return n, err
}
