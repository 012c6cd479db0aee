package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/gateway"
	"github.com/sluice/sluice/internal/store"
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
		return issue(o, func() (admin.Issued, error) { return o.AddGrant(o.args[0], change) })
	})
	set := a.operate(&cobra.Command{
		Use: "set NAME [SERVER[=POLICY]...]", Short: "Replace a grant's servers, its expiry or its mode, keeping its token and counts", Args: cobra.MinimumNArgs(1),
	}, func(o *operation) error {
		change, err := parseGrantChange(o, expires, shadow)
		if err == nil && change.Servers == nil && change.Expires == nil && change.Shadow == nil {
			err = usagef("name the grant's servers, or give --expires or --shadow")
		}
		if err != nil {
			return err
		}
		g, err := o.SetGrant(o.args[0], change)
		return showGrant(o, g, err)
	})
	for _, cmd := range []*cobra.Command{add, set} {
		cmd.Flags().StringVar(&expires, "expires", "", "`WHEN` the token stops working: a duration (8h, 30d), a date, a date and time, or never")
		cmd.Flags().BoolVar(&shadow, "shadow", false, "stop none of its calls, and log what its policies would have done; --shadow=false ends that")
	}
	state := func(use, short string, state store.GrantState) *cobra.Command {
		return a.operate(&cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1)}, func(o *operation) error {
			g, err := o.SetState(o.args[0], state)
			return showGrant(o, g, err)
		})
	}
	return group("grant", "Give each caller of serve a token", add, set,
		a.operate(&cobra.Command{Use: "list", Short: "List the grants", Args: cobra.NoArgs}, listGrants),
		a.operate(&cobra.Command{Use: "rotate NAME", Short: "Give a grant a new token, and end the old one", Args: cobra.ExactArgs(1)},
			func(o *operation) error { return issue(o, func() (admin.Issued, error) { return o.Rotate(o.args[0]) }) }),
		a.operate(&cobra.Command{Use: "unmark NAME [MARK...]", Short: "Clear a grant's marks; NAME may be one of `sluice run`", Args: cobra.MinimumNArgs(1)}, unmark),
		state("revoke NAME", "End a grant for good, at once", store.Revoked),
		state("pause NAME", "Refuse a grant's requests until it is resumed", store.Paused),
		state("resume NAME", "Let a paused grant in again", store.Active),
	)
}

func unmark(o *operation) error {
	cleared, err := o.Unmark(o.ctx, o.args[0], o.args[1:]...)
	if err != nil {
		return err
	}
	return show(o, map[string][]string{"cleared": cleared}, fmt.Sprintf("Cleared %s of the grant %s.", count(len(cleared), "mark"), o.args[0]))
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
	switch expires {
	case "":
	case "never":
		c.Expires = &time.Time{}
	default:
		when, err := parseWhen("--expires", expires, time.Now(), +1)
		if err != nil {
			return c, usageError{err}
		}
		c.Expires = &when
	}
	return c, nil
}

type clientConfig struct {
	Servers map[string]configEntry `json:"mcpServers"`
}

// issue reads the address first: once the token exists, nothing may keep it from being shown.
func issue(o *operation, makeToken func() (admin.Issued, error)) error {
	address, err := o.Address(o.ctx)
	if err != nil {
		return err
	}
	issued, err := makeToken()
	if err != nil {
		return err
	}
	config := clientConfig{map[string]configEntry{}}
	for server := range issued.Servers {
		config.Servers[server] = configEntry{
			Type: "http", URL: cmp.Or(address, "http://"+gateway.DefaultAddress) + "/mcp/" + server,
			Headers: map[string]string{"Authorization": "Bearer " + issued.Token},
		}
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

func showGrant(o *operation, g *store.Grant, err error) error {
	if err != nil {
		return err
	}
	return show(o, g, fmt.Sprintf("The grant %s is %s; servers: %s; expires: %s.", g.Name, grantState(g), cmp.Or(admin.Access(g), "none"), expiry(g)))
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
	grants, err := o.Grants(o.ctx, time.Now())
	if err != nil {
		return err
	}
	return list(o, grants, "NAME STATE EXPIRES SERVERS", func(g *store.Grant) []string {
		return []string{g.Name, grantState(g), expiry(g), admin.Access(g)}
	})
}
