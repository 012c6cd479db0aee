package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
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
	dir, from                   string
	shared                      bool
}

func (f *serverFlags) addTo(cmd *cobra.Command, changes bool) {
	flags := cmd.Flags()
	f.add(flags)
	flags.StringArrayVar(&f.env, "env", nil, "give the command `NAME=VALUE`; NAME alone takes the value from this shell; or @FILE")
	flags.StringVar(&f.dir, "dir", "", "run the command in `FOLDER` (default: this one, if the command names a file in it)")
	flags.StringVar(&f.from, "from", "", "read the server from `FILE`, or - for stdin, as an MCP client's config has it")
	flags.BoolVar(&f.shared, "shared", false, "let all callers use one process of the command, and so see each other's state")
	if changes {
		flags.StringSliceVar(&f.unsetEnv, "unset-env", nil, "remove the variable `NAME`")
		flags.StringSliceVar(&f.unsetHeaders, "unset-header", nil, "remove the header `NAME`")
	}
}

// parse returns the server's name, and a function that applies the flags to its settings.
func (f *serverFlags) parse(o *operation) (name string, change func(*admin.ServerSettings) error, err error) {
	given, own, err := f.read(o.cmd, o.args)
	if err != nil {
		return "", nil, err
	}
	if len(own) != 1 {
		return "", nil, usagef("give the server one name, and put its command after --")
	}
	if given.Env, err = readVariables(f.env); err != nil {
		return "", nil, err
	}
	if f.from != "" {
		entry, err := readEntry(f.from)
		if err != nil {
			return "", nil, err
		}
		given.Env, given.Headers = append(entry.Env, given.Env...), append(entry.Headers, given.Headers...)
		if len(given.Command) == 0 && given.URL == "" {
			given.Command, given.URL = entry.Command, entry.URL
		}
		f.dir = cmp.Or(f.dir, entry.Dir)
	}
	if err := f.anchor(&given); err != nil {
		return "", nil, err
	}
	return own[0], func(s *admin.ServerSettings) error {
		if o.cmd.Flags().Changed("shared") || given.URL != "" {
			s.Shared = f.shared
		}
		return f.apply(given, &s.Target, o.logger.Warn)
	}, nil
}

// anchor makes a command mean the same wherever the gateway is started.
func (f *serverFlags) anchor(t *transport.Target) (err error) {
	here := func(word string) bool {
		_, err := os.Stat(word)
		return err == nil && !filepath.IsAbs(word)
	}
	if len(t.Command) > 0 && f.dir == "" && slices.ContainsFunc(t.Command[1:], here) {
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

func origin(text string) string {
	u, err := url.Parse(text)
	if err != nil {
		return text
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}

func (f *serverFlags) apply(given transport.Target, t *transport.Target, warn func(string, ...any)) (err error) {
	if len(given.Command) > 0 || given.URL != "" {
		if origin(given.URL) != origin(t.URL) && len(t.Headers) > 0 {
			t.Headers = nil
			warn("the server's earlier headers are dropped, since they were for another origin")
		}
		if t.Command, t.URL = given.Command, given.URL; t.URL != "" {
			t.Env, t.Dir = nil, ""
		}
	}
	t.Dir = cmp.Or(given.Dir, t.Dir)
	if t.Env, err = update(t.Env, given.Env, f.unsetEnv, "=", func(a, b string) bool { return a == b }); err == nil {
		t.Headers, err = update(t.Headers, given.Headers, f.unsetHeaders, ":", strings.EqualFold)
	}
	return err
}

// update replaces and removes, by name, in a list of names and values.
func update(list, set, unset []string, separator string, same func(a, b string) bool) ([]string, error) {
	index := func(entry string) int {
		name, _, _ := strings.Cut(entry, separator)
		return slices.IndexFunc(list, func(old string) bool {
			oldName, _, _ := strings.Cut(old, separator)
			return same(oldName, name)
		})
	}
	for _, name := range unset {
		at := index(name)
		if at < 0 {
			return nil, fmt.Errorf("the server has no %q to remove; see `sluice server show`", name)
		}
		list = slices.Delete(list, at, at+1)
	}
	for _, entry := range set {
		if at := index(entry); at >= 0 {
			list[at] = entry
		} else {
			list = append(list, entry)
		}
	}
	return list, nil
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
