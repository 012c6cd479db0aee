package gdbmi

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/debugger/session"
	"github.com/sluice/sluice/internal/proc"
)

// A debugger is one gdb with one target.
type debugger struct {
	*client
	target session.Target
	engine string // of a replay
	wine   bool

	// Set while it opens.
	local     bool // gdb traces the process itself
	rust      bool
	unixCalls bool     // gdb passes a Windows function's arguments where a Unix one has them
	flush     func()   // passes on the output that the program has written so far
	cleanups  []func() // run last to first, once gdb has ended

	logging bool // within a breakpoint's message; only for the goroutine that reads from gdb

	turn    chan struct{} // held by whatever sets the target going, or needs it to stand still
	closing sync.Once

	mu          sync.Mutex
	events      session.Events
	closed      bool
	pid         int
	run         run
	breakpoints map[int]*breakpoint // by the session's id
	internal    map[string]session.Reason
	listed      map[string]int // for an object, how many children
	nodes       []*node        // a reference is an index, plus one
	texts       map[textSource]string
	objects     []string // gdb's variable objects, to delete at the next move
}

// startup comes before gdb reads any file. Only scripts that were installed
// with the system's libraries load by themselves.
var startup = []string{
	"set auto-load local-gdbinit off", "set auto-load gdb-scripts off", "set auto-load safe-path $debugdir:$datadir/auto-load",
	"set may-call-functions off", "set mi-async on", "set confirm off", "set width 0", "set height 0",
	"set print frame-arguments none", "set print null-stop on", "set print repeats 0", "set print thread-events off",
	"set max-value-size 16777216", "set unwindonsignal on", "set filename-display absolute",
}

// start runs gdb, under the command in spec.Args if there is one.
func start(ctx context.Context, target session.Target, events session.Events, spec proc.Spec) (*debugger, error) {
	if found := probeGDB(); !found.Works {
		return nil, found.Err()
	}
	spec.Args = slices.Concat(spec.Args, []string{"gdb", "-nx", "-q", "--interpreter=mi3"})
	for _, setting := range startup {
		spec.Args = append(spec.Args, "-iex", setting)
	}
	// On gdb's command line a path is taken whole; its commands would split it.
	for _, file := range [][2]string{{"--se=", target.Program}, {"--core=", target.CoreFile}} {
		if file[1] == "" {
			continue
		}
		if err := checkFile(file[1]); err != nil {
			return nil, err
		}
		spec.Args = append(spec.Args, file[0]+file[1])
	}
	spec.Dir = target.Dir
	spec.Env = slices.Concat(os.Environ(), spec.Env, []string{"SHELL=/bin/sh", "DEBUGINFOD_URLS="})
	child, err := proc.Start(spec)
	if err != nil {
		return nil, err
	}
	d := &debugger{
		client: newClient(child), target: target, events: events, flush: func() {}, turn: make(chan struct{}, 1),
		texts: map[textSource]string{}, breakpoints: map[int]*breakpoint{}, internal: map[string]session.Reason{},
	}
	go func() {
		d.read(d.hear)
		d.listener().Died(d.death())
	}()
	if _, err := d.do(ctx, "-enable-pretty-printing"); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func checkFile(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fmt.Errorf("%w; check the path, and build the program first", err)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%q is not a file; name the built program", path)
	}
	return nil
}

// opened ends a debugger whose opening has failed.
func (d *debugger) opened(err error) (session.Debugger, error) {
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *debugger) listener() session.Events {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return outputOnly(func(string) {})
	}
	return d.events
}

// outputOnly is the Events of a run that no session follows.
type outputOnly func(text string)

func (o outputOnly) Output(text string)       { o(text) }
func (outputOnly) Stopped(session.Stop)       {}
func (outputOnly) Running()                   {}
func (outputOnly) Bound(int, session.Binding) {}
func (outputOnly) Exited(*int)                {}
func (outputOnly) Died(error)                 {}

func (d *debugger) takeTurn(ctx context.Context) (release func(), err error) {
	select {
	case d.turn <- struct{}{}:
		return func() { <-d.turn }, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("gdb is busy with another request: %w; try again", ctx.Err())
	}
}

func (d *debugger) Close() {
	d.closing.Do(func() {
		d.mu.Lock()
		d.closed = true
		d.mu.Unlock()
		if d.target.Mode == session.Attach {
			d.detach()
		}
		d.child.Stop(grace)
		for _, cleanup := range slices.Backward(d.cleanups) {
			cleanup()
		}
	})
}

// detach has nobody to tell of a failure, and gdb tries again as it ends.
func (d *debugger) detach() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*grace)
	defer cancel()
	if len(d.turn) > 0 {
		d.abandon()
	}
	_, _ = d.halt(ctx)
	_, _ = d.all(ctx, cli("delete"), "-target-detach")
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.local && d.run.unanswered {
		thaw(d.pid) // the signal is still on its way, and would freeze the process
	}
}
