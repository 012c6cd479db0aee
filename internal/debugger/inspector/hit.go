package inspector

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// hit counts the breakpoints of a pause, prints their messages, and reports whether one of them stops the program.
func (d *debugger) hit(ctx context.Context, p *pause) (stops bool) {
	for _, id := range slices.Sorted(maps.Keys(d.breakpoints)) {
		b := d.breakpoints[id]
		if !slices.ContainsFunc(slices.Collect(maps.Values(b.sites)), func(id string) bool { return slices.Contains(p.Breakpoints, id) }) {
			continue
		}
		b.hits++
		switch {
		case b.hits < b.HitCount || !b.due(b.hits):
		case b.LogMessage != "":
			d.log(ctx, p.Frames[0], b.LogMessage)
		default:
			stops = true
		}
	}
	return stops
}

// hitLate adds to the pause at a program's start the breakpoints of that very
// place. V8 does not know of those that were bound only once it stood there.
func (d *debugger) hitLate(ctx context.Context, p *pause) {
	top := p.Frames[0]
	for _, b := range d.breakpoints {
		id, here := b.landed[top.Location]
		if !here || slices.Contains(p.Breakpoints, id) {
			continue
		}
		if b.Condition != "" {
			r, err := d.conn.call(ctx, "Debugger.evaluateOnCallFrame", params{
				CallFrameID: top.ID, Expression: "(" + b.Condition + "\n) ? 'hit' : 0", Silent: true, TimeoutMillis: longestEvaluation.Milliseconds(),
			})
			here = err == nil && r.Thrown == nil && r.Result.value.Type == "string"
		}
		if here {
			p.Breakpoints = append(p.Breakpoints, id)
		}
	}
}

func hitCondition(condition string) (func(hits int) bool, error) {
	condition = strings.TrimSpace(condition)
	if condition == "" {
		return func(int) bool { return true }, nil
	}
	number := strings.TrimLeft(condition, "<>=% ")
	n, err := strconv.Atoi(number)
	due, known := map[string]func(int) bool{
		"":   func(hits int) bool { return hits == n },
		"==": func(hits int) bool { return hits == n },
		">":  func(hits int) bool { return hits > n },
		">=": func(hits int) bool { return hits >= n },
		"<":  func(hits int) bool { return hits < n },
		"<=": func(hits int) bool { return hits <= n },
		"%":  func(hits int) bool { return hits%n == 0 },
	}[strings.TrimSpace(strings.TrimSuffix(condition, number))]
	if err != nil || !known || n < 1 {
		return nil, fmt.Errorf("cannot read the hit condition %q; give a positive number, alone or after ==, >, >=, <, <= or %%", condition)
	}
	return due, nil
}

// checkCondition finds a syntax error, which V8 would take for false at every hit.
func (d *debugger) checkCondition(ctx context.Context, expression string) error {
	if expression == "" {
		return nil
	}
	// A method, so that super and this are allowed. V8 runs it nowhere, and does not pause in it.
	r, err := d.conn.call(ctx, "Runtime.evaluate", params{Expression: "void { m() { return (" + expression + "\n) } }", ThrowOnSideEffect: true, Silent: true})
	if err == nil && r.Thrown != nil && !strings.Contains(r.Thrown.Exception.Description, "Private field") {
		return fmt.Errorf("the condition is not a JavaScript expression: %s", headline(r.Thrown.Exception))
	}
	return err
}

func (d *debugger) log(ctx context.Context, frame callFrame, message string) {
	var line strings.Builder
	for message != "" {
		before, rest, _ := strings.Cut(message, "{")
		end := closing(rest, '{', '}')
		if end < 0 {
			line.WriteString(message)
			break
		}
		line.WriteString(before)
		if value, err := d.evaluate(ctx, frame, rest[:end]); err != nil {
			line.WriteString("<" + err.Error() + ">")
		} else {
			line.WriteString(text(value))
		}
		message = rest[end+1:]
	}
	if d.stop.evaluated {
		_, _ = d.conn.call(ctx, "Runtime.releaseObjectGroup", params{ObjectGroup: objectGroup}) // fails only with the connection
	}
	if d.program != nil {
		d.program.stdout.flush()
	}
	d.events.Output(line.String() + "\n")
}

// closing returns the index of the bracket that closes one just before text, or -1.
func closing(text string, left, right byte) int {
	depth := 1
	for i := range len(text) {
		switch text[i] {
		case left:
			depth++
		case right:
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}
