package inspector

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/sluice/sluice/internal/debugger/session"
)

const (
	objectGroup       = "sluice"
	longestEvaluation = 10 * time.Second
)

func (d *debugger) Evaluate(ctx context.Context, at session.Place, expression string) (session.Variable, error) {
	if err := d.lockStopped(ctx); err != nil {
		return session.Variable{}, err
	}
	defer d.unlock()
	frame, err := d.stop.frame(at)
	if err != nil {
		return session.Variable{}, err
	}
	value, err := d.evaluate(ctx, frame, expression)
	return d.variable(expression, value), err
}

func (d *debugger) Assign(ctx context.Context, at session.Place, nameExpression, valueExpression string) (session.Variable, error) {
	if err := d.lockStopped(ctx); err != nil {
		return session.Variable{}, err
	}
	defer d.unlock()
	frame, err := d.stop.frame(at)
	if err != nil {
		return session.Variable{}, err
	}
	if isName(nameExpression) { // a misspelt one must not become a new global
		if _, err := d.evaluate(ctx, frame, nameExpression); err != nil {
			return session.Variable{}, err
		}
	}
	// Strict code says so when a member cannot be written.
	value, err := d.evaluate(ctx, frame, `"use strict"; (`+nameExpression+"\n) = ("+valueExpression+"\n)")
	if err != nil {
		return session.Variable{}, err
	}
	if now, err := d.peek(ctx, frame, nameExpression); err == nil && show(now) != show(value) {
		return session.Variable{}, fmt.Errorf("%s is still %s: V8 cannot change a local of optimised code; stop at a breakpoint in a later call of the function", nameExpression, brief(show(now)))
	}
	return d.variable(nameExpression, value), nil
}

func (d *debugger) evaluate(ctx context.Context, frame callFrame, expression string) (object, error) {
	d.stop.evaluated = true
	return d.onFrame(ctx, frame, params{Expression: expression})
}

// peek reads a variable. V8 gives up before any side effect.
func (d *debugger) peek(ctx context.Context, frame callFrame, name string) (object, error) {
	if !isName(name) {
		return object{}, errors.New("not a variable's name")
	}
	return d.onFrame(ctx, frame, params{Expression: name, ThrowOnSideEffect: true})
}

func (d *debugger) onFrame(ctx context.Context, frame callFrame, p params) (object, error) {
	limit := longestEvaluation
	if deadline, set := ctx.Deadline(); set {
		limit = min(limit, time.Until(deadline)*9/10)
	}
	p.CallFrameID, p.ObjectGroup, p.Preview, p.Silent, p.TimeoutMillis = frame.ID, objectGroup, true, true, max(limit.Milliseconds(), 1)
	r, err := d.conn.call(ctx, "Debugger.evaluateOnCallFrame", p)
	switch {
	case err != nil && strings.Contains(err.Error(), "terminated"):
		return object{}, fmt.Errorf("the expression was ended after %s; evaluate one that does less", limit.Round(time.Millisecond))
	case err == nil && r.Thrown != nil:
		return object{}, fmt.Errorf("the expression threw %s", headline(r.Thrown.Exception))
	}
	return r.Result.value, err
}

func inName(r rune) bool { return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func isName(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return !inName(r) })
}
