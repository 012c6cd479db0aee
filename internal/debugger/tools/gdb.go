package tools

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/debugger/session"
)

func gdbTools() []tool {
	var (
		p        = &programs{}
		id       = text("session_id", "The session.").need()
		timeout  = fraction("timeout", "Seconds to wait for a stop.").or("30")
		args     = texts("args", "The program's arguments, passed as they are.")
		cwd      = text("cwd", "The working folder.")
		count    = whole("count", "How many times.").or("1")
		steps    = []param{id, count, flag("instruction", "By instructions, not lines.").or("false")}
		location = expression("location", "A function, FILE:LINE or *ADDRESS. Anything else is evaluated."+needsLeave)
	)
	return []tool{
		def("start_session", Execute, "Starts gdb on a program, which does not run yet.", p.load, text("binary", "An executable."), args, cwd),
		def("stop_session", Write, "Closes a debug session, and the program that it has run.", in(end), id),
		def("list_sessions", Read, "Lists the debug sessions.", listSessions),
		def("rr_record", Execute, "Runs a program to its end, and records the run.", func(c *call) (reply, error) { return c.record(c.text("binary")) },
			text("binary", "An executable.").need(), args, cwd, fraction("timeout", "Seconds that the run may take.").or("300")),
		def("start_replay_session", Execute, "Starts a replay of a recorded run.", replay, text("trace_dir", "The recording; the latest by default."), cwd),
		def("exec_command", Execute, "Runs one gdb command.", in(rawCommand), id, expression("command", "It can run any code.").need(), timeout).rawOnly(),
		def("batch_commands", Execute, "Runs gdb commands in turn.", in(batch), id, texts("commands", "They can run any code.").code().need(),
			fraction("timeout", "Seconds to wait for a stop after each.").or("15"), flag("stop_on_error", "Leave out the rest after one fails.").or("false")).rawOnly(),

		def("run", Execute, "Runs the program from its start, up to a stop.", in(p.run), id, text("args", "Its arguments, split at spaces outside quotes. No shell sees them."), timeout),
		def("continue_exec", Execute, "Resumes the program, up to a stop.", in(forwards(session.Resume)), id, timeout),
		def("step", Execute, "Steps into calls.", in(forwards(session.StepInto)), steps...),
		def("next", Execute, "Steps over calls.", in(forwards(session.StepOver)), steps...),
		def("finish", Execute, "Runs to the end of the present function.", in(forwards(session.StepOut)), id, timeout),
		def("until", Execute, "Runs to a location.", in(until), id, expression("location", "A function, FILE:LINE, *ADDRESS, or an expression that is evaluated.").need(), timeout),
		def("interrupt", Execute, "Interrupts the running program, also while another call waits.", in(pause), id),
		def("reverse-continue", Execute, "Runs a replay backwards, up to a stop.", in(backwards(session.Resume)), id, timeout),
		def("reverse-step", Execute, "Steps a replay backwards, into calls.", in(backwards(session.StepInto)), steps...),
		def("reverse-next", Execute, "Steps a replay backwards, over calls.", in(backwards(session.StepOver)), steps...),
		def("reverse-finish", Execute, "Runs a replay backwards, to the call of the present function.", in(backwards(session.StepOut)), id, timeout),

		def("breakpoint", Write, "Sets a breakpoint.", in(breakAtLocation), id, location.need(),
			expression("condition", "An expression that is evaluated at each hit."+needsLeave), flag("temporary", "Stop there only once.").or("false")),
		def("delete_breakpoints", Write, "Removes one breakpoint, or all.", in(removing("number")), id, whole("number", "The breakpoint; all by default.")),
		def("watch", Write, "Sets a watchpoint.", in(gdbWatch), id,
			expression("expression", "A plain name, or an expression that is evaluated."+needsLeave).need(), text("mode", "write, read or access.").or(`"write"`)),

		def("list_threads", Read, "Lists the threads.", in(threads(1)), id),
		def("select_thread", Read, "Shows a thread's innermost frame, which later calls then mean.", in(selecting(0)), id, whole("thread_id", "The thread.").need()),
		def("backtrace", Read, "Shows the call stack.", in(stack), id, whole("limit", "How many frames.")),
		def("select_frame", Read, "Shows a frame, which later calls then mean.", in(selecting(0)), id, whole("frame", "Its index.").need()),
		def("up", Read, "Shows a frame towards the caller, which later calls then mean.", in(selecting(+1)), id, count),
		def("down", Read, "Shows a frame towards the callee, which later calls then mean.", in(selecting(-1)), id, count),
		def("context", Read, "Shows the frame, its source and its variables.", in(report), id),
		def("list_variables", Read, "Lists the frame's variables.", in(variables), id, text("scope", "locals, args or all.").or(`"locals"`)),
		def("print", Execute, "Evaluates an expression.", in(gdbPrint), id, expression("expression", "It can run any code.").need(), text("fmt", "A format letter: x, d, u, o, t or c.")),
		def("examine", Read, "Reads memory.", in(examine), id, expression("address", "A number or a register. Anything else is evaluated."+needsLeave).need(),
			whole("count", "How many units.").or("1"), text("fmt", "x, d, u, o, t, c, s or i.").or(`"x"`), text("unit", "b, h, w or g.").or(`"w"`)),
		def("info_registers", Read, "Shows the registers, or one.", in(registers), id, text("register", "A register's name.")),
		def("list_source", Read, "Lists source lines.", in(listSource), id, location),
		def("disassemble", Read, "Shows machine instructions.", in(gdbDisassemble), id, location, flag("with_source", "Each comes with its line's number in any case.").or("false")),
	}
}

// programs remember what each session has loaded, so that it can run again.
type programs struct{ targets sync.Map }

func (p *programs) load(c *call) (r reply, err error) {
	if c.text("binary") == "" {
		return r, errors.New("give the binary; to attach to a process or open a core file, use the native tools")
	}
	t, err := c.launchTarget("", c.text("binary"))
	if err == nil {
		err = c.open("gdb", t)
	}
	if err != nil {
		return r, err
	}
	p.targets.Store(c.session.ID, t)
	return summary(c)
}

func (p *programs) run(c *call) (r reply, err error) {
	loaded, _ := p.targets.Load(c.session.ID)
	t, launched := loaded.(session.Target)
	if !launched {
		return c.move(session.Resume, false) // a replay
	}
	if c.has("args") {
		if t.Args, err = words(c.text("args")); err != nil {
			return r, err
		}
		p.targets.Store(c.session.ID, t)
	}
	if c.has("args") || c.session.Summary().State != session.Ready {
		return c.begin("gdb", t, true)
	}
	if err := c.session.Start(c.ctx); err != nil {
		return r, err
	}
	return wait(c)
}

func batch(c *call) (reply, error) {
	type result struct {
		Command string `json:"command"`
		Printed string `json:"printed"`
		Error   string `json:"error,omitzero"`
	}
	var results []result
	for _, line := range c.texts("commands") {
		printed, err := c.rawCommand(line)
		if results = append(results, result{line, printed, ""}); err != nil {
			if results[len(results)-1].Error = err.Error(); c.flag("stop_on_error") {
				break
			}
		}
	}
	return answer(map[string][]result{"results": results}, "")
}

// visit has a breakpoint at a location for as long as use takes.
func (c *call) visit(b session.Breakpoint, use func(session.Placed) (reply, error)) (reply, error) {
	placed, err := c.place(b)
	if err != nil {
		return reply{}, err
	}
	defer c.session.RemoveBreakpoint(c.ctx, placed.ID) //nolint:errcheck // it has gone with its program
	if !placed.Bound {
		return reply{}, fmt.Errorf("that location has no code: %s", placed.Message)
	}
	return use(placed)
}

func until(c *call) (reply, error) {
	return c.visit(c.location(c.text("location")), func(session.Placed) (reply, error) { return c.move(session.Resume, false) })
}

func gdbWatch(c *call) (reply, error) {
	access := map[string]session.Access{"read": session.OnRead, "access": session.OnAccess}[c.text("mode")]
	return c.watch(c.text("expression"), cmp.Or(access, session.OnWrite))
}

// selecting chooses the frame that the call names, moved in a direction.
func selecting(direction int) func(*call) (reply, error) {
	return func(c *call) (reply, error) {
		at := c.frame()
		if at.Frame += direction * cmp.Or(c.whole("count"), 1); c.has("number") {
			at.Frame = c.whole("number")
		}
		if _, err := c.session.Select(c.ctx, at); err != nil {
			return reply{}, err
		}
		return report(c)
	}
}

func listSource(c *call) (reply, error) {
	const shown = 10
	b := c.location(c.text("location"))
	if b == (session.Breakpoint{}) || b.File != "" {
		return c.source(b.File, b.Line, shown)
	}
	return c.visit(b, func(at session.Placed) (reply, error) { return c.source(at.File, at.Line, shown) })
}

func gdbDisassemble(c *call) (r reply, err error) {
	const shown = 60
	b := c.location(c.text("location"))
	if first, _, isRange := strings.Cut(b.Location, ","); isRange {
		if address, plain := parseAddress(strings.TrimSpace(first)); plain {
			b = session.Breakpoint{Address: address}
		}
	}
	if b.File != "" {
		return r, errors.New("give a function or an address")
	} else if b.Location != "" {
		if b.Address, err = c.address("location"); err != nil {
			return r, err
		}
	}
	return c.disassemble(b.Function, b.Address, shown)
}
