package inspector

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/debugger/session"
)

const (
	mainThread = 1
	patience   = 2 * time.Second
)

// A debugger drives one Node process.
type debugger struct {
	target  session.Target
	events  session.Events
	conn    *conn
	program *program // nil if attached
	opened  bool     // the inspector was opened for this session

	life    context.Context // ends with Close
	end     context.CancelFunc
	closing sync.Once

	standing    atomic.Bool
	pauseWanted atomic.Bool

	// turn guards the rest. It is held across requests, so a wait for it must be able to end.
	turn        chan struct{}
	scripts     map[string]*script // by id
	breakpoints map[int]*breakpoint
	loads       loadHooks
	settled     bool // settleIn has run
	entering    bool // StopOnEntry is still to come
	resumes     int  // that were asked for here, and whose event has not come
	step        *step
	stop        *stop // nil while it runs
	references  int   // how many were given out before this stop
}

func newDebugger(target session.Target, events session.Events) *debugger {
	d := &debugger{
		target: target, events: events, turn: make(chan struct{}, 1),
		scripts: map[string]*script{}, breakpoints: map[int]*breakpoint{},
	}
	d.life, d.end = context.WithCancel(context.Background())
	return d
}

func (d *debugger) lock(ctx context.Context) error {
	select {
	case d.turn <- struct{}{}:
		d.absorbScripts(ctx)
		return nil
	case <-ctx.Done():
		return unanswered(ctx)
	}
}

func (d *debugger) unlock() { <-d.turn }

func (d *debugger) Start(ctx context.Context) error {
	go d.listen()
	_, err := d.conn.call(ctx, "Runtime.runIfWaitingForDebugger", params{})
	return err
}

func (d *debugger) listen() {
	for {
		select {
		case <-d.conn.news:
		case <-d.conn.gone:
			d.disconnected(false)
			return
		}
		events := d.conn.takeEvents()
		if d.lock(d.life) != nil {
			return
		}
		finished := false
		for _, event := range events {
			finished = d.handle(event) || finished
		}
		d.unlock()
		if finished {
			d.conn.close() // Node does not exit before
			d.disconnected(true)
			return
		}
	}
}

// handle reports whether the program has finished.
func (d *debugger) handle(event *message) bool {
	switch event.Method {
	case "Debugger.paused":
		var p pause
		if json.Unmarshal(event.Params, &p) != nil {
			d.conn.close()
			return false
		}
		d.paused(d.life, &p)
	case "Debugger.resumed":
		if d.resumes > 0 {
			d.resumes--
		} else if d.stop != nil { // by another debugger
			d.leaveStop()
			d.events.Running()
		}
	case "NodeWorker.attachedToWorker":
		d.releaseWorker(event)
	default:
		return true
	}
	return false
}

func (d *debugger) disconnected(finished bool) {
	var code *int
	if p := d.program; p != nil {
		var givingUp <-chan time.Time
		if !finished {
			givingUp = time.After(2 * patience)
		}
		select {
		case <-p.Done():
			select {
			case <-p.stdout.done:
			case <-time.After(patience): // a process that escaped holds the pipe
			}
			p.stderr.finish()
			code, finished = p.exitCode(), true
		case <-givingUp:
		}
	}
	switch {
	case d.life.Err() != nil:
	case finished:
		d.events.Exited(code)
	default:
		d.events.Died(errors.New("the connection to Node's inspector has closed: the program was killed, or it closed its inspector"))
	}
}

// Close need not remove breakpoints or resume: Node does both when the connection ends.
func (d *debugger) Close() {
	d.closing.Do(func() {
		d.end()
		if d.opened {
			// Any local user can run code through an open inspector.
			ctx, cancel := context.WithTimeout(context.Background(), patience)
			defer cancel()
			_, _ = d.conn.call(ctx, "Debugger.disable", params{}) // no more can be done for a program that does not answer
			_, _ = d.conn.call(ctx, "Runtime.evaluate", params{Expression: "void setImmediate(process._debugEnd)", Silent: true})
		}
		if d.program != nil {
			d.program.Stop(0) // first, or it would run on from its stop
			_ = d.program.Stdout.Close()
		}
		if d.conn != nil {
			d.conn.close()
		}
	})
}
