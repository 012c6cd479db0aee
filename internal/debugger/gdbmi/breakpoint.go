package gdbmi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/debugger/session"
)

type breakpoint struct {
	number    string // gdb's
	binding   session.Binding
	evaluates bool
	watches   bool
}

// These set a breakpoint's message, which comes in pieces, apart from the rest of gdb's text.
const (
	logBegin = "<sluice-log>"
	logEnd   = "</sluice-log>"
)

var (
	plainVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_][\pL\d_]*((\.|::|->)[\pL\d_]+|\[\d+\])*$`) })
	placeholder   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[^{}]+\}`) })
	hitCondition  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(==|>=|<=|!=|>|<|%|)\s*(\d+)\s*$`) })
)

func (d *debugger) SetBreakpoint(ctx context.Context, b session.Breakpoint) (session.Binding, error) {
	var binding session.Binding
	err := d.changeBreakpoints(ctx, b.Access != "" || b.Variable != "" || b.Condition != "" || b.LogMessage != "", func() error {
		condition, err := d.condition(ctx, b)
		if err != nil {
			return err
		}
		insert := d.insert
		if b.Access != "" || b.Variable != "" {
			insert = d.watch
		}
		set, err := insert(ctx, b, condition)
		if err != nil {
			return err
		}
		set.evaluates = b.Condition != "" || b.LogMessage != ""
		binding = set.binding
		d.mu.Lock()
		defer d.mu.Unlock()
		d.breakpoints[b.ID] = set
		return nil
	})
	return binding, err
}

func (d *debugger) RemoveBreakpoint(ctx context.Context, id int) error {
	d.mu.Lock()
	b := d.breakpoints[id]
	d.mu.Unlock()
	if b == nil {
		return nil
	}
	return d.changeBreakpoints(ctx, b.watches, func() error {
		if _, err := d.do(ctx, "-break-delete "+b.number); err != nil {
			return err
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.breakpoints, id)
		return nil
	})
}

// changeBreakpoints leaves a local process running, unless the change needs its registers or a frame.
func (d *debugger) changeBreakpoints(ctx context.Context, needsHalt bool, change func() error) error {
	release, err := d.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	if d.local && !needsHalt {
		return change()
	}
	return d.whileHalted(ctx, change)
}

// condition joins a breakpoint's two conditions. Hits are counted in a variable of gdb's.
func (d *debugger) condition(ctx context.Context, b session.Breakpoint) (string, error) {
	if err := d.checkCalls(b.Condition + ";" + strings.Join(placeholder().FindAllString(b.LogMessage, -1), "")); err != nil {
		return "", err
	}
	condition := oneLine(b.Condition)
	if b.HitCondition == "" {
		return condition, nil
	}
	parts := hitCondition().FindStringSubmatch(b.HitCondition)
	if parts == nil {
		return "", fmt.Errorf("the hit condition %q is not a comparison with a number; write one such as == 3, >= 3 or %% 3", b.HitCondition)
	}
	counter := fmt.Sprintf("$sluice_hits_%d", b.ID)
	test := fmt.Sprintf("(%s = %[1]s + 1) * 0 + %[1]s %s %s", counter, cmp.Or(parts[1], "=="), parts[2])
	if parts[1] == "%" {
		test += " == 0"
	}
	if condition != "" {
		test = fmt.Sprintf("(%s) && %s", condition, test)
	}
	_, err := d.do(ctx, "-data-evaluate-expression "+quote(counter+" = 0"))
	return test, err
}

func (d *debugger) insert(ctx context.Context, b session.Breakpoint, condition string) (*breakpoint, error) {
	options := fmt.Sprintf(" -f -i %d ", max(b.HitCount-1, 0))
	if condition != "" {
		options += "-c " + quote(condition) + " "
	}
	command := "-break-insert" + options + location(b)
	if b.LogMessage != "" {
		command = "-dprintf-insert" + options + location(b) + " " + logFormat(b.LogMessage)
	}
	r, err := d.do(ctx, command)
	if err != nil {
		return nil, fmt.Errorf("gdb cannot set the breakpoint: %w", err)
	}
	set := &breakpoint{number: r.get("bkpt").str("number"), binding: bindingOf(r.get("bkpt"))}
	switch {
	case set.binding.Bound:
	case strings.Contains(r.logged, "No line ") || strings.Contains(r.logged, "No compiled code for line"):
		_, err := d.do(ctx, "-break-delete "+set.number)
		return nil, errors.Join(fmt.Errorf("%q has no code at or after line %d; choose a line with a statement, or rebuild the program if the file has changed", b.File, b.Line), err)
	case strings.Contains(r.logged, "No symbol table"):
		set.binding.Message = "the program has no debug symbols; rebuild it with -g"
	default:
		set.binding.Message = "no code that is loaded has it, so it waits for a library that does; check the name, and that the program was built with debug symbols (-g)"
	}
	return set, nil
}

// location names files and functions explicitly, which gdb takes as they are.
func location(b session.Breakpoint) string {
	switch {
	case b.File != "":
		return fmt.Sprintf("--source %s --line %d", quote(b.File), b.Line)
	case b.Function != "":
		return "--function " + quote(b.Function)
	case b.Location != "":
		return "-- " + quote(oneLine(b.Location))
	}
	return fmt.Sprintf("*%#x", b.Address)
}

func logFormat(message string) string {
	var arguments string
	message = oneLine(message)
	for _, braced := range placeholder().FindAllString(message, -1) {
		arguments += " " + quote("$_as_string("+braced[1:len(braced)-1]+")")
	}
	format := placeholder().ReplaceAllLiteralString(strings.ReplaceAll(message, "%", "%%"), "%s")
	return quote(logBegin+format+"\n"+logEnd) + arguments
}

func (d *debugger) watch(ctx context.Context, b session.Breakpoint, condition string) (*breakpoint, error) {
	if b.Variable != "" && !plainVariable().MatchString(b.Variable) {
		return nil, fmt.Errorf("%q is not a variable's name; give one such as total or account.balance", b.Variable)
	}
	expression := cmp.Or(b.Variable, oneLine(b.Location), fmt.Sprintf("*(char *)%#x", b.Address))
	option := map[session.Access]string{session.OnRead: "-r ", session.OnAccess: "-a "}[b.Access]
	if option != "" && d.engine == gdbRecord {
		return nil, fmt.Errorf("%w: gdb's own recording shows only writes; watch for those, or record with rr", session.ErrUnsupported)
	}
	r, err := d.do(ctx, in(b.At, "-break-watch "+option+"-- "+quote(expression)))
	if err != nil {
		return nil, fmt.Errorf("gdb cannot watch %q; stop where it is in scope: %w", expression, err)
	}
	number := cmp.Or(r.get("wpt").str("number"), r.get("hw-rwpt").str("number"), r.get("hw-awpt").str("number"))
	commands := []string{fmt.Sprintf("-break-after %s %d", number, max(b.HitCount-1, 0))}
	if condition != "" {
		commands = append(commands, in(b.At, cli("condition "+number+" "+condition)))
	}
	if _, err := d.all(ctx, commands...); err != nil {
		_, undone := d.do(ctx, "-break-delete "+number)
		return nil, errors.Join(err, undone)
	}
	return &breakpoint{number: number, binding: session.Binding{Bound: true}, watches: true}, nil
}

func bindingOf(b value) session.Binding {
	if places := b.get("locations").parts; len(places) > 0 {
		b = places[0]
	}
	return session.Binding{Bound: strings.HasPrefix(b.str("addr"), "0x"), File: b.str("fullname"), Line: b.number("line")}
}

func (d *debugger) rebind(changed value) {
	now, events := bindingOf(changed), d.listener()
	d.mu.Lock()
	for id, b := range d.breakpoints {
		if b.number == changed.str("number") && !b.watches && b.binding != now && (now.Bound || b.binding.Bound) {
			b.binding = now
			defer events.Bound(id, now)
		}
	}
	d.mu.Unlock()
}

// unbind notes that gdb has dropped a breakpoint unasked.
func (d *debugger) unbind(number string) {
	events := d.listener()
	d.mu.Lock()
	for id, b := range d.breakpoints {
		if b.number == number {
			b.binding = session.Binding{Message: "it has gone out of scope, or a command has deleted it"}
			defer events.Bound(id, b.binding)
		}
	}
	d.mu.Unlock()
}

// setInternalBreakpoints serves StopOnEntry and StopOnException. An exception
// of C++ that nothing catches needs none: it ends in a signal.
func (d *debugger) setInternalBreakpoints(ctx context.Context) error {
	wanted := map[session.Reason]string{}
	if d.target.StopOnEntry {
		wanted[session.AtEntry] = "-t --qualified --function " + quote(d.mainFunction(ctx))
	}
	if d.target.StopOnException {
		wanted[session.Raised] = "-f --function rust_panic"
	}
	for reason, where := range wanted {
		r, err := d.do(ctx, "-break-insert "+where)
		if err != nil {
			return fmt.Errorf("cannot stop on %s; rebuild the program with debug symbols (-g): %w", reason, err)
		}
		d.mu.Lock()
		d.internal[r.get("bkpt").str("number")] = reason
		d.mu.Unlock()
	}
	return nil
}

// mainFunction is where the program's own code begins. Rust's main only starts the runtime, which calls CRATE::main.
func (d *debugger) mainFunction(ctx context.Context) string {
	if !d.rust {
		return "main"
	}
	r, _ := d.do(ctx, "-symbol-info-functions --name "+quote(`^[A-Za-z0-9_]*::main$`)) // without an answer, main will do
	for _, file := range r.get("symbols").get("debug").parts {
		if symbols := file.get("symbols").parts; len(symbols) > 0 && strings.HasSuffix(file.str("filename"), ".rs") {
			return symbols[0].str("name")
		}
	}
	return "main"
}
