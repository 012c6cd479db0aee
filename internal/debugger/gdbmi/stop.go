package gdbmi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/debugger/session"
)

// interrupted replaces gdb's reason in a stop that Pause brought about.
const interrupted = "interrupted"

// aborted is the reason of a stop that stands for a move which never began.
const aborted = "aborted"

// hear runs on the goroutine that reads from gdb, so it cannot wait for a reply.
func (d *debugger) hear(r record) (used bool) {
	if message, begins := strings.CutPrefix(r.text, logBegin); r.kind == '~' && (begins || d.logging) {
		message, ends := strings.CutSuffix(message, logEnd)
		d.logging = !ends
		if begins {
			d.flush()
		}
		d.listener().Output(message)
		return true
	}
	if d.logging && r.kind != '=' { // one of the message's expressions has failed
		d.logging = false
		d.listener().Output(r.text)
	}
	switch string(r.kind) + r.class {
	case "=thread-group-started":
		d.mu.Lock()
		d.pid = r.number("pid")
		d.mu.Unlock()
	case "=thread-group-exited":
		d.mu.Lock()
		d.pid = 0
		d.mu.Unlock()
	case "=breakpoint-modified":
		d.rebind(r.get("bkpt"))
	case "=breakpoint-deleted":
		d.unbind(r.str("id"))
	case "^running":
		d.mu.Lock()
		unasked := !d.run.running && d.run.caught == nil
		if unasked {
			d.run.running, d.run.move = true, session.Move{}
		}
		d.mu.Unlock()
		if unasked {
			d.listener().Running()
		}
	case "*stopped":
		d.stopped(r)
	}
	return false
}

func (d *debugger) stopped(r record) {
	d.mu.Lock()
	defer d.mu.Unlock()
	was := d.run
	if d.run.unanswered && d.isInterrupt(r.str("signal-name")) {
		d.run.unanswered = false
		r.parts = slices.Insert(r.parts, 0, value{name: "reason", text: interrupted})
		if was.running && !was.pausing && was.move.Kind != "" { // another stop overtook it
			go func() {
				if _, err := d.do(context.Background(), moveCommand(was.move)); err != nil {
					d.stopped(r)
				}
			}()
			return
		}
	}
	d.run.running, d.run.pausing, d.run.caught = false, false, nil
	d.run.unanswered = d.run.unanswered && d.engine == "" && !d.wine // those forget an interrupt that comes late
	d.run.stops++
	switch {
	case was.caught != nil:
		d.run.thread = cmp.Or(d.run.thread, r.number("thread-id"))
		was.caught <- r
	case was.running || strings.HasPrefix(r.str("reason"), "exited"):
		go d.report(r)
	}
}

func (d *debugger) isInterrupt(signal string) bool {
	return signal == "0" || signal == "SIGSTOP" || signal == "SIGINT" && !d.local || signal == "SIGTRAP" && d.wine
}

func (d *debugger) report(r record) {
	d.forbidCalls()
	d.flush()
	switch r.str("reason") {
	case "exited", "exited-normally":
		code, _ := strconv.ParseInt(r.str("exit-code"), 8, 64) // absent for 0
		d.listener().Exited(new(int(code)))
		return
	case "exited-signalled":
		d.listener().Output(fmt.Sprintf("\nThe program was ended by %s.\n", r.str("signal-name")))
		d.listener().Exited(nil)
		return
	}
	stop := d.explain(r)
	if d.wine && stop.Reason == session.Paused {
		stop.Thread = d.ownThread(stop.Thread)
	}
	d.mu.Lock()
	d.run.thread, d.run.atEnd = stop.Thread, stop.Reason == session.HistoryEnd
	d.mu.Unlock()
	d.listener().Stopped(stop)
}

func (d *debugger) explain(r record) session.Stop {
	d.mu.Lock()
	reverse, internal := d.run.move.Reverse, d.internal[r.str("bkptno")]
	d.mu.Unlock()
	stop := session.Stop{Thread: cmp.Or(r.number("thread-id"), d.lastThread()), Reason: session.Stepped}
	switch reason := r.str("reason"); reason {
	case interrupted:
		stop.Reason = session.Paused
	case aborted:
		stop.Reason, stop.Detail = session.CannotRun, strings.Join(strings.Fields(r.str("msg")), " ")+" Remove a breakpoint or a watch, and try again."
	case "breakpoint-hit":
		stop.Reason, stop.Detail = cmp.Or(internal, session.AtBreakpoint), strings.Join(strings.Fields(r.str("msg")), " ")
	case "watchpoint-trigger", "read-watchpoint-trigger", "access-watchpoint-trigger":
		stop.Reason, stop.Detail = session.AtWatchpoint, watched(r, reverse)
	case "watchpoint-scope":
		stop.Reason, stop.Detail = session.AtWatchpoint, "the watched variable has gone out of scope, and is watched no longer"
	case "function-finished":
		if returned := r.str("return-value"); returned != "" {
			stop.Detail = "returned " + returned
		}
	case "signal-received":
		if d.engine == rr && r.str("signal-name") == "SIGKILL" {
			return d.endOfHistory(stop.Thread)
		}
		stop.Reason, stop.Detail = session.Signalled, r.str("signal-name")+": "+r.str("signal-meaning")
	case "", "no-history":
		switch {
		case d.engine == "":
		case reverse:
			stop.Reason = session.HistoryStart
		default:
			return d.endOfHistory(stop.Thread)
		}
	}
	return stop
}

func (d *debugger) endOfHistory(thread int) session.Stop {
	stop := session.Stop{Thread: thread, Reason: session.HistoryEnd}
	if d.run.exitCode != nil {
		stop.Detail = fmt.Sprintf("the program exits with status %d", *d.run.exitCode)
	}
	return stop
}

// watched tells a change in the program's order of time, whichever way it runs.
func watched(r record, reverse bool) string {
	name := cmp.Or(r.get("wpt").str("exp"), r.get("hw-rwpt").str("exp"), r.get("hw-awpt").str("exp"))
	values := r.get("value")
	before, after := values.str("old"), cmp.Or(values.str("new"), values.str("value"))
	if before == "" {
		return fmt.Sprintf("%s is %s", name, after)
	}
	if reverse {
		before, after = after, before
	}
	return fmt.Sprintf("%s changes from %s to %s", name, before, after)
}
