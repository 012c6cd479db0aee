package tools

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/debugger/session"
)

// folder makes a folder's name absolute, from base or else from the server's own.
func folder(base, dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(base, dir)
	}
	dir, err := filepath.Abs(dir)
	if info, _ := os.Stat(dir); err != nil || info == nil || !info.IsDir() {
		return "", fmt.Errorf("%.200q is not a folder; check the path", dir)
	}
	return dir, nil
}

func under(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// command finds a program in dir, or else, by a bare name, on the PATH.
func command(dir, name string) string {
	if _, err := os.Stat(under(dir, name)); err != nil && name == filepath.Base(name) {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return under(dir, name)
}

// launchTarget reads the parameters that tools which start a program share.
func (c *call) launchTarget(base, program string) (t session.Target, err error) {
	t = session.Target{
		Mode: session.Launch, Module: c.text("module"), Args: c.texts("args"),
		StopOnEntry: c.flag("stop_on_entry"), StopOnException: !c.has("stop_on_exception") || c.flag("stop_on_exception"),
	}
	if (program == "") == (t.Module == "") {
		return t, errors.New("give the program to run, or for Python a module, but not both")
	}
	env := get[map[string]string](c.values, "env")
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if t.Env = append(t.Env, name+"="+env[name]); name == "" || strings.Contains(name, "=") {
			return t, fmt.Errorf("%.40q cannot name a variable", name)
		}
	}
	t.Dir, err = folder(base, c.text("cwd"))
	t.Program, t.Interpreter = command(t.Dir, program), command(t.Dir, c.text("interpreter"))
	return t, err
}

// attachTarget reads host and port, unless there is a pid.
func (c *call) attachTarget(base string, pid int) (t session.Target, err error) {
	t = session.Target{Mode: session.Attach, PID: pid, StopOnException: c.flag("stop_on_exception")}
	if pid == 0 {
		t.Host, t.Port = cmp.Or(c.text("host"), "localhost"), c.whole("port")
	}
	switch {
	case pid == os.Getpid() || pid == os.Getppid():
		return t, errors.New("that process is the debugger server, or its guard; give the program's pid")
	case pid == 0 && (t.Port < 1 || t.Port > 65535):
		return t, errors.New("give a pid, or a port from 1 to 65535")
	case strings.Trim(t.Host, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.:_-") != "" || strings.HasPrefix(t.Host, "-"):
		return t, fmt.Errorf("%.80q is not a host's name or address", t.Host)
	}
	t.Dir, err = folder(base, c.text("cwd"))
	t.Program = under(t.Dir, c.text("program"))
	return t, err
}

var pathMappings = listOf(object(text("local_root", "A folder on this machine.").need(), text("remote_root", "Where the target has it.").need()),
	"path_mappings", "Where the target has the local files. Without them they are inferred.")

// open readies a target in the call's session, or in a new one, which goes again if that fails.
func (c *call) open(backend string, t session.Target) error {
	offer, err := c.sessions.Choose(c.ctx, backend, t)
	if err != nil {
		return err
	}
	if c.session == nil {
		if c.session, err = c.sessions.New(t.Dir); err != nil {
			return err
		}
		c.made = true
	}
	mappings := get[[]session.Mapping](c.values, "path_mappings")
	for i := range mappings {
		mappings[i].Local = under(t.Dir, mappings[i].Local)
	}
	return c.session.Open(c.ctx, offer, t, mappings)
}

// start opens a target, sets the call's breakpoints, and lets it run.
func (c *call) start(backend string, t session.Target) error {
	if err := c.open(backend, t); err != nil {
		return err
	}
	for _, b := range get[[]values](c.values, "breakpoints") {
		if _, err := c.session.SetBreakpoint(c.ctx, plainBreakpoint(b), false); err != nil {
			return err
		}
	}
	return c.session.Start(c.ctx)
}

// begin is start, and a report of how things stand: at the first stop, if it is to wait.
func (c *call) begin(backend string, t session.Target, wait bool) (reply, error) {
	if err := c.start(backend, t); err != nil {
		return reply{}, err
	}
	if wait {
		c.session.Wait(c.ctx, c.patience())
	}
	return status(c)
}

func (c *call) record(program string) (reply, error) {
	t, err := c.launchTarget("", program)
	if err != nil {
		return reply{}, err
	}
	offer, err := c.sessions.Choose(c.ctx, "rr", t)
	if err != nil {
		return reply{}, err
	}
	recording, output, err := session.Record(c.ctx, offer, t, c.patience())
	if err != nil {
		return reply{}, err
	}
	return answer(struct {
		session.Recording
		Output string `json:"output,omitzero"`
	}{recording, output}, "")
}

func replay(c *call) (reply, error) {
	dir, err := folder("", c.text("cwd"))
	if err != nil {
		return reply{}, err
	}
	return c.begin("", session.Target{Mode: session.Replay, Dir: dir, Trace: under(dir, c.text("trace_dir"))}, true)
}

// words splits a command line at spaces outside quotes. Nothing in it is expanded.
func words(line string) (all []string, err error) {
	var word strings.Builder
	var quote rune
	begun, escaped := false, false
	for _, r := range line + " " {
		switch {
		case escaped:
			if escaped = false; !strings.ContainsRune(`"' \`, r) { // a Windows path keeps its backslashes
				word.WriteByte('\\')
			}
			word.WriteRune(r)
		case r == '\\' && quote != '\'':
			escaped, begun = true, true
		case r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote, begun = r, true
		case quote == 0 && (r == ' ' || r == '\t'):
			if begun {
				all, begun = append(all, word.String()), false
				word.Reset()
			}
		default:
			word.WriteRune(r)
			begun = true
		}
	}
	if begun {
		return nil, errors.New("the command line ends inside a quote or an escape; close it")
	}
	return all, nil
}
