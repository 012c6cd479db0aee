package inspector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/debugger/session"
)

// A stop is what holds until the program moves.
type stop struct {
	all       []callFrame
	shown     []callFrame // without Node's own
	objects   []object    // that have a reference
	evaluated bool        // V8's copies of the scopes may be out of date
}

// paused reports a pause as a stop, or else goes on from it.
func (d *debugger) paused(ctx context.Context, p *pause) {
	if d.program != nil && !d.settled {
		d.settled = true
		_, _ = d.conn.call(ctx, "Runtime.evaluate", params{Expression: settleIn, Silent: true}) // the program runs without it too
	}
	d.stop = &stop{all: p.Frames, shown: slices.DeleteFunc(slices.Clone(p.Frames), func(f callFrame) bool { return d.internal(f) || d.idle(f) })}
	if len(d.stop.shown) == 0 {
		d.stop.shown = p.Frames
	}
	why, method := d.judge(ctx, p)
	if method != "" {
		d.stop = nil
		_ = d.proceed(ctx, method) // listen hears of a lost connection
		return
	}
	d.endStep(ctx)
	d.standing.Store(true)
	d.pauseWanted.Store(false)
	if d.program != nil {
		d.program.stdout.flush()
	}
	why.Thread = mainThread
	d.events.Stopped(why)
}

// judge returns why a pause is a stop, or else the method that goes on.
func (d *debugger) judge(ctx context.Context, p *pause) (why session.Stop, method string) {
	if len(p.Frames) == 0 || p.Reason == "instrumentation" { // V8 keeps a step, or a wish to pause, across it
		return why, resume
	}
	top := p.Frames[0]
	atStart := p.because("Break on start")
	if atStart {
		d.hitLate(ctx, p)
	}
	if atStart && d.target.StopOnEntry {
		d.entering, d.step = true, &step{method: stepInto, seen: map[location]bool{}}
	}
	switch {
	case p.because("exception") || p.because("promiseRejection"):
		return session.Stop{Reason: session.Raised, Detail: headline(p.Data.object)}, ""
	case d.hit(ctx, p):
		return session.Stop{Reason: session.AtBreakpoint}, ""
	case d.pauseWanted.Load() && d.idle(d.stop.shown[0]):
		return session.Stop{Reason: session.Paused, Detail: d.idleness(ctx)}, ""
	case d.pauseWanted.Load():
		return session.Stop{Reason: session.Paused}, ""
	case d.step != nil:
		d.step.diverted = d.step.diverted || len(p.Breakpoints) > 0 && !d.entering
		if method := d.next(ctx, d.step, p.Frames); method != "" {
			return why, method
		}
		if d.entering {
			return session.Stop{Reason: session.AtEntry}, ""
		}
		return session.Stop{Reason: session.Stepped}, ""
	case (atStart || len(p.Breakpoints) > 0 || d.idle(top)) && !d.atDebuggerStatement(ctx, top):
		return why, resume
	}
	return session.Stop{Reason: session.AtBreakpoint, Detail: "a debugger statement"}, ""
}

// atDebuggerStatement is needed where V8 pauses once for two reasons, as on a program's first line.
func (d *debugger) atDebuggerStatement(ctx context.Context, top callFrame) bool {
	if d.internal(top) || d.idle(top) {
		return false
	}
	end := top.Location
	end.Column++
	r, err := d.conn.call(ctx, "Debugger.getPossibleBreakpoints", params{Start: top.Location, End: end})
	return err == nil && len(r.Locations) > 0 && r.Locations[0].Type == "debuggerStatement"
}

func (d *debugger) idleness(ctx context.Context) string {
	const advice = "no JavaScript is running: the program is idle in its event loop. Set a breakpoint in a handler and resume, or step to whatever runs next"
	r, err := d.conn.call(ctx, "Runtime.evaluate", params{Expression: `[...new Set(process.getActiveResourcesInfo())].join(", ")`, Silent: true})
	if err != nil || r.Result.value.Type != "string" {
		return advice
	}
	return advice + ". It has open: " + text(r.Result.value)
}

func (d *debugger) leaveStop() {
	d.references += len(d.stop.objects)
	d.stop = nil
	d.standing.Store(false)
	d.pauseWanted.Store(false)
}

func (d *debugger) lockStopped(ctx context.Context) error {
	if err := d.lock(ctx); err != nil {
		return err
	}
	if d.stop == nil {
		d.unlock()
		return errors.New("the program is running; pause it, or wait for a breakpoint")
	}
	return nil
}

func (d *debugger) Threads(context.Context) ([]session.Thread, error) {
	return []session.Thread{{ID: mainThread, Name: "main"}}, nil
}

func checkThread(thread int) error {
	if thread != mainThread && thread != 0 {
		return fmt.Errorf("there is no thread %d; only Node's main thread, %d, is debugged", thread, mainThread)
	}
	return nil
}

func (d *debugger) Stack(ctx context.Context, thread, start, count int) ([]session.Frame, error) {
	if err := checkThread(thread); err != nil {
		return nil, err
	}
	if err := d.lockStopped(ctx); err != nil {
		return nil, err
	}
	defer d.unlock()
	var frames []session.Frame
	for _, f := range page(d.stop.shown, start, count) {
		at, _ := d.original(f.Location)
		name := cmp.Or(f.Function, "(anonymous)")
		if d.idle(f) {
			name = "(idle)"
		}
		frames = append(frames, session.Frame{Function: name, File: at.file, Line: at.line})
	}
	return frames, nil
}

func page[T callFrame | property](all []T, start, count int) []T {
	all = all[min(max(start, 0), len(all)):]
	return all[:min(max(count, 0), len(all))]
}

func (s *stop) frame(at session.Place) (callFrame, error) {
	if at.Frame < 0 || at.Frame >= len(s.shown) {
		return callFrame{}, fmt.Errorf("there is no frame %d; the stack has %d, counted from 0", at.Frame, len(s.shown))
	}
	return s.shown[at.Frame], checkThread(at.Thread)
}
