package inspector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/debugger/session"
)

const (
	resume   = "Debugger.resume"
	stepOver = "Debugger.stepOver"
	stepInto = "Debugger.stepInto"
	stepOut  = "Debugger.stepOut"
)

// A step goes to another line of the original source, which may take several of V8's.
type step struct {
	method   string
	depth    int
	from     sourceLine
	seen     map[location]bool // a loop on one line ends the step when it comes round
	guards   []string          // V8's ids; nil until they are needed
	diverted bool              // a pause that was no stop has made V8 forget the step
}

func (d *debugger) Move(ctx context.Context, move session.Move) error {
	method, known := map[session.MoveKind]string{
		session.Resume: resume, session.StepOver: stepOver, session.StepInto: stepInto, session.StepOut: stepOut,
	}[move.Kind]
	switch {
	case move.Reverse:
		return fmt.Errorf("%w: Node.js cannot run backwards; set an earlier breakpoint and launch again", session.ErrUnsupported)
	case !known:
		return fmt.Errorf("%w: JavaScript has no machine instructions to step; step over, into or out", session.ErrUnsupported)
	}
	if err := d.lockStopped(ctx); err != nil {
		return err
	}
	defer d.unlock()
	if all := d.stop.all; method != resume && len(all) > 0 {
		top := d.stop.shown[0]
		if d.idle(top) {
			method = stepInto // whatever runs next
		}
		hidden := slices.IndexFunc(all, func(f callFrame) bool { return f.ID == top.ID })
		from, _ := d.original(top.Location)
		d.step = &step{method: method, depth: len(all) - hidden, from: from, seen: map[location]bool{top.Location: true}, diverted: hidden > 0}
	}
	if d.stop.evaluated {
		if _, err := d.conn.call(ctx, "Runtime.releaseObjectGroup", params{ObjectGroup: objectGroup}); err != nil {
			return err
		}
	}
	d.leaveStop()
	if err := d.proceed(ctx, method); !errors.Is(err, errGone) { // the end is reported as an event
		return err
	}
	return nil
}

func (d *debugger) proceed(ctx context.Context, method string) error {
	d.resumes++
	_, err := d.conn.call(ctx, method, params{})
	if _, refused := errors.AsType[*refusal](err); refused {
		d.resumes--
	}
	return err
}

// next returns how the step goes on from a pause, or "" if it has arrived.
func (d *debugger) next(ctx context.Context, s *step, frames []callFrame) string {
	top, depth := frames[0], len(frames)
	if d.internal(top) && s.guards == nil {
		d.guard(ctx, s, frames)
	}
	if s.diverted && (depth > s.depth && s.method != stepInto || depth == s.depth && s.method == stepOut) {
		return stepOut
	}
	s.diverted = false
	onward := stepOver
	if s.method == stepInto {
		onward = stepInto
	}
	here, mapped := d.original(top.Location)
	again := s.seen[top.Location]
	s.seen[top.Location] = true
	switch {
	case d.internal(top) || d.idle(top):
		return stepInto // on to the program's next line; Node 20 cannot skip its own code
	case !mapped && (!again || depth != s.depth): // a compiler's helper
		return onward
	case s.method != stepOut && here == s.from && depth == s.depth && !again:
		return onward
	}
	return ""
}

// guard sets breakpoints just ahead in the frame that a step comes back to. Node 20 loses a step
// in a function that returns through a finally block, as its require does.
func (d *debugger) guard(ctx context.Context, s *step, frames []callFrame) {
	const most = 4
	s.guards = []string{}
	frames = frames[max(len(frames)-s.depth, 0):]
	i := slices.IndexFunc(frames, func(f callFrame) bool { return !d.internal(f) && !d.idle(f) })
	if i < 0 {
		return
	}
	ahead := frames[i].Location
	ahead.Column++
	r, _ := d.conn.call(ctx, "Debugger.getPossibleBreakpoints", params{Start: ahead, SameFunction: true}) // the step goes on without
	for _, at := range r.Locations[:min(len(r.Locations), most)] {
		if set, err := d.conn.call(ctx, "Debugger.setBreakpoint", params{Location: at.location}); err == nil {
			s.guards = append(s.guards, set.BreakpointID)
		}
	}
}

func (d *debugger) endStep(ctx context.Context) {
	if d.step != nil {
		for _, id := range d.step.guards {
			_, _ = d.conn.call(ctx, "Debugger.removeBreakpoint", params{BreakpointID: id}) // fails only with the connection
		}
	}
	d.step, d.entering = nil, false
}

const (
	idleScript = "sluice:idle"
	idleAfter  = 250 * time.Millisecond
)

func (d *debugger) idle(frame callFrame) bool {
	s := d.scripts[frame.Location.ScriptID]
	return s != nil && s.URL == idleScript
}

func (d *debugger) Pause(ctx context.Context) error {
	if d.standing.Load() {
		return nil
	}
	d.pauseWanted.Store(true)
	// V8 pauses only in JavaScript, so a program that waits for events is given some.
	time.AfterFunc(idleAfter, func() {
		if d.pauseWanted.Load() && !d.standing.Load() {
			_, _ = d.conn.call(d.life, "Runtime.evaluate", params{Expression: "debugger\n//# sourceURL=" + idleScript}) // the stop is the answer
		}
	})
	_, err := d.conn.call(ctx, "Debugger.pause", params{})
	return err
}
