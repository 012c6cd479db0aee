//go:build unix

package inspector

import (
	"errors"
	"os"
	"sync"
	"syscall"
)

// A relay passes a pipe's content on.
type relay struct {
	pipe   syscall.RawConn
	output func(string)
	done   chan struct{}

	mu     sync.Mutex
	buffer [64 << 10]byte // as much as a pipe holds
}

func startRelay(pipe *os.File, output func(string)) *relay {
	raw, _ := pipe.SyscallConn() // fails only for nil
	r := &relay{pipe: raw, output: output, done: make(chan struct{})}
	go func() {
		defer close(r.done)
		for open := true; open; {
			if raw.Read(func(fd uintptr) bool {
				n, err := r.pass(fd)
				open = n > 0 || errors.Is(err, syscall.EINTR)
				return !errors.Is(err, syscall.EAGAIN)
			}) != nil {
				return
			}
		}
	}()
	return r
}

func (r *relay) pass(fd uintptr) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n, err := syscall.Read(int(fd), r.buffer[:])
	if n > 0 {
		r.output(string(r.buffer[:n]))
	}
	return n, err
}

// flush returns when what has been written so far is passed on.
func (r *relay) flush() {
	_ = r.pipe.Control(func(fd uintptr) { _, _ = r.pass(fd) }) // an empty or closed pipe has nothing to pass
}
