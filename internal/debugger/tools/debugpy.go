package tools

import (
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/debugger/session"
)

// addresses key sessions by host and port, as debugpy-mcp does.
type addresses struct {
	mu  sync.Mutex
	ids map[string]string
}

func address(c *call) string { return net.JoinHostPort(c.text("host"), strconv.Itoa(c.whole("port"))) }

func (a *addresses) find(c *call) (err error) {
	a.mu.Lock()
	id := a.ids[address(c)]
	a.mu.Unlock()
	if id != "" {
		c.session, _ = c.sessions.Get(id) // it may have ended
	}
	if c.session == nil {
		return fmt.Errorf("there is no session with %.100s; start one with debugpy_session_start", address(c))
	}
	return nil
}

func (a *addresses) in(run func(*call) (reply, error)) func(*call) (reply, error) {
	return func(c *call) (reply, error) {
		if err := a.find(c); err != nil {
			return reply{}, err
		}
		return run(c)
	}
}

func (a *addresses) start(c *call) (reply, error) {
	if a.find(c) == nil && c.session.Summary().State != session.Exited {
		return status(c)
	}
	t, err := c.attachTarget("", 0)
	if err != nil {
		return reply{}, err
	}
	r, err := c.begin("debugpy", t, false)
	if err == nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.ids[address(c)] = c.session.ID
	}
	return r, err
}

func (a *addresses) connect(c *call) (reply, error) {
	if a.find(c) != nil { // debugpy takes one client, and a second would disturb it
		conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(c.ctx, "tcp", address(c))
		if err != nil {
			return reply{}, fmt.Errorf("nothing takes connections at %.100s; start the program with python -m debugpy --listen, and publish that port", address(c))
		}
		_ = conn.Close() // nothing was sent
	}
	return answer(map[string]bool{"listening": true}, "Something listens at "+address(c)+".")
}

func debugpyTools() []tool {
	a := &addresses{ids: map[string]string{}}
	at := func(more ...param) []param {
		return append(more, text("host", "Where debugpy listens.").or(`"localhost"`), whole("port", "Its port.").or("5678"))
	}
	thread, frame := whole("thread_id", "By default the one that stopped."), whole("frame_id", "By default the innermost frame.")
	return []tool{
		def("debugpy_connect", Execute, "Connects to debugpy's port, to see whether it listens.", a.connect, at()...),
		def("debugpy_session_start", Execute, "Attaches to a Python process in which debugpy listens.", a.start,
			at(pathMappings, text("container", "Not used: the mappings are inferred from the target's own files."))...),
		def("debugpy_session_stop", Write, "Closes the debug session, and leaves the process running.", a.in(end), at()...),
		def("debugpy_session_status", Read, "Shows where the process stands, its breakpoints and its path mappings.", a.in(status), at()...),
		def("debugpy_pause", Execute, "Pauses the process, and waits for the stop.", a.in(pause), at(thread)...),
		def("debugpy_continue", Execute, "Resumes the process, and returns at once.", a.in(resumeAtOnce), at(thread)...),
		def("debugpy_step_over", Execute, "Steps over one line.", a.in(forwards(session.StepOver)), at(thread)...),
		def("debugpy_step_in", Execute, "Steps into a call.", a.in(forwards(session.StepInto)), at(thread)...),
		def("debugpy_step_out", Execute, "Steps out of the present function.", a.in(forwards(session.StepOut)), at(thread)...),
		def("debugpy_set_breakpoint", Write, "Sets a breakpoint on a line.", a.in(setPlainBreakpoint), at(
			text("file", "A source file on this machine.").need(), whole("line", "Counted from 1.").need(),
			expression("condition", "A Python expression that is evaluated at each hit."+needsLeave))...),
		def("debugpy_remove_breakpoint", Write, "Removes a breakpoint.", a.in(removing("breakpoint_id")), at(whole("breakpoint_id", "As it was given.").untyped().need())...),
		def("debugpy_list_breakpoints", Read, "Lists the breakpoints.", a.in(listBreakpoints), at()...),
		def("debugpy_threads", Read, "Lists the threads, with their frames.", a.in(threads(20)), at()...),
		def("debugpy_variables", Read, "Shows the variables of a frame.", a.in(variables), at(frame, text("scope", "locals or globals.").or(`"locals"`))...),
		def("debugpy_evaluate", Execute, "Evaluates Python in a frame.", a.in(evaluate), at(
			expression("expression", "It can run any code.").need(), frame, text("context", "watch, repl or hover, which all evaluate alike.").or(`"watch"`))...),
	}
}

const needsLeave = " An expression is refused unless the operator allows them."
