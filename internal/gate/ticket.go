package gate

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/wire"
)

// The log keeps this much of a method's, a tool's and a resource's name.
const (
	loggedName = 256
	loggedURI  = 1024
)

// issueTicket writes down what the store needs to count and record r.
func (s *Session) issueTicket(p *policy.Policy, r *request, j judgement) {
	r.recorded, r.redaction = true, redactionFor(p, r, j)
	call := &r.ticket.Call
	call.Server, call.Grant, call.Session, call.Policy = s.caller.Server, s.caller.Grant, s.caller.Session, p.Digest
	call.Method, call.Arguments = cut(r.Method, loggedName), jsontext.Value(loggedArguments(j.arguments, p.LogArguments))
	if r.Method == wire.CallTool {
		call.Tool = cut(j.subject, loggedName)
	} else {
		call.Name = secret.Excerpt(j.subject, loggedURI)
	}
	if call.Shadow = r.shadow && r.stop == nil; p.LogArguments != policy.LogRedacted {
		call.Logging = p.LogArguments
	}
	resumed := r.stop == nil && r.hold == nil && j.Verdict != policy.Denied && s.resume(r, j.Verdict == policy.Pending && !r.shadow)
	if r.stop == nil && !resumed && j.Verdict == policy.Pending && !r.shadow {
		r.stop = s.prepareAsk(r, j)
	}
	switch {
	case r.stop != nil:
		call.Verdict, call.Rule, call.Position, call.Reason = r.stop.Verdict, r.stop.Rule, r.stop.Position, cut(r.stop.Reason, loggedURI)
		return
	case resumed:
		call.Verdict, call.Rule, call.Round, call.ApprovalID = policy.Allowed, j.Rule.ID, r.round.number, r.round.approval
		if r.round.terms == termsOf(call) { // and so the first round had the same charges
			_, r.refundable = s.chargesOf(p, j, call.Shadow)
		}
		return
	case j.Verdict != policy.Allowed:
		call.Position, call.Reason = j.Rule.At.String(), cut(j.Reason, loggedURI)
	}
	call.Verdict, call.Rule, r.ticket.Marks, r.ticket.MarkTTL = j.Verdict, j.Rule.ID, j.Marks, p.MarkTTL
	r.ticket.Charges, r.refundable = s.chargesOf(p, j, call.Shadow)
}

// chargesOf returns a call's charges, and those of them that come back after an error.
func (s *Session) chargesOf(p *policy.Policy, j judgement, shadow bool) (all, refundable []store.Charge) {
	for _, c := range j.Charges {
		charge := store.Charge{Counter: store.CounterFor(s.caller, c), Limit: c.Limit, Cost: c.Cost}
		if charge.Counter.Shadow = shadow; c.Per.Path != "" {
			charge.PerText = c.Per.Path + "=" + perText(c.Per, charge.Counter, p.LogArguments)
		}
		if all = append(all, charge); c.RefundOnError {
			refundable = append(refundable, charge)
		}
	}
	return all, refundable
}

// perText shows no more of a per value than the log would.
func perText(per policy.Per, counter store.Counter, logging policy.ArgumentLogging) string {
	const shown = 100
	switch {
	case logging == policy.LogFull:
		return cut(per.Value, shown)
	case logging == policy.LogRedacted && !secret.IsName(per.Path):
		return secret.Excerpt(per.Value, shown)
	default:
		return fmt.Sprintf("#%x", counter.Per[:3])
	}
}

func cut(text string, runes int) string {
	if len(text) <= runes {
		return text
	}
	if short := fmt.Sprintf("%.*s", runes, text); len(short) < len(text) {
		return short + secret.Cut
	}
	return text
}

// report tells whoever is listening of a recorded request's verdict.
func (s *Session) report(r *request, began time.Time) {
	call := &r.ticket.Call
	decision := Decision{Verdict: call.Verdict, Rule: call.Rule, ApprovalID: call.ApprovalID, Shadow: call.Shadow}
	if r.stop != nil {
		if decision = r.stop.Decision; r.ticket.Tallied {
			r.stop.note = fmt.Sprintf(" More calls than the limit of %d a minute have been stopped: stop repeating them.", s.Store.StoppedPerMinute())
		}
	}
	if s.Meter != nil {
		s.Meter.Decided(decision.Verdict, decision.Shadow, time.Since(began))
	}
	if s.Observe != nil {
		s.Observe(r.Method, decision)
	}
	if s.Logger.Enabled(context.Background(), slog.LevelDebug) {
		s.Logger.Debug(fmt.Sprintf("%s %s%s: %s by %s", call.Method, call.Tool, call.Name, decision.Verdict, decision.Rule))
	}
}
