package gate

import (
	"slices"
	"time"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// FromClient takes messages that arrived together through the gate, in order.
func (s *Session) FromClient(frames []transport.Frame, from transport.Origin) (due bool) {
	s.intake.RLock()
	p := s.policy.Load()
	requests := s.parse(frames, from)
	due = slices.ContainsFunc(requests, func(r *request) bool { return r.wantsAnswer })
	requests, list := s.park(p, requests) // until the gate knows the tools, where the policy must
	answers := s.process(p, requests)
	s.intake.RUnlock()
	if list {
		go s.listForParked()
	}
	s.toClient(answers...)
	return due
}

// process returns the answers that the gate gives itself.
func (s *Session) process(p *policy.Policy, requests []*request) (answers []delivery) {
	if len(requests) > 1 && (p.ReadsMarks() || p.CountsRepeats()) { // a verdict then rests on the one before
		for i := range requests {
			answers = append(answers, s.process(p, requests[i:i+1])...)
		}
		return answers
	}
	began := time.Now()
	for _, r := range requests { // 1. Decide. No count is consulted yet.
		s.decide(p, r)
	}
	s.admit(requests, began)              // 2. Take the quotas and any approval, and write the log, in one transaction.
	passing, answers := s.split(requests) // 3. Forward the same bytes, answer with the denial, or hold the call for a person.
	s.forward(passing)
	return answers
}

// FromServer passes on what the server sent.
func (s *Session) FromServer(messages []wire.Message, from transport.Source) {
	s.outflow.Lock()
	defer s.outflow.Unlock()
	p, out := s.enforced(), make([]delivery, 0, len(messages))
	if len(messages) == 0 && (s.options.Routed || s.options.Stateless) && !s.isOwn(from.Request) {
		out = s.pass(out, &wire.Message{}, from) // the client gets a stream too
	}
	for i := range messages {
		switch m := &messages[i]; {
		case m.Fault != nil:
			out = s.refuseFromServer(out, m)
		case m.Kind == wire.Response: // 4. Filter the reply, and note the outcome.
			out = s.reply(out, p, m, from)
		case m.Method == wire.Sample:
			out = s.sample(out, p, m, from)
		default:
			out = s.notice(out, p, m, from)
		}
	}
	s.toClient(out...)
}

// admit fails closed: a request that cannot be recorded is stopped.
func (s *Session) admit(requests []*request, began time.Time) {
	tickets := make([]*store.Ticket, 0, len(requests))
	for _, r := range requests {
		if r.recorded {
			tickets = append(tickets, &r.ticket)
		}
	}
	if len(tickets) == 0 {
		return
	}
	err := s.outOfTouch()
	if err == nil {
		if err = s.Store.Admit(tickets...); err != nil {
			s.Logger.Error("calls are refused while they cannot be recorded: " + err.Error())
		}
	}
	for _, r := range requests {
		switch {
		case !r.recorded:
			continue
		case err != nil && r.stop == nil:
			r.stop = unrecorded(err)
		case r.stop != nil || r.ticket.Call.Verdict == policy.Allowed:
		case r.ticket.Call.Shadow:
			r.ticket.Charges, r.refundable = nil, nil // none were taken
		default:
			r.stop = stoppedByStore(&r.ticket)
		}
		s.uncount(r)
		if ask := r.ticket.Ask; err == nil && ask != nil && ask.New && s.Approvals.Asked != nil {
			s.Approvals.Asked(ask.Approval)
		}
		s.report(r, began)
	}
}
