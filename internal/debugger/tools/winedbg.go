package tools

import (
	"errors"
	"os"
	"regexp"
	"sync/atomic"

	"github.com/sluice/sluice/internal/debugger/session"
)

// wine is the one thing that mcp-winedbg keeps besides its one session: WINEDEBUG for later runs.
type wine struct{ channels atomic.Pointer[string] }

var debugChannels = regexp.MustCompile(`^[\w+,.:-]+$`)

func (w *wine) setChannels(c *call) (reply, error) {
	channels := c.text("channels")
	if len(channels) > 500 || !debugChannels.MatchString(channels) {
		return reply{}, errors.New("channels must be like +relay,-heap or warn+all")
	}
	w.channels.Store(&channels)
	return w.getChannels(c)
}

func (w *wine) getChannels(*call) (reply, error) {
	channels := os.Getenv("WINEDEBUG")
	if set := w.channels.Load(); set != nil {
		channels = *set
	}
	return answer(map[string]string{"channels": channels}, "")
}

// begin replaces the one session.
func (w *wine) begin(c *call, t session.Target) (reply, error) {
	if set := w.channels.Load(); set != nil {
		t.Env = append(t.Env, "WINEDEBUG="+*set)
	}
	for _, s := range c.sessions.List() {
		c.sessions.End(s)
	}
	return c.begin("wine", t, t.Mode == session.Launch)
}

func (w *wine) run(c *call) (r reply, err error) {
	line := []string{c.text("executable")}
	if _, missing := os.Stat(line[0]); missing != nil {
		if line, err = words(line[0]); err != nil || len(line) == 0 {
			return r, errors.Join(err, errors.New("give the program's path"))
		}
	}
	t, err := c.launchTarget("", line[0])
	if err != nil {
		return r, err
	}
	t.Args, t.StopOnEntry = line[1:], true
	return w.begin(c, t)
}

func (w *wine) attach(c *call) (reply, error) {
	t, err := c.attachTarget("", c.whole("pid"))
	if err != nil {
		return reply{}, err
	}
	return w.begin(c, t)
}

// endIf ends a session that began in the given way. The other kind cannot end as its tool's name says.
func endIf(mode session.Mode, otherwise string) func(*call) (reply, error) {
	return func(c *call) (reply, error) {
		if c.session.Summary().Mode != mode {
			return reply{}, errors.New(otherwise)
		}
		return end(c)
	}
}

// printing runs a command of this table's own.
func printing(command string) func(*call) (reply, error) {
	return func(c *call) (reply, error) {
		printed, err := c.session.Command(c.ctx, command)
		if err != nil {
			return reply{}, err
		}
		return answer(map[string]string{"printed": printed}, printed)
	}
}

func inScope(scope session.Scope) func(*call) (reply, error) {
	return func(c *call) (reply, error) { return c.variables(session.Query{At: c.frame(), Scope: scope}) }
}

func winedbgTools() []tool {
	w := &wine{}
	return []tool{
		def("run", Execute, "Runs a Windows program under Wine, and stops at its entry.", w.run, text("executable", "The program, and any arguments.").need()),
		def("attach", Execute, "Attaches to a running Windows process.", w.attach, whole("pid", "Its Windows process id.").untyped().need()),
		def("quit", Write, "Closes the debug session. A launched program ends with it.", in(end)),
		def("detach", Write, "Closes the debug session, and leaves an attached process running.",
			in(endIf(session.Attach, "a program that the debugger launched cannot outlive it; use quit"))),
		def("kill", Execute, "Stops the launched program, and closes the debug session.",
			in(endIf(session.Launch, "a process that was attached to is never ended; use detach"))),
		def("cont", Execute, "Resumes the program, up to a stop.", in(forwards(session.Resume))),
		def("break_at", Write, "Sets a breakpoint.", in(breakAtLocation),
			expression("location", "A function, FILE:LINE or *ADDRESS. Anything else is evaluated."+needsLeave).untyped().need()),
		def("watch", Write, "Sets a watchpoint for writes.", in(func(c *call) (reply, error) { return c.watch(c.text("address"), session.OnWrite) }),
			expression("address", "A number or a plain name. Anything else is evaluated."+needsLeave).untyped().need()),
		def("info_break", Read, "Lists the breakpoints and watchpoints.", in(listBreakpoints)),
		def("delete_breakpoint", Write, "Removes a breakpoint.", in(removing("number")), whole("number", "The breakpoint.").untyped().need()),
		def("backtrace", Read, "Shows the call stack.", in(stack)),
		def("frame", Read, "Shows a frame, which later calls then mean.", in(selecting(0)), whole("number", "Its index.").untyped().need()),
		def("up", Read, "Shows the caller's frame, which later calls then mean.", in(selecting(+1))),
		def("down", Read, "Shows the callee's frame, which later calls then mean.", in(selecting(-1))),
		def("step", Execute, "Steps one line, into calls.", in(forwards(session.StepInto))),
		def("next", Execute, "Steps one line, over calls.", in(forwards(session.StepOver))),
		def("stepi", Execute, "Steps one instruction, into calls.", in(forwards(session.StepInstruction))),
		def("nexti", Execute, "Steps one instruction, over calls.", in(forwards(session.NextInstruction))),
		def("finish", Execute, "Runs to the end of the present function.", in(forwards(session.StepOut))),
		def("print_var", Execute, "Evaluates an expression.", in(evaluate), expression("expression", "It can run any code.").need()),
		def("examine_memory", Read, "Reads a word of memory.", in(examine),
			expression("address", "A number or a register. Anything else is evaluated."+needsLeave).untyped().need()),
		def("info_locals", Read, "Shows the locals and parameters.", in(inScope(session.Locals))),
		def("info_args", Read, "Shows the parameters.", in(inScope(session.Arguments))),
		def("info_proc", Read, "Lists the Windows processes.", in(printing("monitor proc"))),
		def("info_threads", Read, "Lists the program's threads.", in(threads(1))),
		def("info_share", Read, "Lists the loaded modules.", in(printing("info sharedlibrary"))),
		def("set_debug_channel", Write, "Sets WINEDEBUG for later programs.", w.setChannels, text("channels", "Such as +relay,-heap.").need()),
		def("get_debug_channels", Read, "Shows WINEDEBUG.", w.getChannels),
	}
}
