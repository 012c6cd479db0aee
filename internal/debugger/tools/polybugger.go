package tools

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/sluice/sluice/internal/debugger/session"
)

var languages = map[string]string{"python": "debugpy", "javascript": "node", "typescript": "node", "go": "delve", "rust": "", "c": "", "cpp": ""}

func polybuggerTools() []tool {
	var (
		p      = &projects{all: map[string]*project{}}
		id     = text("session_id", "The session.").need()
		thread = whole("thread_id", "By default the one that stopped.")
		frame  = whole("frame_id", "By default the innermost frame.")
		format = text("format", "json or tui. The result has both an object and a text in any case.").or(`"tui"`)
	)
	each := func(name, about string) param { return texts(name, "For each line, null or "+about+needsLeave).code() }
	return []tool{
		def("debug_create_session", Write, "Creates a debug session for a project. Nothing runs yet.", p.create, text("project_root", "The project's folder.").need(),
			text("language", "The program's language.").of(slices.Sorted(maps.Keys(languages))...).or(`"python"`), text("name", "A label."),
			whole("timeout_minutes", "Not used: a session lasts until it is ended.").or("60"), text("python_path", "The path of the Python that debug_launch uses.")),
		def("debug_list_languages", Read, "Lists the languages.", func(*call) (reply, error) {
			return answer(map[string][]string{"languages": slices.Sorted(maps.Keys(languages))}, "")
		}),
		def("debug_list_sessions", Read, "Lists the debug sessions.", listSessions),
		def("debug_get_session", Read, "Shows where a session's program stands.", in(status), id),
		def("debug_terminate_session", Write, "Closes a debug session, and keeps its breakpoints for the project's next one.", p.in(p.terminate), id),
		def("debug_set_breakpoints", Write, "Sets a file's breakpoints, in place of its earlier ones.", in(setFileBreakpoints), id,
			text("file_path", "A source file on this machine.").need(), listOf(whole("", ""), "lines", "Counted from 1.").need(),
			each("conditions", "an expression that is evaluated at each hit."), each("hit_conditions", "a number of hits, or an expression that is evaluated."),
			each("log_messages", "a message whose {expressions} are evaluated.")),
		def("debug_get_breakpoints", Read, "Lists the breakpoints.", in(listBreakpoints), id),
		def("debug_clear_breakpoints", Write, "Removes the breakpoints of a file, or all.", in(clearBreakpoints), id, text("file_path", "The file; all by default.")),
		def("debug_launch", Execute, "Runs a program under the debugger, and returns at once.", p.in(launchProject), id,
			text("program", "A script or an executable."), text("module", "A Python module to run, in place of a program."), texts("args", "The program's arguments, passed as they are."),
			text("cwd", "The working folder."), textMap("env", "More environment variables."),
			flag("stop_on_entry", "Stop at the first line.").or("false"), flag("stop_on_exception", "Stop where nothing catches one.").or("true")),
		def("debug_attach", Execute, "Attaches to a running process.", p.in(attachProject), id, text("host", "Where a debugger listens.").or(`"localhost"`),
			whole("port", "Its port.").or("5678"), whole("process_id", "A process on this machine, in place of host and port."), pathMappings),
		def("debug_continue", Execute, "Resumes the program, and returns at once.", in(resumeAtOnce), id, thread),
		def("debug_step", Execute, "Steps the program, and returns before the stop.", in(func(c *call) (reply, error) { return c.setGoing(session.MoveKind(c.text("mode"))) }),
			id, text("mode", "How far.").of("over", "into", "out").need(), thread),
		def("debug_pause", Execute, "Pauses the program, and returns before the stop.", in(pauseAtOnce), id, thread),
		def("debug_get_stacktrace", Read, "Shows a thread's call stack.", in(stack), id, thread, whole("max_frames", "How many.").or("20"), format),
		def("debug_get_scopes", Read, "Lists a frame's scopes.", in(listScopes), id, whole("frame_id", "The frame.").need(), format),
		def("debug_get_variables", Read, "Shows the variables of a scope, or the parts of one.", in(referenced), id,
			whole("variables_reference", "That of a scope or a variable.").need(), whole("max_count", "How many.").or("100"), format),
		def("debug_evaluate", Execute, "Evaluates an expression in the stopped program.", in(evaluate), id, expression("expression", "It can run any code.").need(), frame),
		def("debug_inspect_variable", Read, "Shows a variable with its first parts.", in(inspect), id,
			expression("variable_name", "A plain name such as a.b. Anything else is evaluated."+needsLeave).need(), frame,
			whole("max_preview_rows", "How many parts.").or("5"), flag("include_statistics", "Not used: statistics would run code.").or("true"), format),
		def("debug_get_call_chain", Read, "Shows the call stack, with source around each frame.", in(stack), id, thread,
			flag("include_source_context", "Show the source.").or("true"), whole("context_lines", "On each side.").or("2"), format),
		def("debug_watch", Write, "Keeps the list of watches, which only debug_evaluate_watches looks at.", p.in(keepWatch), id, text("action", "What to do.").of("add", "remove", "list").need(),
			expression("expression", "A plain name, or an expression that is evaluated later."+needsLeave)),
		def("debug_evaluate_watches", Execute, "Evaluates each watch in the stopped program.", p.in(evaluateWatches), id, frame),
		def("debug_poll_events", Read, "Returns the program's latest stop or its exit, once it has come or the time is up.", p.in(poll), id, fraction("timeout_seconds", "How long to wait.").or("5")),
		def("debug_get_output", Read, "Shows lines that the program has written.", in(outputLines), id, whole("offset", "The first line's index.").or("0"), whole("limit", "How many.").or("100")),
		def("debug_list_recoverable", Read, "Lists the sessions that have been closed since this server started.", p.listEnded),
		def("debug_recover_session", Write, "Creates a closed session again, with its breakpoints and watches. Nothing runs yet.", p.recover, id),
	}
}

func setFileBreakpoints(c *call) (reply, error) {
	var all []session.Breakpoint
	lists := [...][]string{c.texts("conditions"), c.texts("hit_conditions"), c.texts("log_messages")}
	for i, line := range get[[]float64](c.values, "lines") {
		var own [len(lists)]string
		for j, list := range lists {
			if i < len(list) {
				own[j] = list[i]
			}
		}
		b := session.Breakpoint{File: under(c.session.Dir, c.text("file_path")), Line: int(line), Condition: own[0], HitCondition: own[1], LogMessage: own[2]}
		if err := c.permit(&b); err != nil { // before any is removed
			return reply{}, err
		}
		all = append(all, b)
	}
	if _, err := clearBreakpoints(c); err != nil {
		return reply{}, err
	}
	for _, b := range all {
		if _, err := c.place(b); err != nil {
			return reply{}, err
		}
	}
	return listBreakpoints(c)
}

func clearBreakpoints(c *call) (reply, error) {
	file := under(c.session.Dir, c.text("file_path"))
	if err := c.session.RemoveBreakpoints(c.ctx, func(b session.Placed) bool { return file == "" || b.Asked.File == filepath.Clean(file) }); err != nil {
		return reply{}, err
	}
	return listBreakpoints(c)
}

func pauseAtOnce(c *call) (reply, error) {
	if err := c.session.Pause(c.ctx); err != nil {
		return reply{}, err
	}
	return summary(c)
}

// A scope's reference lies above those of all variables, and holds its frame.
const firstScope = 1 << 50

var listedScopes = [...]session.Scope{session.Locals, session.Globals}

func listScopes(c *call) (reply, error) {
	type scope struct {
		Name      session.Scope `json:"name"`
		Reference int           `json:"variables_reference"`
	}
	if _, err := c.session.Frame(c.ctx, c.frame()); err != nil {
		return reply{}, err
	}
	var all []scope
	for i, name := range listedScopes {
		all = append(all, scope{name, firstScope + frameID(c.frame())*len(listedScopes) + i})
	}
	return answer(map[string][]scope{"scopes": all}, "")
}

func referenced(c *call) (reply, error) {
	q := session.Query{Reference: c.whole("variables_reference"), Count: c.whole("max_count")}
	if n := q.Reference - firstScope; n >= 0 {
		q.Reference, q.At, q.Scope = 0, placeOf(n/len(listedScopes)), listedScopes[n%len(listedScopes)]
	} else if q.Reference == 0 {
		return reply{}, errors.New("that variable has no parts")
	}
	return c.variables(q)
}

func inspect(c *call) (r reply, err error) {
	var v session.Variable
	if name := c.text("variable_name"); session.IsVariable(name) {
		v, err = c.session.Lookup(c.ctx, session.Query{At: c.frame()}, name)
	} else if err = c.mayEvaluate("variable_name"); err == nil {
		v, err = c.session.Evaluate(c.ctx, c.frame(), name)
	}
	var preview []session.Variable
	more := false
	if err == nil && v.Reference != 0 {
		preview, more, err = c.session.Variables(c.ctx, session.Query{Reference: v.Reference, Count: c.whole("max_preview_rows")})
	}
	if err != nil {
		return r, err
	}
	v.Value = pageText(session.PageOf(v, 0, session.MaxPage))
	return answer(struct {
		session.Variable
		Preview []session.Variable `json:"preview,omitempty"`
		More    bool               `json:"more,omitzero"`
	}{v, preview, more}, "")
}

func outputLines(c *call) (reply, error) {
	page, total := c.session.OutputLines(c.whole("offset"), c.whole("limit"))
	return answer(struct {
		Lines []string `json:"lines"`
		Total int      `json:"total"`
		More  bool     `json:"has_more"`
	}{append([]string{}, page...), total, c.whole("offset")+len(page) < total}, "")
}
