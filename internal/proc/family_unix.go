//go:build unix

package proc

import (
	"crypto/rand"
	"io"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// A family is a child and its descendants: a process group, and on Linux also
// whatever left the group but still has the family's mark in its environment.
type family struct {
	group int
	mark  string

	watchdog *exec.Cmd // nil where there is no shell
	leash    io.Closer

	mu    sync.Mutex
	ended bool // the group's id may be another's by now
}

// The watchdog joins the group, and ends it if this process dies without doing
// so: only then does its stdin close. While it lives, the group's id cannot be reused.
const watchdogScript = `trap '' TERM INT HUP; read -r _; sleep 1; kill -s TERM 0; sleep 2; kill -s KILL 0`

func startFamily(cmd *exec.Cmd) (*family, error) {
	f := &family{mark: "SLUICE_CHILD_" + rand.Text() + "=1"}
	cmd.Env = append(cmd.Environ(), f.mark)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	f.group = cmd.Process.Pid

	watchdog := &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sluice-watchdog", "-c", watchdogScript}, Env: []string{"PATH=/usr/bin:/bin"}, Dir: "/",
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pgid: f.group},
	}
	if leash, err := watchdog.StdinPipe(); err == nil && watchdog.Start() == nil {
		f.watchdog, f.leash = watchdog, leash
	}
	return f, nil
}

func (f *family) terminate() { f.signal(syscall.SIGTERM) }
func (f *family) kill()      { f.signal(syscall.SIGKILL) }

func (f *family) signal(sig syscall.Signal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ended {
		return
	}
	// Each fails only for processes that have gone.
	for _, pid := range marked(f.mark) {
		if group, err := syscall.Getpgid(pid); err == nil && group != f.group {
			_ = syscall.Kill(pid, sig)
		}
	}
	_ = syscall.Kill(-f.group, sig)
}

// end stops what is left once the child itself has ended.
func (f *family) end() {
	f.terminate()
	awaitUnmarked(f.mark, time.Second)
	f.kill()
	f.mu.Lock()
	f.ended = true
	f.mu.Unlock()
	if f.watchdog != nil {
		_ = f.watchdog.Wait() // killed with the group
	}
	awaitUnmarked(f.mark, time.Second)
}
