package gdbmi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/debugger/session"
)

const (
	callsOn  = "-gdb-set may-call-functions on"
	callsOff = "-gdb-set may-call-functions off"
)

func oneLine(expression string) string {
	return strings.NewReplacer("\n", " ", "\r", " ").Replace(expression)
}

// evaluating runs a command that holds the caller's expression, between pairs of commands that set and restore.
func (d *debugger) evaluating(ctx context.Context, command string, around ...[2]string) (reply, error) {
	release, err := d.takeTurn(ctx)
	if err != nil {
		return reply{}, err
	}
	defer release()
	d.mu.Lock()
	clear(d.texts)
	d.mu.Unlock()
	commands := []string{command}
	for _, pair := range around {
		commands = slices.Concat(pair[:1], commands, pair[1:])
	}
	replies, err := d.all(ctx, commands...)
	r := replies[len(around)]
	switch r.class {
	case "error":
		return r, refusal(r.str("msg"))
	case "":
		d.abandon()
		return r, err
	}
	return r, nil
}

func (d *debugger) Evaluate(ctx context.Context, at session.Place, expression string) (session.Variable, error) {
	if err := d.checkCalls(expression); err != nil {
		return session.Variable{}, err
	}
	around := [][2]string{{callsOn, callsOff}}
	if d.engine == gdbRecord { // a write would discard the rest of the recording
		around = [][2]string{{"-gdb-set may-write-memory off", "-gdb-set may-write-memory on"}}
	} else if numbers := d.breakpointNumbers(); numbers != "" && strings.Contains(expression, "(") {
		around = append(around, [2]string{"-break-disable" + numbers, "-break-enable" + numbers}) // a call must not stop halfway
	}
	// The value history keeps the result, so that its type and parts are had without evaluating twice.
	r, err := d.evaluating(ctx, in(at, cli("print -- "+oneLine(expression))), around...)
	d.flush()
	if err != nil {
		return session.Variable{}, err
	}
	_, printed, _ := strings.Cut("\n"+r.printed, "\n$")
	number, text, found := strings.Cut(strings.TrimSuffix(printed, "\n"), " = ")
	if !found {
		return session.Variable{Name: expression, Value: "void"}, nil
	}
	object, _ := d.createObject(ctx, at, "$"+number) // the value is of use without its type
	return d.variable(ctx, at, "$"+number, session.Variable{Name: expression, Value: text, Type: object.str("type")}), nil
}

func (d *debugger) breakpointNumbers() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	var numbers strings.Builder
	for _, b := range d.breakpoints {
		if !b.watches {
			numbers.WriteString(" " + b.number)
		}
	}
	return numbers.String()
}

func (d *debugger) Assign(ctx context.Context, at session.Place, nameExpression, valueExpression string) (session.Variable, error) {
	if d.engine != "" || d.target.Mode == session.Core {
		return session.Variable{}, fmt.Errorf("%w: a recording or a core file cannot be changed; launch the program instead", session.ErrUnsupported)
	}
	// An assignment has no value in Rust, and naming the place again there repeats no call.
	v, err := d.Evaluate(ctx, at, fmt.Sprintf("(%s) = (%s)", nameExpression, valueExpression))
	if err == nil && (v.Value == "()" || v.Value == "void") {
		var r reply
		r, err = d.do(ctx, in(at, "-data-evaluate-expression "+quote(oneLine(nameExpression))))
		v = session.Variable{Value: r.str("value")}
	}
	v.Name = nameExpression
	return v, err
}

// readsLines says whether a command would take the lines that follow it, which are other requests, as its body.
func readsLines(command string) bool {
	rest := strings.TrimLeftFunc(command, func(r rune) bool { return r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
	word, words := command[:len(command)-len(rest)], strings.Fields(rest)
	abbreviates := func(name string, least int) bool { return len(word) >= least && strings.HasPrefix(name, word) }
	compiles := abbreviates("compile", 5) || abbreviates("expression", 4)
	return abbreviates("define", 3) || abbreviates("document", 3) || abbreviates("commands", 4) || abbreviates("while-stepping", 3) ||
		abbreviates("ws", 2) || abbreviates("stepping", 5) ||
		abbreviates("if", 2) || abbreviates("actions", 2) || abbreviates("explore", 4) ||
		compiles && len(words) < 2 || len(words) == 0 && (abbreviates("python-interactive", 2) || abbreviates("pi", 2) || abbreviates("guile", 2))
}

func (d *debugger) Command(ctx context.Context, at session.Place, expression string) (string, error) {
	command := strings.TrimSpace(expression)
	if command == "" || strings.ContainsAny(command, "\r\n") || readsLines(command) {
		return "", errors.New("give one command that is whole on one line, such as: info frame")
	}
	if err := d.checkCalls(command); err != nil {
		return "", err
	}
	d.mu.Lock()
	lived, stops := d.pid != 0, d.run.stops
	d.mu.Unlock()
	r, err := d.evaluating(ctx, in(at, cli(command)), [2]string{callsOn, callsOff})
	d.flush()
	d.mu.Lock()
	ended := lived && d.pid == 0 && d.run.stops == stops && !d.run.running // as by kill, for which gdb reports no stop
	if d.mu.Unlock(); ended {
		d.listener().Exited(nil)
	}
	return r.printed + r.logged, err
}
