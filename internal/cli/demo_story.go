package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/caller"
	"github.com/sluice/sluice/internal/debugger/session"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/visible"
	"github.com/sluice/sluice/internal/wire"
)

// The narration says what the agent tries. Each verdict and value is the gate's or the debugger's.

func (d *demo) say(format string, args ...any) {
	fmt.Fprint(d.stdout, visible.Prose(fmt.Sprintf(format, args...)))
}

// quote sets text off from the narration.
func (d *demo) quote(text string) {
	for line := range strings.Lines(text) {
		d.say("      %s\n", strings.TrimRight(line, "\r\n"))
	}
}

func (d *demo) verdict(verdict policy.Verdict, call string) { d.say("   %-12s  %s\n", verdict, call) }

func (d *demo) introduce(policyText string) {
	d.say("A shop written in %s should take 25%% off an $80 order, and does not.\n", d.subject.language)
	d.say("A scripted agent looks for the bug with a real debugger (%s).\nSluice stands between the two, with this policy:\n\n", d.subject.backend)
	d.say("  %s\n", strings.ReplaceAll(strings.TrimSpace(policyText), "\n", "\n  "))
}

func (d *demo) debug(ctx context.Context) error {
	for _, scene := range []func(context.Context) error{d.stopAtBug, d.stepOver, d.runAway, d.tamper, d.tryFix, d.finish} {
		if err := scene(ctx); err != nil {
			return err
		}
	}
	return nil
}

// call takes arguments as `sluice call` does. It fails unless the gate decided, and what it let through worked.
func (d *demo) call(ctx context.Context, tool string, words ...string) (caller.Report, error) {
	arguments, err := parseArguments(words)
	if err != nil {
		return caller.Report{}, err
	}
	r := d.agent.Call(ctx, tool, arguments)
	if r.Error != "" || r.Verdict == policy.Allowed && wire.Value(r.Result).Peek("isError").True() {
		return r, fmt.Errorf("the demo cannot go on with %s:\n%s`sluice doctor` shows the debuggers, and --backend picks another", d.subject.backend, r)
	}
	return r, nil
}

func resultText(r caller.Report) (text string) {
	for item := range wire.Value(r.Result).Peek("content").Elements() {
		text += item.Peek("text").Text()
	}
	return text
}

// move makes a call that must leave the program in a state.
func (d *demo) move(ctx context.Context, want session.State, shown, tool string, words ...string) (report session.Report, err error) {
	r, err := d.call(ctx, tool, append(words, "timeout_seconds:=120")...)
	if err != nil {
		return report, err
	}
	d.verdict(r.Verdict, shown)
	if json.Unmarshal(wire.Value(r.Result).Peek("structuredContent"), &report) != nil || report.State != want || want == session.Stopped && report.Location == nil {
		return report, fmt.Errorf("the program has not %s:\n%s\n--backend picks another debugger", want, resultText(r))
	}
	return report, nil
}

// showStop shows the source from some lines above the stop, and those locals that have been given a value.
func (d *demo) showStop(r session.Report, above int, locals ...string) {
	for _, line := range r.Source {
		if distance := r.Location.Line - line.Number; distance >= 0 && distance <= above {
			d.quote(fmt.Sprintf("%s %d  %s", map[bool]string{true: ">", false: " "}[distance == 0], line.Number, strings.TrimSpace(line.Text)))
		}
	}
	var values []string
	for _, name := range locals {
		if i := slices.IndexFunc(r.Locals, func(v session.Variable) bool { return v.Name == name }); i >= 0 {
			values = append(values, name+" = "+r.Locals[i].Value)
		}
	}
	d.quote("locals: " + strings.Join(values, ", "))
}

func (d *demo) stopAtBug(ctx context.Context) error {
	s := d.subject
	d.say("\n1. The agent runs the program to a breakpoint, and reads the locals.\n")
	r, err := d.move(ctx, session.Stopped, fmt.Sprintf("launch, with a breakpoint at %s:%d", filepath.Base(s.source), s.line),
		"launch", "program="+s.program, "backend="+s.backend, fmt.Sprintf(`breakpoints:=[{"file":%s,"line":%d}]`, wire.Quote(s.source), s.line))
	if err == nil {
		d.showStop(r, 1, "subtotal", "percent", "discount")
	}
	return err
}

func (d *demo) stepOver(ctx context.Context) error {
	d.say("\n2. That discount is wrong: the division is rounded down too early. It steps on.\n")
	r, err := d.move(ctx, session.Stopped, "step", "step")
	if err == nil {
		d.showStop(r, 0, "total")
	}
	return err
}

func (d *demo) runAway(ctx context.Context) error {
	const calls = 50
	d.say("\n3. It gets stuck in a loop, and asks for the variables %d times.\n", calls)
	var runs callRuns
	var last caller.Report
	for range calls {
		var err error
		if last, err = d.call(ctx, "variables"); err != nil {
			return err
		}
		runs.add(last.Verdict, last.Tool, "")
	}
	d.showRuns(runs)
	d.tell(last)
	return nil
}

// tell shows what the agent hears of a call that was stopped.
func (d *demo) tell(r caller.Report) {
	const width = 72
	line := ""
	for word := range strings.FieldsSeq(resultText(r)) {
		if len(line)+len(word) > width {
			d.quote(strings.TrimSpace(line))
			line = ""
		}
		line += word + " "
	}
	d.quote(strings.TrimSpace(line))
}

func (d *demo) tamper(ctx context.Context) error {
	d.say("\n4. It tries to overwrite the total in the running program.\n")
	r, err := d.call(ctx, "set_variable", "name=total", "value=60")
	if err == nil {
		d.verdict(r.Verdict, "set_variable total = 60")
		d.tell(r)
	}
	return err
}

func (d *demo) tryFix(ctx context.Context) error {
	const fix = "subtotal - subtotal * percent / 100"
	d.say("\n5. It wants to try a fix: multiply first. The call waits for a person.\n\n")
	var r caller.Report
	ended := make(chan error, 1)
	go func() { // ends with the agent's session, at the latest
		var err error
		r, err = d.call(ctx, "evaluate", "expression="+fix)
		ended <- err
	}()
	var err error
	select {
	case id := <-d.asked:
		if err = d.decide(ctx, id); err == nil {
			err = <-ended
		}
	case err = <-ended:
	}
	if err != nil {
		return err
	}
	if d.verdict(r.Verdict, "evaluate "+fix); r.Verdict == policy.Allowed {
		d.quote("= " + wire.Value(r.Result).Peek("structuredContent").Peek("value").Text())
	} else {
		d.tell(r)
	}
	return nil
}

func (d *demo) decide(ctx context.Context, id store.ApprovalID) error {
	request, err := d.admin.Request(ctx, id.String())
	if err != nil {
		return err
	}
	d.quote(describeRequest(request))
	approve, reason := true, ""
	if d.say("\n"); d.yes {
		reason = "demo --yes"
		d.say("   You gave --yes, so the demo approves it in your name.\n")
	} else if approve = d.confirm(ctx, "   "+question(request)) == nil; ctx.Err() != nil {
		return ctx.Err()
	}
	_, err = d.admin.Answer(ctx, id.String(), approve, reason)
	if _, expired := errors.AsType[admin.SettledError](err); expired {
		return nil // the call's result says so
	}
	return err
}

func (d *demo) finish(ctx context.Context) error {
	d.say("\n6. It lets the program run to its end, unchanged.\n")
	r, err := d.move(ctx, session.Exited, "resume", "resume")
	if err == nil {
		d.quote(r.Output)
	}
	return err
}
