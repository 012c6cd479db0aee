package gdbmi

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

func freeze(pid int) error { return unix.Kill(pid, unix.SIGSTOP) }

func thaw(pid int) {
	if pid != 0 {
		_ = unix.Kill(pid, unix.SIGCONT) // fails only if it has ended
	}
}

func signalName(number int) string { return unix.SignalName(unix.Signal(number)) }

// namedPipe holds both ends, so that nobody who opens it waits.
func namedPipe(path string) (*os.File, error) {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, fmt.Errorf("cannot make the pipe %s: %w; set TMPDIR to a local folder", path, err)
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

// relay passes on what comes through a pipe until it is closed. flush returns once all that it holds has been passed on.
func relay(pipe *os.File, emit func(string)) (flush func()) {
	raw, _ := pipe.SyscallConn() // fails only for nil
	var mu sync.Mutex
	buffer := make([]byte, 64<<10) // a pipe's capacity
	pass := func(fd uintptr) (n int, empty bool) {
		mu.Lock()
		defer mu.Unlock()
		n, err := unix.Read(int(fd), buffer)
		if n > 0 {
			emit(string(buffer[:n]))
		}
		return n, errors.Is(err, unix.EAGAIN)
	}
	go func() {
		for n := 1; n > 0; {
			if raw.Read(func(fd uintptr) (done bool) {
				var empty bool
				n, empty = pass(fd)
				return !empty
			}) != nil {
				return
			}
		}
	}()
	return func() { _ = raw.Control(func(fd uintptr) { pass(fd) }) }
}
