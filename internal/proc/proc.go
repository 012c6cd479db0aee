// Package proc runs child processes: it starts them, drains their stderr, stops
// them, and leaves no descendant.
package proc

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// A Spec says what to run.
type Spec struct {
	Args   []string  // the command and its arguments
	Env    []string  // nil for this process's own
	Dir    string    // empty for this process's own
	Stderr io.Writer // gets a copy of the child's stderr; may be nil
}

// A Child is a running command. When it ends, so do its descendants.
type Child struct {
	Stdin  *os.File
	Stdout *os.File

	cmd    *exec.Cmd
	family *family
	stderr *tail
	exited chan struct{}
	done   chan struct{}
	stop   sync.Once
}

// lingering is how long stderr stays open for a process that escaped the family.
const lingering = 2 * time.Second

// Start starts the command. The caller must call [Child.Stop], and close Stdout.
func Start(spec Spec) (*Child, error) {
	path, err := find(spec.Args[0], spec.Env)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(spec.Dir); spec.Dir != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("cannot start %q, because its working folder %s is missing or not a folder", spec.Args[0], spec.Dir)
	}
	var ours, theirs [3]*os.File
	defer func() { closeAll(theirs) }()
	for i := range ours {
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			closeAll(ours)
			return nil, fmt.Errorf("cannot start %s: %w", spec.Args[0], err)
		}
	}
	ours[0], theirs[0] = theirs[0], ours[0]
	c := &Child{
		Stdin:  ours[0],
		Stdout: ours[1],
		cmd:    &exec.Cmd{Path: path, Args: spec.Args, Env: spec.Env, Dir: spec.Dir, Stdin: theirs[0], Stdout: theirs[1], Stderr: theirs[2]},
		stderr: &tail{copyTo: spec.Stderr},
		exited: make(chan struct{}),
		done:   make(chan struct{}),
	}
	if c.family, err = startFamily(c.cmd); err != nil {
		closeAll(ours)
		return nil, startError(spec.Args[0], spec.Dir, err)
	}
	go c.supervise(ours[2])
	return c, nil
}

func closeAll(files [3]*os.File) {
	for _, f := range files {
		if f != nil {
			_ = f.Close() // a pipe's end has nothing to flush
		}
	}
}

// find looks for a command on the PATH of env, which may not be this process's.
func find(name string, env []string) (string, error) {
	searched := os.Getenv("PATH")
	for _, setting := range env {
		if value, found := strings.CutPrefix(setting, "PATH="); found {
			searched = value
		}
	}
	path, err := exec.LookPath(name)
	if searched != os.Getenv("PATH") && filepath.Base(name) == name {
		err = exec.ErrNotFound
		for _, dir := range filepath.SplitList(searched) {
			if err != nil && filepath.IsAbs(dir) {
				path, err = exec.LookPath(filepath.Join(dir, name))
			}
		}
	}
	switch {
	case err == nil:
		return path, nil
	case errors.Is(err, exec.ErrDot):
		return "", fmt.Errorf("the command %q is only found relative to the current folder; give its full path", name)
	case filepath.Base(name) == name:
		return "", fmt.Errorf("the command %q is not on the PATH (searched %q); give its full path, or set PATH where the server is configured", name, searched)
	default:
		return "", startError(name, "", errors.Unwrap(err))
	}
}

func startError(name, dir string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	dir, _ = filepath.Abs(dir) // only for the message
	return fmt.Errorf("cannot start %q from %s: %w; check the path, that the file is executable, and its interpreter", name, dir, err)
}

func (c *Child) supervise(stderr *os.File) {
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(c.stderr, stderr) // ends when the pipe does
	}()
	_ = c.cmd.Wait() // ProcessState has all that it says
	close(c.exited)
	c.family.end()
	select {
	case <-drained:
	case <-time.After(lingering):
	}
	_ = stderr.Close()
	close(c.done)
}

// Done is closed when the child and its descendants have ended.
func (c *Child) Done() <-chan struct{} { return c.done }

// Stop ends the child: it closes stdin, waits for grace, asks it to terminate,
// waits again, and kills it. It returns once Done is closed.
func (c *Child) Stop(grace time.Duration) {
	c.stop.Do(func() {
		go c.Stdin.Close() // on Windows this waits for a write that is blocked
		for _, next := range []func(){c.family.terminate, c.family.kill} {
			select {
			case <-c.exited:
				return
			case <-time.After(grace):
				next()
			}
		}
	})
	<-c.done
}

// State says how the child ended. It may be called once Done is closed.
func (c *Child) State() *os.ProcessState { return c.cmd.ProcessState }

// StderrTail returns the last lines of the child's stderr.
func (c *Child) StderrTail() string { return c.stderr.String() }
