package clients

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// An Entry is one server in a config.
type Entry struct {
	File     *File
	Key      string // the client's name for it
	Project  string // the folder that it is for; empty if it is for all
	Disabled bool
	Guard    *Guard // nil unless the entry runs Sluice

	path    []string // the keys that lead to it
	server  server   // behind the guard, if there is one
	problem error    // why Sluice cannot stand in front of it
}

// A server is what an entry says, with its references as they are written.
type server struct {
	command      []string
	env          []setting
	cwd, envFile string

	url, urlKey, transport string
	headers                []setting
	bearerVariable         string
}

type setting struct{ name, value string }

// Here reports whether the entry is for the current folder alone.
func (e *Entry) Here() bool { return e.Project != "" && SameFile(e.Project, e.File.machine.Project) }

// Remote reports whether the server is a URL.
func (e *Entry) Remote() bool { return e.server.url != "" }

// launchOf finds the object with the command, and the command's key. Zed's older shape nests them.
func launchOf(entry *node) (object *node, key string) {
	if nested := entry.at("command"); nested.is(objectNode) {
		return nested, "path"
	}
	return entry, "command"
}

func (f *File) entry(n *node, project string, path []string) *Entry {
	e := &Entry{File: f, Key: n.key, Project: project, path: path}
	e.Disabled = n.at("disabled").String() == "true" || n.at("enabled").String() == "false"
	launch, key := launchOf(n)
	switch command := launch.at(key); {
	case !command.is(stringNode):
		e.problem = e.readRemote(n)
		return e
	case !launch.at("args").flat(arrayNode) || !launch.at("env").flat(objectNode):
		e.problem = errors.New("its args are not a list of strings, or its env is not an object of strings")
	case n.at("sandboxEnabled").String() == "true":
		e.problem = errors.New("it runs in the client's sandbox, where Sluice could not write its log")
	case slices.ContainsFunc(urlKeys, func(key string) bool { return n.at(key).String() != "" }):
		e.problem = errors.New("it has both a command and a URL; remove one")
	}
	e.server = server{
		command: append([]string{launch.at(key).text}, launch.at("args").strings()...),
		env:     settingsOf(launch.at("env")),
		envFile: n.at("envFile").String(),
	}
	if !f.Client.ignoresCwd {
		e.server.cwd = n.at("cwd").String()
	}
	e.readGuard()
	return e
}

func settingsOf(object *node) (settings []setting) {
	for _, member := range object.members() {
		if member.kind == stringNode || member.text != "null" {
			settings = append(settings, setting{member.key, member.text})
		}
	}
	return settings
}

func valueOf(settings []setting, name string) string {
	if i := slices.IndexFunc(settings, func(s setting) bool { return s.name == name }); i >= 0 {
		return settings[i].value
	}
	return ""
}

var (
	urlKeys = []string{"httpUrl", "serverUrl", "url"}
	// Members by which a client signs in itself, or that would mean something else beside a command.
	notCarried = []string{
		"oauth", "auth", "scopes", "oauth_resource", "authProviderType", "headersHelper", "env_http_headers", "bearer_token",
		"command", "args", "env", "env_vars", "envFile", "cwd", "transport",
	}
)

const bearerKey = "bearer_token_env_var"

func (e *Entry) readRemote(n *node) error {
	keys := slices.DeleteFunc(slices.Clone(urlKeys), func(key string) bool { return n.at(key).String() == "" })
	headers := n.at(e.File.Client.headersKey)
	switch {
	case len(keys) == 0:
		return errors.New("it has no command and no URL, as when an extension provides it")
	case len(keys) > 1:
		return errors.New("it has two URLs; remove one")
	case e.File.Client.headersKey == "":
		return fmt.Errorf("%s does not read a URL from this file", e.File.Client.Name)
	case !headers.flat(objectNode):
		return errors.New("its headers are not an object of strings")
	}
	e.server = server{
		url: n.at(keys[0]).text, urlKey: keys[0], transport: n.at("type").String(),
		headers: settingsOf(headers), bearerVariable: n.at(bearerKey).String(),
	}
	if !strings.Contains(strings.ToLower(e.server.transport), "http") && !slices.Contains([]string{"", "sse"}, e.server.transport) {
		return fmt.Errorf("its type is %q, which Sluice does not speak", e.server.transport)
	}
	if i := slices.IndexFunc(notCarried, func(key string) bool { return n.at(key) != nil }); i >= 0 {
		return fmt.Errorf("it is remote and has %q, which Sluice cannot carry over", notCarried[i])
	}
	return nil
}
