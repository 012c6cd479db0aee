package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/debugger/session"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/proc"
	"github.com/sluice/sluice/internal/visible"
)

const demoDelve = "github.com/go-delve/delve/cmd/dlv@v1.27.2"

// A demoSubject is the buggy program in one language, under one back end.
type demoSubject struct {
	backend, language, file string
	compilers               []string // any one of them

	source, program string // paths, once it is built
	line            int    // of the breakpoint
}

// demoSubjects are in the order of preference.
func demoSubjects() []demoSubject {
	c := []string{"cc", "gcc", "clang"}
	return []demoSubject{
		{backend: "debugpy", language: "Python", file: "shop.py"},
		{backend: "node", language: "JavaScript", file: "shop.cjs"},
		{backend: "gdb", language: "C", file: "shop.c", compilers: c},
		{backend: "lldb", language: "C", file: "shop.c", compilers: c},
		{backend: "delve", language: "Go", file: "shop.go.txt", compilers: []string{"go"}},
	}
}

func demoBackends() (names []string) {
	for _, s := range demoSubjects() {
		names = append(names, s.backend)
	}
	return names
}

func demoSubjectsFor(backend string) ([]demoSubject, error) {
	subjects := slices.DeleteFunc(demoSubjects(), func(s demoSubject) bool { return backend != "" && s.backend != backend })
	if len(subjects) == 0 {
		return nil, usagef("the demo has no back end %q; %s", backend, policy.Hint(backend, demoBackends()))
	}
	return subjects, nil
}

// compiler is empty if the subject needs none, or none is there.
func (s demoSubject) compiler() string {
	for _, name := range s.compilers {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// chooseSubject takes the first that can be debugged here. Delve, the last, can be got.
func (d *demo) chooseSubject(ctx context.Context, subjects []demoSubject) error {
	sessions := &session.Sessions{Offers: backends(false)}
	var lacks string
	for _, s := range subjects {
		offer, err := sessions.Named(s.backend)
		if err != nil {
			return err
		}
		if d.subject = s; s.backend == "delve" {
			d.env = []string{"GOTMPDIR=" + d.dir} // a build that is interrupted leaves its files
		}
		switch found := offer.Probe(ctx); {
		case s.compilers != nil && s.compiler() == "":
			lacks += fmt.Sprintf("\n  %s: it needs a %s compiler on the PATH (%s)", s.backend, s.language, strings.Join(s.compilers, ", "))
		case found.Works:
			return nil
		case s.backend == "delve":
			return d.getDelve(ctx)
		default:
			lacks += "\n  " + s.backend + ": " + strings.TrimSuffix(found.Note+"; install: "+found.Install, "; install: ")
		}
	}
	return errors.New("the demo needs a debugger that works here:" + lacks)
}

func (d *demo) getDelve(ctx context.Context) error {
	d.say("The demo needs a debugger. Go can build Delve into the demo's temporary folder:\n\n    go install %s\n\nThat downloads its source to Go's module cache, and may take a minute.\n", demoDelve)
	if !d.yes && d.confirm(ctx, "Get Delve") != nil {
		return errors.New("nothing was installed; `sluice doctor` shows how to get each debugger")
	}
	bin := filepath.Join(d.dir, "bin")
	d.say("Building Delve…\n\n")
	if err := d.runTool(ctx, []string{"GOBIN=" + bin, "CGO_ENABLED=0"}, d.subject.compiler(), "install", demoDelve); err != nil {
		return fmt.Errorf("%w\n`sluice doctor` shows how to get the other debuggers", err)
	}
	d.env = append(d.env, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	return nil
}

func (d *demo) buildSubject(ctx context.Context) error {
	s := &d.subject
	path, text, err := d.unpack(s.file)
	if err != nil {
		return err
	}
	before, _, _ := strings.Cut(text, "subtotal - discount")
	s.source, s.program, s.line = path, path, strings.Count(before, "\n")+1
	if s.language != "C" { // Delve builds for itself
		return nil
	}
	s.program = strings.TrimSuffix(path, ".c") + ".out"
	return d.runTool(ctx, nil, s.compiler(), "-g", "-O0", "-o", s.program, s.source)
}

// runTool runs a compiler to its end. Neither it nor its children outlast ctx.
func (d *demo) runTool(ctx context.Context, env []string, command ...string) error {
	child, err := proc.Start(proc.Spec{Args: command, Dir: d.dir, Env: slices.Concat(os.Environ(), d.env, env, []string{"TMPDIR=" + d.dir})})
	if err != nil {
		return err
	}
	defer child.Stdout.Close()
	select {
	case <-child.Done():
	case <-ctx.Done():
	}
	if child.Stop(100 * time.Millisecond); !child.State().Success() {
		return fmt.Errorf("`%s` failed:\n%s", visible.Command(command), cmp.Or(child.StderrTail(), child.State().String()))
	}
	return nil
}
