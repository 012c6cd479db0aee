package console

import (
	"errors"
	"regexp"
	"strings"

	"github.com/mattn/go-shellwords"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/secret"
)

type serverForm struct {
	Commands bool
	Info     *admin.ServerInfo // nil for a new one
}

// Names returns the names of variables or headers.
func (serverForm) Names(entries []string) (names []string) {
	for _, entry := range entries {
		names = append(names, entry[:max(strings.IndexAny(entry, "=:"), 0)])
	}
	return names
}

var singleQuoted = regexp.MustCompile(`'[^']*'`)

// readServer reads the fields of the chosen kind, and ignores the other's.
func (v *visit) readServer() (c admin.ServerChange, err error) {
	c.PerCaller, c.TokenName = new(v.field("per_caller") != ""), v.field("token_name")
	if v.field("kind") != "command" {
		c.URL, c.Headers, c.UnsetHeaders = v.field("url"), lines(v.field("headers")), v.r.PostForm["unset_headers"]
	} else {
		c.Env, c.Dir, c.UnsetEnv, c.Shared = lines(v.field("env")), v.field("dir"), v.r.PostForm["unset_env"], new(v.field("shared") != "")
		c.UnsetDir = v.field("unset_dir") != ""
		parser := shellwords.NewParser()
		switch c.Command, err = parser.Parse(v.field("command")); {
		case err != nil:
			return c, wrong("command", "the command has a quote or a bracket that is not closed")
		case parser.Position >= 0:
			return c, wrong("command", "the command is not run by a shell; put ; & | < and > in quotes, or write sh -c '…'")
		case strings.ContainsAny(v.field("command"), "“”‘’"):
			return c, wrong("command", "the command has curly quotes; use straight ones")
		case strings.Contains(singleQuoted.ReplaceAllString(v.field("command"), ""), `\`):
			return c, wrong("command", "the command has a backslash, which would be lost; put that word in single quotes")
		}
	}
	for _, field := range []string{"url", "headers", "command", "env"} {
		if strings.Contains(v.field(field), secret.Masked) {
			return c, wrong(field, "this has "+secret.Masked+" in place of a secret; type the secret itself")
		}
	}
	return c, nil
}

func addServer(v *visit) error {
	name := v.field("name")
	change, err := v.readServer()
	if err == nil && change.URL == "" && len(change.Command) == 0 {
		err = wrong(map[bool]string{true: "command", false: "url"}[v.field("kind") == "command"], "give the server's URL or its command")
	}
	if err == nil {
		err = v.AddServer(name, admin.ServerSettings{Target: change.Target, Shared: change.Shared != nil && *change.Shared, PerCaller: *change.PerCaller, TokenName: change.TokenName})
	}
	if v.home = "/start"; err != nil {
		return v.again("server", err, showStart)
	}
	return v.scan(name, link("/start", "server", name))
}

// scan leads on also if the server does not answer: the next page says why.
func (v *visit) scan(name, next string) error {
	err := v.Scan(v.ctx, name)
	if _, silent := errors.AsType[admin.UpstreamError](err); silent {
		return v.done(next, "")
	} else if err != nil {
		return err
	}
	return v.done(next, "%s answered, and listed its tools. None was called.", name)
}

func scanServer(v *visit) error {
	if v.guided() {
		return v.scan(v.name(), link("/start", "server", v.name()))
	}
	return v.scan(v.name(), at("servers", v.name()))
}

func showServerSettings(v *visit) error {
	info, err := v.serverInfo()
	if err != nil {
		return err
	}
	return v.render("server-settings", page{Title: "Settings of " + v.name(), Section: "servers"}, serverForm{!v.NoCommands, info})
}

func setServer(v *visit) error {
	change, err := v.readServer()
	var warning string
	if err == nil {
		warning, err = v.SetServer(v.name(), change)
	}
	if v.home = at("servers", v.name(), "settings"); err != nil {
		return v.again("server", err, showServerSettings)
	} else if warning != "" {
		return v.done(v.home, "Saved. %s", sentence(warning))
	}
	return v.scan(v.name(), at("servers", v.name()))
}

func removeServer(v *visit) error {
	if err := v.RemoveServer(v.name()); err != nil {
		return err
	}
	return v.done("/servers", "The server %s is removed.", v.name())
}
