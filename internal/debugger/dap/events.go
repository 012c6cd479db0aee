package dap

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/go-dap"

	"github.com/sluice/sluice/internal/debugger/session"
)

const maxRemarks = 4 << 10

func (d *debugger) hear(p *process, m message) {
	switch m.Event {
	case "initialized":
		select {
		case p.initialized <- struct{}{}:
		default:
		}
	case "process":
		d.mu.Lock()
		p.pid = decode[dap.ProcessEventBody](m.Body).SystemProcessId
		d.mu.Unlock()
	case "output":
		d.printed(decode[dap.OutputEventBody](m.Body))
	case "breakpoint":
		d.rebound(p, decode[dap.BreakpointEventBody](m.Body))
	case "stopped":
		d.halted(p, decode[dap.StoppedEventBody](m.Body))
	case "exited":
		d.ended(p, new(decode[dap.ExitedEventBody](m.Body).ExitCode))
	case "terminated":
		d.ended(p, nil)
	default:
		d.dialect.hear(p, m)
	}
}

// logMark sets a log point's text apart from an adapter's chatter, in whose category lldb-dap puts it.
const logMark = "[sluice log] "

func (d *debugger) printed(event dap.OutputEventBody) {
	if _, text, logged := strings.Cut(event.Output, logMark); logged {
		d.events.Output(strings.TrimSuffix(text, "\n") + "\n")
		return
	}
	d.mu.Lock()
	started := d.started
	if !started && event.Category == "stderr" && len(d.remarks) < maxRemarks {
		d.remarks += event.Output[:min(len(event.Output), maxRemarks)]
	}
	d.mu.Unlock()
	if started && (event.Category == "stdout" || event.Category == "stderr") {
		d.events.Output(event.Output)
	}
}

func reasonOf(adapters string) session.Reason {
	switch adapters {
	case "entry":
		return session.AtEntry
	case "breakpoint", "function breakpoint", "instruction breakpoint":
		return session.AtBreakpoint
	case "data breakpoint":
		return session.AtWatchpoint
	case "step", "goto":
		return session.Stepped
	case "exception", "error":
		return session.Raised
	case "signal":
		return session.Signalled
	default:
		return session.Paused
	}
}

func (d *debugger) halted(p *process, event dap.StoppedEventBody) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if p.stopped || !d.started { // each thread that has a reason may tell of the same stop
		return
	}
	p.stopped = true
	clear(p.stacks)
	stop := session.Stop{Thread: d.threadID(p, event.ThreadId), Reason: reasonOf(event.Reason)}
	go func() {
		ctx, cancel := context.WithTimeout(d.life, 10*time.Second)
		defer cancel()
		stop, wanted := d.pastEntry(ctx, p, d.dialect.explain(ctx, p, event, stop))
		if !wanted {
			return
		}
		d.mu.Lock()
		p.stop, p.pausing = stop, false
		d.queued = append(d.queued, p)
		d.mu.Unlock()
		d.report()
	}()
}

// report tells of the next stop, unless the session is still looking at one of another process.
func (d *debugger) report() {
	d.mu.Lock()
	if d.over || d.current != nil || len(d.queued) == 0 {
		d.mu.Unlock()
		return
	}
	d.current, d.queued = d.queued[0], d.queued[1:]
	stop := d.current.stop
	d.mu.Unlock()
	d.events.Stopped(stop)
}

// pastEntry takes the breakpoint on the entry function away once it has been reached.
func (d *debugger) pastEntry(ctx context.Context, p *process, stop session.Stop) (_ session.Stop, wanted bool) {
	if stop.Reason != session.AtBreakpoint || d.find(entryID) == nil {
		return stop, true
	}
	top, err := d.frameAt(ctx, session.Place{Thread: stop.Thread})
	if err != nil {
		return stop, true
	}
	if runner, ok := d.dialect.(interface{ callsMain(frame) bool }); ok && runner.callsMain(top) {
		return stop, d.Move(ctx, session.Move{Kind: session.Resume, Thread: stop.Thread}) != nil
	}
	if strings.Contains(top.Name, d.entry) && p == top.process {
		stop.Reason = session.AtEntry
		_ = d.RemoveBreakpoint(ctx, entryID) // main is entered once
	}
	return stop, true
}

// ended handles the end of a process. That of the root is the target's.
func (d *debugger) ended(p *process, code *int) {
	d.finish(p, func() { d.events.Exited(code) })
}

func (d *debugger) lost(p *process) {
	d.finish(p, func() {
		d.mu.Lock()
		words := d.lastWords()
		d.mu.Unlock()
		d.events.Died(fmt.Errorf("%s has ended, or its connection was lost; start a new session%s", d.name, words))
	})
}

func (d *debugger) finish(p *process, announce func()) {
	d.mu.Lock()
	index := slices.Index(d.processes, p)
	if d.over || index < 0 {
		d.mu.Unlock()
		return
	}
	if index == 0 {
		d.over = true
		d.mu.Unlock()
		go func() {
			d.Close() // which also waits for the last output
			announce()
		}()
		return
	}
	d.processes = slices.Delete(d.processes, index, index+1)
	d.queued = slices.DeleteFunc(d.queued, func(other *process) bool { return other == p })
	watched := d.current == p
	if watched {
		d.current = nil
	}
	d.mu.Unlock()
	p.close()
	if watched {
		d.events.Running()
		d.report()
	}
}

// Move implements [session.Debugger].
func (d *debugger) Move(ctx context.Context, move session.Move) error {
	if move.Reverse {
		return fmt.Errorf("%w: %s only runs forwards; use record and start_replay_session to go back", session.ErrUnsupported, d.name)
	}
	if d.target.Mode == session.Core {
		return fmt.Errorf("%w: a core file cannot run; launch the program instead", session.ErrUnsupported)
	}
	command, granularity := "continue", dap.SteppingGranularity("")
	switch move.Kind {
	case session.Resume:
	case session.StepOver:
		command = "next"
	case session.StepInto:
		command = "stepIn"
	case session.StepOut:
		command = "stepOut"
	case session.StepInstruction:
		command, granularity = "stepIn", "instruction"
	case session.NextInstruction:
		command, granularity = "next", "instruction"
	}
	if _, machine := d.dialect.(session.Machine); granularity != "" && !machine {
		return fmt.Errorf("%w: %s has no instructions; step over or into", session.ErrUnsupported, d.name)
	}

	d.mu.Lock()
	was := d.current
	if was != nil && move.Kind == session.Resume {
		move.Thread = 0
	}
	if was != nil {
		move.Thread = cmp.Or(move.Thread, was.stop.Thread)
	}
	t, err := d.thread(move.Thread)
	if err == nil && was != nil && t.process != was {
		err = fmt.Errorf("thread %d is in another process than the one that stopped; step thread %d, or resume", move.Thread, was.stop.Thread)
	}
	if err != nil {
		d.mu.Unlock()
		return err
	}
	d.going(t.process)
	d.mu.Unlock()

	err = tell(ctx, t.process.conn, command, dap.NextArguments{ThreadId: t.theirs, Granularity: granularity})
	d.mu.Lock()
	over := d.over
	if err != nil && ctx.Err() == nil && d.current == nil && slices.Contains(d.processes, t.process) {
		t.process.stopped, d.current = true, was
	}
	d.mu.Unlock()
	if err != nil && !over {
		return err
	}
	if move.Kind == session.Resume {
		d.report()
	}
	return nil
}

// going forgets what held only while p stood still. The caller holds mu.
func (d *debugger) going(p *process) {
	p.stopped, d.current, d.references = false, nil, nil
	clear(p.stacks)
}

// Pause implements [session.Debugger]. It stops the youngest process, since a reloader's parent only waits.
func (d *debugger) Pause(ctx context.Context) error {
	d.mu.Lock()
	p, waiting := d.processes[len(d.processes)-1], len(d.queued) > 0
	waiting = waiting || p.stopped
	p.pausing = !waiting
	d.mu.Unlock()
	if waiting {
		d.report()
		return nil
	}
	return tell(ctx, p.conn, "pause", dap.PauseArguments{ThreadId: 1}) // each adapter stops all threads
}
