package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/gateway"
	"github.com/sluice/sluice/internal/hub"
	"github.com/sluice/sluice/internal/store"
)

type serveOptions struct {
	*app
	limitOptions
	listening gateway.Options
	publicURL string
}

func (a *app) serveCommand() *cobra.Command {
	o := &serveOptions{app: a, limitOptions: limitOptions{limits: hub.DefaultOptions()}}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway: a URL for each registered server, and a token for each caller",
		Long: `Serve each registered server at /mcp/SERVER, to the grants that may reach it.
Changes to servers, policies and grants take effect while it runs. On SIGTERM it
refuses new requests, and lets open calls finish.`,
		Args: cobra.NoArgs,
		RunE: does(o.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.listening.Address, "listen", gateway.DefaultAddress, "the `HOST:PORT` to listen on; port 0 picks one")
	flags.StringVar(&o.listening.TLSCert, "tls-cert", "", "serve TLS with the certificate in this PEM `FILE`")
	flags.StringVar(&o.listening.TLSKey, "tls-key", "", "and the key in this `FILE`")
	flags.BoolVar(&o.listening.BehindProxy, "behind-proxy", false, "a proxy ends TLS, so clear text may use a public address")
	flags.StringVar(&o.publicURL, "public-url", "", "the `URL` that callers use, if it is not the address; it goes into their configs")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	addListeningFlags(flags, &o.listening, &o.limits)
	o.addLimitFlags(flags)
	return cmd
}

func addListeningFlags(flags *pflag.FlagSet, listening *gateway.Options, limits *hub.Options) {
	listening.HeaderTimeout = gateway.DefaultHeaderTimeout
	flags.StringSliceVar(&listening.Hosts, "allow-host", nil, "also answer to this `NAME` in the Host header")
	flags.StringSliceVar(&listening.Origins, "allow-origin", nil, "let web pages of this `ORIGIN` in")
	flags.Var(durationFlag{d: &listening.HeaderTimeout}, "header-timeout", "how long an HTTP request's headers may take")
	flags.Var(durationFlag{d: &limits.Endpoint.Body}, "body-timeout", "how long its body may take")
	flags.Var(durationFlag{d: &limits.Endpoint.Idle}, "idle-timeout", "end an HTTP session, and its child, that has been idle this long")
	flags.Var(countFlag{&limits.Endpoint.Sessions, anyCount}, "max-sessions", "limit on one grant's HTTP sessions with one server")
	flags.Var(countFlag{&limits.Children, anyCount}, "max-children", "limit on the processes of servers that are commands")
	flags.Var(countFlag{&limits.ChildrenPerGrant, anyCount}, "max-children-per-grant", "limit on those of one grant")
}

func (a *app) listenAs(listening gateway.Options, limits hub.Options) (*gateway.Gateway, error) {
	listening.Logger, listening.BodyTimeout = a.logger, limits.Endpoint.Body
	return gateway.Listen(listening)
}

func (o *serveOptions) run(cmd *cobra.Command, _ []string) error {
	if o.publicURL != "" {
		u, err := url.Parse(o.publicURL)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" {
			return usagef("--public-url must be like https://mcp.example.com")
		}
		o.listening.Hosts = append(o.listening.Hosts, u.Host)
	}
	o.limits.Logger = o.logger
	defer runtime.KeepAlive(ballast())
	return o.withStore(o.storage, func(s *store.Store) error {
		return o.withApprovals(s, false, func(approvals gate.Approvals) error {
			o.limits.Approvals = approvals
			return o.serve(cmd.Context(), s)
		})
	})
}

func (o *serveOptions) serve(ctx context.Context, s *store.Store) error {
	h, err := hub.Open(ctx, s, o.limits)
	if err != nil {
		return err
	}
	g, err := o.listenAs(o.listening, o.limits)
	if err != nil {
		return err
	}
	defer g.Close()
	if err := (&admin.Admin{Store: s}).NoteAddress(cmp.Or(strings.TrimSuffix(o.publicURL, "/"), g.URL())); err != nil {
		o.logger.Warn("the configs of new grants will not have this address: " + err.Error())
	}
	fmt.Fprintln(o.stderr, "listening on", g.URL())
	// A revocation must hold while calls drain, too.
	return alongside(context.WithoutCancel(ctx), func(context.Context) error {
		return g.Serve(ctx, gateway.Routes(h), o.limits.Gate.Drain, h.Drain)
	}, h.Follow, s.KeepPruned)
}
