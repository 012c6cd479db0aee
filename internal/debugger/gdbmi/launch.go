package gdbmi

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/internal/debugger/session"
	"github.com/sluice/sluice/internal/proc"
)

// gdb either splits a program's arguments at spaces, or starts it through a
// shell. So a shell is used, but its command holds none of the caller's text:
// each word waits in a variable of gdb's environment, and is named in quotes.
type words struct{ env, names []string }

func (w *words) hide(texts ...string) string {
	var references []string
	for _, text := range texts {
		name := fmt.Sprintf("SLUICE_WORD_%d", len(w.names))
		w.env, w.names = append(w.env, name+"="+text), append(w.names, name)
		references = append(references, `"$`+name+`"`)
	}
	return strings.Join(references, " ")
}

// wrapperScript follows the shell's "exec". gdb gives the program a process
// group of its own, so a watchdog there ends it once the leash is let go.
const wrapperScript = `</dev/null >%s 2>&1; ( (read -r _; kill -s KILL 0) <%s >/dev/null 2>&1 & ); exec /usr/bin/env -u %s %s`

// launch readies a program, which -exec-run starts.
func launch(ctx context.Context, target session.Target, events session.Events) (d *debugger, err error) {
	if err := checkProgram(target.Program); err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "sluice-gdb-")
	if err != nil {
		return nil, err
	}
	var pipes []*os.File
	cleanup := func() {
		for _, pipe := range pipes {
			_ = pipe.Close()
		}
		_ = os.RemoveAll(folder)
	}
	defer func() {
		if err != nil {
			cleanup()
		}
	}()
	for _, name := range []string{"output", "leash"} {
		pipe, err := namedPipe(filepath.Join(folder, name))
		if err != nil {
			return nil, err
		}
		pipes = append(pipes, pipe)
	}
	// gdb writes the path into the shell's command, and env would take one with = for a setting.
	if strings.ContainsAny(target.Program, "=\n\r'\"`$\\!") {
		link := filepath.Join(folder, "program")
		if err := os.Symlink(target.Program, link); err != nil {
			return nil, err
		}
		target.Program = link
	}

	var w words
	var settings []string
	changed := []string{"SHELL", "LINES", "COLUMNS", "DEBUGINFOD_URLS"} // for gdb, or by it
	for _, name := range changed {
		if text, found := os.LookupEnv(name); found {
			settings = append(settings, name+"="+text)
		}
	}
	for _, setting := range target.Env {
		if !strings.Contains(setting, "=") {
			return nil, fmt.Errorf("%q is not a setting of the environment; write NAME=VALUE", setting)
		}
		settings = append(settings, setting)
	}
	output, leash, environment, arguments := w.hide(pipes[0].Name()), w.hide(pipes[1].Name()), w.hide(settings...), w.hide(target.Args...)
	wrapper := fmt.Sprintf(wrapperScript, output, leash, strings.Join(append(changed, w.names...), " -u "), "-- "+environment)

	if d, err = start(ctx, target, events, proc.Spec{Env: w.env}); err != nil {
		return nil, err
	}
	d.cleanups = append(d.cleanups, cleanup)
	d.follow(pipes[0])
	d.loadRustPrinters(ctx)
	if err = d.traceLocally(ctx); err == nil {
		_, err = d.all(ctx, cli("set exec-wrapper "+wrapper), cli("set args "+arguments))
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func checkProgram(path string) error {
	if err := checkFile(path); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var magic [4]byte
	if _, err := file.Read(magic[:]); err != nil || string(magic[:]) != "\x7fELF" {
		return fmt.Errorf("%q is not a compiled program; build it with debug symbols (-g), and name the result", path)
	}
	return nil
}

func (d *debugger) launchError(err error) error {
	if err == nil {
		return nil
	}
	d.flush()
	return fmt.Errorf("cannot start the program; check that it is executable, built for this machine, and that its libraries are installed: %w", err)
}

// follow passes on what the program writes to a pipe.
func (d *debugger) follow(pipe *os.File) {
	d.flush = relay(pipe, func(text string) { d.listener().Output(text) })
}
