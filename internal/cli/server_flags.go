package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"
	"github.com/tailscale/hujson"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/transport"
)

// serverFlags are what `server add` and `server set` can say.
type serverFlags struct {
	targetFlags
	env, unsetEnv, unsetHeaders []string
	dir, from, tokenName        string
	shared, perCaller, unsetDir bool
}

func (f *serverFlags) addTo(cmd *cobra.Command, changes bool) {
	flags := cmd.Flags()
	f.add(flags)
	flags.StringArrayVar(&f.env, "env", nil, "give the command `NAME=VALUE`; NAME alone takes the value from this shell; or @FILE")
	flags.StringVar(&f.dir, "dir", "", "run the command in `FOLDER` (default: this one, if the command names a file in it)")
	flags.StringVar(&f.from, "from", "", "read the server from `FILE`, or - for stdin, as an MCP client's config has it")
	flags.BoolVar(&f.shared, "shared", false, "let all callers use one process of the command, and so see each other's state")
	flags.BoolVar(&f.perCaller, "per-caller", false, "give each grant its own login or token")
	flags.StringVar(&f.tokenName, "token-name", "", "the `NAME` of the command's variable, or of the header, that takes a login's token (default: Authorization)")
	if changes {
		flags.StringSliceVar(&f.unsetEnv, "unset-env", nil, "remove the variable `NAME`")
		flags.StringSliceVar(&f.unsetHeaders, "unset-header", nil, "remove the header `NAME`")
		flags.BoolVar(&f.unsetDir, "unset-dir", false, "run the command in the gateway's own folder")
	}
}

// parse returns the server's name, and what the flags change of it.
func (f *serverFlags) parse(o *operation) (name string, change admin.ServerChange, err error) {
	given, own, err := f.read(o.cmd, o.args)
	if err != nil {
		return "", change, err
	}
	if len(own) != 1 {
		return "", change, usagef("give the server one name, and put its command after --")
	}
	if given.Env, err = readVariables(f.env); err != nil {
		return "", change, err
	}
	if f.from != "" {
		entry, err := readEntry(f.from)
		if err != nil {
			return "", change, err
		}
		given.Env, given.Headers = append(entry.Env, given.Env...), append(entry.Headers, given.Headers...)
		if len(given.Command) == 0 && given.URL == "" {
			given.Command, given.URL = entry.Command, entry.URL
		}
		f.dir = cmp.Or(f.dir, entry.Dir)
	}
	if o.isRemote() {
		given.Dir = f.dir // paths are those of the gateway's host
	} else if err := f.anchor(&given); err != nil {
		return "", change, err
	}
	change = admin.ServerChange{Target: given, TokenName: f.tokenName, UnsetEnv: f.unsetEnv, UnsetHeaders: f.unsetHeaders, UnsetDir: f.unsetDir}
	if o.cmd.Flags().Changed("per-caller") {
		change.PerCaller = &f.perCaller
	}
	if o.cmd.Flags().Changed("shared") {
		change.Shared = &f.shared
	}
	return own[0], change, nil
}

// anchor makes a command mean the same wherever the gateway is started.
func (f *serverFlags) anchor(t *transport.Target) (err error) {
	here := func(word string) bool {
		_, err := os.Stat(word)
		return err == nil && !filepath.IsAbs(word)
	}
	if len(t.Command) > 0 && f.dir == "" && !f.unsetDir && slices.ContainsFunc(t.Command[1:], here) {
		f.dir = "."
	}
	if f.dir != "" {
		t.Dir, err = filepath.Abs(f.dir)
	}
	if len(t.Command) > 0 && filepath.Base(t.Command[0]) != t.Command[0] && !filepath.IsAbs(t.Command[0]) && err == nil {
		t.Command[0], err = filepath.Abs(filepath.Join(t.Dir, t.Command[0]))
	}
	return err
}

// readVariables reads NAME=VALUE, NAME, and files as dotenv has them.
func readVariables(values []string) (all []string, err error) {
	for _, value := range values {
		lines, err := expand([]string{value})
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			name, text, valued := strings.Cut(line, "=")
			if strings.HasPrefix(value, "@") {
				name, text = strings.TrimSpace(strings.TrimPrefix(name, "export ")), unquote(strings.TrimSpace(text))
			}
			if !valued {
				if text, valued = os.LookupEnv(name); !valued { // it may be a stray secret, so it is not quoted
					return nil, usagef("variable %d of --env is neither NAME=VALUE nor the name of one that is exported in this shell", len(all)+1)
				}
			}
			all = append(all, name+"="+text)
		}
	}
	return all, nil
}

// unquote drops the quotes around a value in a dotenv file, or a comment after it.
func unquote(text string) string {
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		if end := strings.LastIndexByte(text, text[0]); end > 0 {
			return text[1:end]
		}
	}
	text, _, _ = strings.Cut(text, " #")
	return strings.TrimSpace(text)
}

// A configEntry is one server in an MCP client's config.
type configEntry struct {
	Type    string            `json:"type,omitzero"`
	Command string            `json:"command,omitzero"`
	Args    []string          `json:"args,omitzero"`
	Env     map[string]string `json:"env,omitzero"`
	Cwd     string            `json:"cwd,omitzero"`
	URL     string            `json:"url,omitzero"`
	Headers map[string]string `json:"headers,omitzero"`
}

func readEntry(path string) (t transport.Target, err error) {
	text, err := readText(path)
	if err != nil {
		return t, err
	}
	var entry configEntry
	standard, err := hujson.Standardize([]byte(text + "\n"))
	if err == nil {
		err = json.Unmarshal(standard, &entry, json.RejectUnknownMembers(true))
	}
	if err != nil { // the parsers' own words could quote a secret
		cause := "it is not valid JSON"
		if e, ok := errors.AsType[*json.SemanticError](err); ok {
			cause = fmt.Sprintf("%q is unknown or of the wrong type", e.JSONPointer)
		}
		return t, fmt.Errorf(`%s is not one server's entry: %s; write {"command", "args", "env", "cwd"} or {"url", "headers"}, with text for values`, path, cause)
	}
	t = transport.Target{URL: entry.URL, Dir: entry.Cwd}
	if entry.Command != "" {
		t.Command = append([]string{entry.Command}, entry.Args...)
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Env)) {
		t.Env = append(t.Env, name+"="+entry.Env[name])
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Headers)) {
		t.Headers = append(t.Headers, name+": "+entry.Headers[name])
	}
	return t, nil
}
