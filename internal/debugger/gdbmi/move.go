package gdbmi

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/debugger/session"
)

// A run is the state of the target's motion.
type run struct {
	running    bool
	move       session.Move
	stops      int         // so far
	thread     int         // of the last stop
	pausing    bool        // an interrupt is wanted
	unanswered bool        // an interrupt has been sent, and has not arrived
	calls      bool        // conditions may call functions until the next stop
	atEnd      bool        // of a recording
	caught     chan record // takes the next stop in place of the session
	exitCode   *int        // of a recording
}

func (d *debugger) Start(ctx context.Context) error {
	switch d.target.Mode {
	case session.Attach:
	case session.Core:
		return d.reportCore(ctx)
	case session.Replay:
		d.listener().Stopped(session.Stop{Thread: d.lastThread(), Reason: session.AtEntry})
		return nil
	case session.Launch:
		if err := d.setInternalBreakpoints(ctx); err != nil {
			return err
		}
		if d.local {
			return d.launchError(d.proceed(ctx, session.Move{Kind: session.Resume}, "-exec-run"))
		}
	}
	return d.Move(ctx, session.Move{Kind: session.Resume})
}

func (d *debugger) lastThread() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return max(d.run.thread, 1)
}

func (d *debugger) Move(ctx context.Context, move session.Move) error {
	switch {
	case d.target.Mode == session.Core:
		return fmt.Errorf("%w: a core file does not run; launch the program instead", session.ErrUnsupported)
	case move.Reverse && d.engine == "":
		return fmt.Errorf("%w: only a replay runs backwards; record the program, then start a replay session", session.ErrUnsupported)
	}
	release, err := d.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	d.mu.Lock()
	atEnd := d.run.atEnd
	d.mu.Unlock()
	if atEnd && !move.Reverse { // going on would run the program live, or lose the replay
		d.listener().Stopped(d.endOfHistory(d.lastThread()))
		return nil
	}
	err = d.proceed(ctx, move, moveCommand(move))
	if err != nil && strings.Contains(err.Error(), "outermost frame") {
		return errors.New("there is no caller to step out to; resume instead")
	}
	return err
}

func moveCommand(move session.Move) string {
	command := map[session.MoveKind]string{
		session.Resume: "-exec-continue", session.StepOver: "-exec-next", session.StepInto: "-exec-step", session.StepOut: "-exec-finish",
		session.StepInstruction: "-exec-step-instruction", session.NextInstruction: "-exec-next-instruction",
	}[move.Kind]
	if move.Reverse {
		command += " --reverse"
	}
	if move.Kind == session.Resume {
		return command
	}
	return in(session.Place{Thread: move.Thread}, command)
}

// proceed sends a command that sets the target going.
func (d *debugger) proceed(ctx context.Context, move session.Move, command string) error {
	d.mu.Lock()
	commands := d.forgetVariables()
	for _, b := range d.breakpoints {
		if b.evaluates && d.engine == "" && !d.run.calls {
			d.run.calls = true
			commands = append(commands, callsOn)
		}
	}
	d.run.running, d.run.move, d.run.atEnd = true, move, false
	d.mu.Unlock()
	replies, err := d.all(ctx, append(commands, command)...)
	switch last := replies[len(commands)]; last.class {
	case "":
		return err
	case "error":
		d.mu.Lock()
		d.run.running = false
		d.mu.Unlock()
		d.forbidCalls()
		return refusal(last.str("msg"))
	}
	return nil
}

func (d *debugger) forbidCalls() {
	d.mu.Lock()
	allowed := d.run.calls
	d.run.calls = false
	d.mu.Unlock()
	if allowed {
		_, _ = d.do(context.Background(), callsOff) // fails only if gdb has ended
	}
}

func (d *debugger) Pause(ctx context.Context) error {
	d.mu.Lock()
	// gdb is deaf while it replays its own recording, which is short.
	if !d.run.running || d.run.pausing || d.engine == gdbRecord {
		d.mu.Unlock()
		return nil
	}
	d.run.pausing, d.run.unanswered = true, true
	pid, stops := d.pid, d.run.stops
	d.mu.Unlock()
	if d.local && pid != 0 {
		return freeze(pid) // gdb would send SIGINT, which a program can block
	}
	if d.wine {
		go d.insist(stops)
	}
	_, err := d.do(ctx, "-exec-interrupt")
	return err
}

// insist repeats an interrupt until the next stop. winedbg loses one that comes close behind the command to go on.
func (d *debugger) insist(stops int) {
	for {
		time.Sleep(grace / 2)
		d.mu.Lock()
		answered := d.run.stops != stops
		d.mu.Unlock()
		if answered {
			return
		}
		if _, err := d.do(context.Background(), "-exec-interrupt"); err != nil {
			return
		}
	}
}

// abandon makes gdb give up an evaluation that does not end.
func (d *debugger) abandon() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.local && d.pid != 0 && !d.run.running && freeze(d.pid) == nil {
		d.run.unanswered = true
	}
}

// catch keeps the next stop from the session.
func (d *debugger) catch() <-chan record {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.run.caught = make(chan record, 1)
	return d.run.caught
}

func (d *debugger) await(ctx context.Context, caught <-chan record) (record, error) {
	select {
	case stop := <-caught:
		return stop, nil
	case <-d.gone:
		return record{}, d.death()
	case <-ctx.Done():
	}
	d.mu.Lock()
	taken := d.run.caught == nil
	d.run.caught = nil
	d.mu.Unlock()
	if taken {
		return <-caught, nil
	}
	return record{}, fmt.Errorf("the program has not stopped: %w; try again, or end the session", ctx.Err())
}

// settle runs a command that ends in a stop which the session does not hear of.
func (d *debugger) settle(ctx context.Context, command string) (record, error) {
	caught := d.catch()
	if _, err := d.do(ctx, command); err != nil {
		return record{}, err
	}
	return d.await(ctx, caught)
}

// halt stops the target without telling the session. The record is empty if it stood still already.
func (d *debugger) halt(ctx context.Context) (record, error) {
	caught := make(chan record, 1)
	d.mu.Lock()
	if !d.run.running {
		d.mu.Unlock()
		return record{}, nil
	}
	d.run.caught = caught
	d.mu.Unlock()
	_ = d.Pause(ctx) // fails for a target that has just ended, which is a stop too
	return d.await(ctx, caught)
}

// whileHalted makes a change that gdb cannot make in a running target. A step cannot be taken up again, so it ends as a pause.
func (d *debugger) whileHalted(ctx context.Context, change func() error) error {
	d.mu.Lock()
	move, wanted := d.run.move, d.run.pausing
	d.mu.Unlock()
	stop, err := d.halt(ctx)
	if err != nil {
		return err
	}
	err = change()
	if stop.class == "" {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if wanted || stop.str("reason") != interrupted || move.Kind != session.Resume || d.proceed(ctx, move, moveCommand(move)) != nil {
		d.report(stop)
	}
	return err
}
