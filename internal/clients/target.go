package clients

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/joho/godotenv"

	"github.com/sluice/sluice/internal/rewrite"
	"github.com/sluice/sluice/internal/transport"
)

// A dialect is a client's way of referring to variables.
type dialect int

const (
	literal dialect = iota
	braced          // ${NAME} and ${NAME:-default}; an unset one stays as it is
	shell           // those, and $NAME
	editor          // ${env:NAME}, ${userHome}, ${workspaceFolder} and the like
)

var reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}]*\}|\$[A-Za-z_]\w*`) })

// An expander fills in an entry's references, and keeps the first that it cannot.
type expander struct {
	entry *Entry
	err   error
}

// Target returns the server as its client would start or reach it now, or why
// Sluice cannot. For a protected entry it is the server behind the guard.
func (e *Entry) Target() (t transport.Target, err error) {
	if e.problem != nil {
		return t, e.problem
	}
	x, s := &expander{entry: e}, e.server
	if e.Remote() {
		t.URL = x.expand(s.url)
		for _, header := range s.headers {
			t.Headers = append(t.Headers, header.name+": "+x.expand(header.value))
		}
		if s.bearerVariable != "" {
			token := e.File.machine.getenv(s.bearerVariable)
			if token == "" {
				return t, fmt.Errorf("its token is in $%s, which is not set here", s.bearerVariable)
			}
			t.Headers = append(t.Headers, "Authorization: Bearer "+token)
		}
		slices.Sort(t.Headers)
		return t, cmp.Or(x.err, t.Check())
	}
	t.Dir, t.Env = x.dir(), x.env()
	for _, word := range s.command {
		t.Command = append(t.Command, x.expand(word))
	}
	if len(t.Command) > 0 && strings.ContainsAny(t.Command[0], "/"+string(filepath.Separator)) {
		t.Command[0] = within(t.Dir, t.Command[0])
	}
	return t, cmp.Or(x.err, t.Check())
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (x *expander) project() string {
	if x.entry.Project == "" || x.entry.Here() {
		return x.entry.File.machine.Project
	}
	return x.entry.Project
}

func (x *expander) dir() string { return within(x.project(), x.expand(x.entry.server.cwd)) }

func (x *expander) env() (settings []string) {
	values := map[string]string{}
	if file := x.entry.server.envFile; file != "" {
		data, err := rewrite.Read(within(x.project(), x.expand(file)))
		if err != nil {
			x.err = cmp.Or(x.err, fmt.Errorf("its envFile cannot be read: %w", err))
		}
		read, err := godotenv.Unmarshal(strings.TrimPrefix(string(data), "\ufeff"))
		if maps.Copy(values, read); err != nil { // whose text quotes the file
			x.err = cmp.Or(x.err, fmt.Errorf("its envFile, %s, has a line that is not NAME=VALUE", file))
		}
	}
	for _, s := range x.entry.server.env {
		values[s.name] = x.expand(s.value)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		settings = append(settings, name+"="+values[name])
	}
	return settings
}

func (x *expander) expand(text string) string {
	m, dialect := x.entry.File.machine, x.entry.File.Client.variables
	return reference().ReplaceAllStringFunc(text, func(ref string) string {
		name := strings.Trim(ref, "${}")
		if dialect == literal || dialect != shell && ref[1] != '{' {
			return ref
		} else if dialect == editor {
			return x.editorVariable(name)
		}
		name, fallback, hasFallback := strings.Cut(name, ":-")
		if value, set := m.Lookup(name); set || hasFallback {
			return cmp.Or(value, fallback)
		}
		return ref
	})
}

func (x *expander) editorVariable(name string) string {
	m := x.entry.File.machine
	if variable, found := strings.CutPrefix(name, "env:"); found {
		return m.getenv(variable)
	}
	switch name {
	case "userHome":
		return m.Home
	case "workspaceFolder", "workspaceRoot":
		return x.project()
	case "workspaceFolderBasename":
		return filepath.Base(x.project())
	case "pathSeparator", "/":
		return string(filepath.Separator)
	}
	x.err = cmp.Or(x.err, fmt.Errorf("only %s knows the value of ${%s}, so Sluice cannot start it for a scan", x.entry.File.Client.Name, name))
	return ""
}
