package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/visible"
)

func (a *app) serverCommand() *cobra.Command {
	var adding, setting serverFlags
	add := a.operate(&cobra.Command{
		Use:   "add NAME (-- COMMAND [ARG...] | --upstream URL | --from FILE)",
		Short: "Register a server, reachable or not",
		Example: `  sluice server add files -- npx -y @modelcontextprotocol/server-filesystem /srv/app
  sluice server add github --env GITHUB_TOKEN -- github-mcp-server stdio
  sluice server add tracker --upstream https://mcp.example.com/mcp --header @headers.txt`,
	}, adding.addServer)
	adding.addTo(add, false)
	set := a.operate(&cobra.Command{
		Use:   "set NAME [-- COMMAND [ARG...]]",
		Short: "Change a server's target or secrets, keeping its grants and counts",
		Long: `Change what is given, and keep the rest. The server's sessions start anew.
Headers do not follow a server to another origin unless they are given again.`,
	}, setting.setServer)
	setting.addTo(set, true)

	var yes bool
	remove := a.operate(&cobra.Command{Use: "remove NAME", Short: "Remove a server, also from its grants", Args: cobra.ExactArgs(1)},
		func(o *operation) error { return removeServer(o, yes) })
	remove.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")

	return group("server", "Register the servers that serve offers", add, set, a.acceptCommand(), remove,
		a.operate(&cobra.Command{Use: "list", Short: "List the servers", Args: cobra.NoArgs}, listServers),
		a.operate(&cobra.Command{Use: "show NAME", Short: "Show a server, with its credentials masked", Args: cobra.ExactArgs(1)},
			func(o *operation) error { return showServer(o, o.args[0], "") }),
	)
}

func (f *serverFlags) addServer(o *operation) error {
	name, change, err := f.parse(o)
	if err != nil {
		return err
	}
	var settings admin.ServerSettings
	if err = change(&settings); err == nil {
		err = settings.Check()
	}
	if err != nil {
		return usageError{err}
	}
	if err := o.AddServer(name, settings); err != nil {
		return err
	}
	return showServer(o, name, "Added")
}

func (f *serverFlags) setServer(o *operation) error {
	name, change, err := f.parse(o)
	if err == nil {
		err = o.SetServer(name, change)
	}
	if err != nil {
		return err
	}
	return showServer(o, name, "Set")
}

func showServer(o *operation, name, verb string) error {
	servers, err := o.Servers(o.ctx, name)
	if err != nil {
		return err
	}
	s := servers[0]
	if verb != "" {
		return show(o, s, fmt.Sprintf("%s the server %s: %s", verb, name, targetText(s)))
	}
	text := "name:     " + s.Name + "\ntarget:   " + targetText(s)
	if s.Dir != "" {
		text += "\ndir:      " + visible.Line(s.Dir)
	}
	for _, part := range []struct {
		label  string
		values []string
	}{
		{"env", s.Env}, {"header", s.Headers},
		{"children", []string{isolation(s)}}, {"grant", s.Grants}, {"updated", []string{localTime(s.Updated)}},
	} {
		for _, value := range part.values {
			text += fmt.Sprintf("\n%-9s %s", part.label+":", visible.Line(value))
		}
	}
	return show(o, s, text)
}

func targetText(s admin.ServerInfo) string { return s.URL + commandLine(s.Command) }

func commandLine(command []string) string {
	var words []string
	for _, word := range command {
		if word == "" || strings.ContainsAny(word, " \t\n\"'") {
			word = strconv.Quote(word)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func isolation(s admin.ServerInfo) string {
	switch {
	case s.URL != "":
		return "none"
	case s.Shared:
		return "shared"
	default:
		return "one each"
	}
}

func listServers(o *operation) error {
	servers, err := o.Servers(o.ctx)
	if err != nil {
		return err
	}
	return list(o, servers, "NAME GRANTS CHILDREN TARGET", func(s admin.ServerInfo) []string {
		return []string{s.Name, strconv.Itoa(len(s.Grants)), isolation(s), targetText(s)}
	})
}

func removeServer(o *operation, yes bool) error {
	name := o.args[0]
	grants, err := o.GrantsOf(o.ctx, name)
	if err == nil && len(grants) > 0 && !yes {
		err = o.confirm(o.ctx, fmt.Sprintf("Remove the server %s, and take it from %s", name, count(len(grants), "grant")))
	}
	if err == nil {
		err = o.RemoveServer(name)
	}
	if err != nil {
		return err
	}
	return show(o, map[string]string{"removed": name}, "Removed the server "+name+".")
}
