package tools

import (
	"cmp"
	"fmt"

	"github.com/sluice/sluice/internal/debugger/session"
)

func nativeTools() []tool {
	var (
		id      = text("session_id", "May be left out while there is one session.")
		timeout = fraction("timeout_seconds", "How long to wait for a stop. After it the state is running.").or("20")
		backend = text("backend", "The debugger to use. By default it suits the program.").of("debugpy", "delve", "gdb", "lldb", "node", "wine")
		cwd     = text("cwd", "The working folder, which is also the local project.")
		args    = texts("args", "The program's arguments, passed as they are.")
		env     = textMap("env", "More environment variables.")
		thread  = whole("thread", "By default the one that stopped.")
		frame   = whole("frame", "Its index on the stack; 0, the innermost, by default.")
		start   = whole("start", "The index of the first to show.")
		reverse = flag("reverse", "Go backwards, in a replay.")
		place   = []param{
			text("file", "A source file on this machine."), whole("line", "Counted from 1."),
			text("function", "A plain name, in place of file and line."), whole("hit_count", "Stop only from this hit on."),
		}
		breakpoints = listOf(object(place...), "breakpoints", "Where to stop: each a file and a line, or a function.")
	)
	return []tool{
		def("list_sessions", Read, "Lists the debug sessions and their states.", listSessions),
		def("list_backends", Read, "Lists which debuggers work here, and how to get the others.", listBackends),

		def("launch", Execute, "Runs a Python, Go, C, C++, Rust, JavaScript or Windows program under a debugger, up to its first stop.", launch,
			text("program", "A script, an executable, or a Go file or package folder."), text("module", "A Python module to run, in place of a program."),
			args, cwd, env, breakpoints, flag("stop_on_entry", "Stop at the first line."), flag("stop_on_exception", "Stop where nothing catches one.").or("true"),
			text("interpreter", "The Python or Node.js to run it with. By default the project's virtual environment."), backend, timeout),
		def("attach", Execute, "Attaches a debugger to a running process, which keeps running.", attach,
			whole("pid", "A process on this machine."), text("host", "Where a debugger listens; localhost by default."), whole("port", "Its port, in place of a pid."),
			pathMappings, cwd, text("program", "Its executable, for symbols."), breakpoints, backend),
		def("open_core", Execute, "Starts a debugger on a crashed program's core file.", openCore,
			text("core", "The core file.").need(), text("program", "The executable that made it."), cwd, backend),
		def("record", Execute, "Runs a native program to its end and records the run, for start_replay_session.", func(c *call) (reply, error) { return c.record(c.text("program")) },
			text("program", "An executable.").need(), args, cwd, env, fraction("timeout_seconds", "How long the run may take.").or("300")),
		def("start_replay_session", Execute, "Starts a replay of a recorded run, in which resume and step can go backwards.", replay,
			text("trace_dir", "What record returned; the latest by default."), cwd, breakpoints),

		def("set_breakpoint", Write, "Sets a breakpoint, and says whether and where it bound.", in(setPlainBreakpoint), append([]param{id}, place...)...),
		def("watch", Write, "Sets a watchpoint, which stops the program when a variable changes.", in(watchVariable),
			id, text("variable", "A plain name, such as total or account.balance.").need(), text("access", "What to stop at.").of("write", "read", "access").or(`"write"`)),
		def("remove_breakpoint", Write, "Removes a breakpoint or a watchpoint.", in(removing("id")), id, whole("id", "The breakpoint's id.").need()),
		def("set_conditional_breakpoint", Execute, "Evaluates an expression in the program at each hit of a breakpoint, and stops there when it is true.", in(setPlainBreakpoint),
			append(append([]param{id}, place...), expression("condition", "An expression in the program's language. It can run any code.").need())...),
		def("evaluate", Execute, "Evaluates an expression in the stopped program.", in(evaluate),
			id, expression("expression", "In the program's language. It can run any code.").need(), thread, frame),
		def("set_variable", Execute, "Evaluates an expression in the stopped program, and assigns it to a variable.", in(setVariable),
			id, expression("name", "The variable, or an expression that names a place.").need(), expression("value", "An expression. It can run any code.").need(), thread, frame),

		def("resume", Execute, "Resumes the program, and waits for its next stop.", in(func(c *call) (reply, error) { return c.move(session.Resume, c.flag("reverse")) }), id, reverse, timeout),
		def("step", Execute, "Steps the program, and reports where it stands.", in(func(c *call) (reply, error) { return c.move(session.MoveKind(c.text("kind")), c.flag("reverse")) }),
			id, text("kind", "How far.").of("over", "into", "out", "instruction").or(`"over"`), whole("count", "How many times.").or("1"), reverse, thread, timeout),
		def("pause", Execute, "Pauses the running program, also while another call waits.", in(pause), id, timeout),

		def("wait", Read, "Returns the program's state, once it has stopped or the time is up.", in(wait), id, timeout),
		def("stack", Read, "Shows a thread's call stack.", in(stack), id, thread, start, whole("count", "How many frames.").or("20")),
		def("threads", Read, "Lists the threads.", in(threads(1)), id, start),
		def("variables", Read, "Shows a frame's variables, the parts of one, or a long value page by page.", in(variables),
			id, thread, frame, text("scope", "Which variables.").of("locals", "arguments", "globals").or(`"locals"`), whole("reference", "Show the parts of the variable that has it."),
			text("name", "Show this one's whole value. It is only compared with the names."), whole("offset", "With name: the byte to go on from."), start, whole("count", "How many.").or("50")),
		def("source", Read, "Shows lines of one of the debugged program's own source files.", in(func(c *call) (reply, error) { return c.source(c.text("file"), c.whole("line"), c.whole("count")) }),
			id, text("file", "By default that of the present frame."), whole("line", "The line in the middle."), whole("count", "How many lines.").or("30")),
		def("output", Read, "Shows what the program has written to stdout and stderr. The last megabyte is kept.", in(output),
			id, whole("offset", "The byte to start from."), whole("count", "How many bytes.").or("8000")),
		def("list_breakpoints", Read, "Lists the breakpoints and watchpoints.", in(listBreakpoints), id),
		def("memory", Read, "Reads bytes of the program's memory.", in(memory), id, text("address", "A number such as 0x7ffd1000.").untyped().need(), whole("count", "How many bytes.").or("64")),
		def("registers", Read, "Shows a frame's registers.", in(registers), id, thread, frame),
		def("disassemble", Read, "Shows machine instructions, by default where the program stands.", in(disassemble),
			id, text("function", "A plain name to start at."), text("address", "A number to start at.").untyped(), whole("count", "How many.").or("30"), thread, frame),

		def("raw_command", Execute, "Runs one command of gdb's or lldb's own language.", in(rawCommand), id, expression("command", "It can run any code.").need(), timeout).rawOnly(),
		def("end_session", Write, "Closes a debug session. A launched program ends with it, and an attached one is left running.", in(end), id),
	}
}

func launch(c *call) (reply, error) {
	t, err := c.launchTarget("", c.text("program"))
	if err != nil {
		return reply{}, err
	}
	return c.begin(c.text("backend"), t, true)
}

func attach(c *call) (reply, error) {
	t, err := c.attachTarget("", c.whole("pid"))
	if err != nil {
		return reply{}, err
	}
	return c.begin(c.text("backend"), t, false)
}

func openCore(c *call) (reply, error) {
	dir, err := folder("", c.text("cwd"))
	if err != nil {
		return reply{}, err
	}
	return c.begin(c.text("backend"), session.Target{Mode: session.Core, Dir: dir, CoreFile: under(dir, c.text("core")), Program: under(dir, c.text("program"))}, true)
}

func watchVariable(c *call) (reply, error) {
	return c.setBreakpoint(session.Breakpoint{Variable: c.text("variable"), Access: session.Access(c.text("access"))})
}

func setVariable(c *call) (reply, error) {
	v, err := c.session.Assign(c.ctx, c.frame(), c.text("name"), c.text("value"))
	if err != nil {
		return reply{}, err
	}
	v.Name = cmp.Or(v.Name, c.text("name"))
	return answer(v, variableText(v))
}

func output(c *call) (reply, error) {
	page := c.session.Output(c.whole("offset"), c.whole("count"))
	said := pageText(page)
	if page.Offset > c.whole("offset") {
		said = fmt.Sprintf("[the output before offset %d is no longer kept]\n%s", page.Offset, said)
	}
	return answer(page, said)
}

func disassemble(c *call) (r reply, err error) {
	var address uint64
	if c.text("address") != "" {
		if address, err = c.address("address"); err != nil {
			return r, err
		}
	}
	return c.disassemble(c.text("function"), address, c.whole("count"))
}
