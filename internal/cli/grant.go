package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/gateway"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/visible"
)

func (a *app) grantCommand() *cobra.Command {
	var expires string
	var shadow bool
	add := a.operate(&cobra.Command{
		Use:     "add NAME SERVER[=POLICY]...",
		Short:   "Issue a grant, and print its token and a client's config",
		Long:    "The policy for a server is by default the one of the same name. The token is shown only this once.",
		Example: "  sluice grant add ci files=read-only tracker --expires 30d",
		Args:    cobra.MinimumNArgs(2),
	}, func(o *operation) error {
		change, err := parseGrantChange(o, expires, shadow)
		if err != nil {
			return err
		}
		return issue(o, api.AddGrant, api.NewGrant{Name: o.args[0], GrantChange: change})
	})
	set := a.operate(&cobra.Command{
		Use: "set NAME [SERVER[=POLICY]...]", Short: "Replace a grant's servers, its expiry or its mode, keeping its token and counts", Args: cobra.MinimumNArgs(1),
	}, func(o *operation) error {
		change, err := parseGrantChange(o, expires, shadow)
		if err == nil && change.Servers == nil && change.Expires == "" && change.Shadow == nil {
			err = usagef("name the grant's servers, or give --expires or --shadow")
		}
		if err != nil {
			return err
		}
		return act(o, api.SetGrant, api.GrantPatch{Named: o.named(), GrantChange: change}, describeGrant)
	})
	for _, cmd := range []*cobra.Command{add, set} {
		cmd.Flags().StringVar(&expires, "expires", "", "`WHEN` the token stops working: a duration (8h, 30d), a date, a date and time, or never")
		cmd.Flags().BoolVar(&shadow, "shadow", false, "stop none of its calls, and log what its policies would have done; --shadow=false ends that")
	}
	state := func(use, short string, route *api.Route[api.Named, *store.Grant]) *cobra.Command {
		return a.operate(&cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1)}, func(o *operation) error {
			return act(o, route, o.named(), describeGrant)
		})
	}
	return group("grant", "Give each caller of serve a token", add, set,
		a.operate(&cobra.Command{Use: "list", Short: "List the grants", Args: cobra.NoArgs}, listGrants),
		a.operate(&cobra.Command{Use: "rotate NAME", Short: "Give a grant a new token, and end the old one", Args: cobra.ExactArgs(1)},
			func(o *operation) error { return issue(o, api.RotateGrant, o.named()) }),
		a.operate(&cobra.Command{Use: "unmark NAME [MARK...]", Short: "Clear a grant's marks; NAME may be one of `sluice run`", Args: cobra.MinimumNArgs(1)}, unmark),
		state("revoke NAME", "End a grant for good, at once", api.RevokeGrant),
		state("pause NAME", "Refuse a grant's requests until it is resumed", api.PauseGrant),
		state("resume NAME", "Let a paused grant in again", api.ResumeGrant),
	)
}

func unmark(o *operation) error {
	return act(o, api.UnmarkGrant, api.Unmarking{Named: o.named(), Marks: o.args[1:]}, func(c api.Cleared) string {
		return fmt.Sprintf("Cleared %s of the grant %s.", visible.Count(len(c.Marks), "mark"), o.args[0])
	})
}

func parseGrantChange(o *operation, expires string, shadow bool) (c admin.GrantChange, err error) {
	if o.cmd.Flags().Changed("shadow") {
		c.Shadow = &shadow
	}
	for _, word := range o.args[1:] {
		server, policy, named := strings.Cut(word, "=")
		if _, twice := c.Servers[server]; twice || server == "" || named && policy == "" {
			return c, usagef("%q will not do; name each server once, as SERVER or SERVER=POLICY", word)
		}
		if c.Servers == nil {
			c.Servers = map[string]string{}
		}
		c.Servers[server] = cmp.Or(policy, server)
	}
	if c.Expires = expires; expires != "never" {
		if c.Expires, err = absoluteTime("--expires", expires, time.Now(), +1); err != nil {
			return c, usageError{err}
		}
	}
	return c, nil
}

type clientConfig struct {
	Servers map[string]configEntry `json:"mcpServers"`
}

// issue runs a route that makes a token, and shows that in a client's config.
func issue[In any](o *operation, route *api.Route[In, admin.Issued], in In) error {
	issued, err := route.Call(o.ctx, o.conn, in)
	if err != nil {
		return err
	}
	config := clientConfig{map[string]configEntry{}}
	for name, url := range issued.URLs(cmp.Or(issued.Gateway, "http://"+gateway.DefaultAddress)) {
		config.Servers[name] = configEntry{Type: "http", URL: url, Headers: map[string]string{"Authorization": "Bearer " + issued.Token}}
	}
	text, err := json.Marshal(config, indented, json.Deterministic(true))
	if err != nil {
		return err
	}
	return show(o, struct {
		admin.Issued
		Config clientConfig `json:"config"`
	}{issued, config}, fmt.Sprintf("The token of the grant %s, shown only this once:\n\n  %s\n\nFor the caller's MCP client:\n\n%s", issued.Name, issued.Token, text))
}

func describeGrant(g *store.Grant) string {
	return fmt.Sprintf("The grant %s is %s; servers: %s; expires: %s.", g.Name, grantState(g), cmp.Or(g.Access(), "none"), expiry(g))
}

func grantState(g *store.Grant) string {
	if g.Shadow {
		return string(g.State) + " (shadow)"
	}
	return string(g.State)
}

func expiry(g *store.Grant) string {
	if g.Expires.IsZero() {
		return "never"
	}
	return localTime(g.Expires)
}

func listGrants(o *operation) error {
	return list(o, api.ListGrants, api.Paging{}, "NAME STATE EXPIRES SERVERS", func(g *store.Grant) []string {
		return []string{g.Name, grantState(g), expiry(g), g.Access()}
	})
}
