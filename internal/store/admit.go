package store

import (
	"runtime"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/quota"
)

// A Ticket is a call on its way through the store.
type Ticket struct {
	Call    Call
	Charges []Charge // of an allowed or a pending call
	Ask     *Ask     // of a pending call, unless it is in shadow mode
	Marks   []string // that it sets if it is allowed
	MarkTTL time.Duration

	// Admit sets these, and Call.Time.
	Paid      time.Time     // when its quotas were taken, by the clock that they follow; zero if they were not
	RefusedBy *Charge       // the limit that made the verdict rate_limited
	Wait      time.Duration // until the call would fit
	Tallied   bool          // stopped, and past the cap on records of stopped calls

	chain int64
	seq   int64
}

// A Charge is what a call costs one counter.
type Charge struct {
	Counter Counter
	Limit   *policy.Limit
	Cost    quota.Amount
	PerText string // the counter's per value, as status may show it
}

// An admission is one caller's tickets, waiting for a transaction.
type admission struct {
	tickets []*Ticket
	done    chan struct{} // nil for the first in line, which commits for all
	err     error
}

// Admit records the calls, in order, and takes the quotas of the allowed ones.
// One that does not fit takes nothing and becomes rate_limited. A pending one
// that fits becomes allowed or denied if a person has said so. After an error,
// an [*Error], none of the calls may run.
//
// Callers that arrive during a commit share the next one.
func (s *Store) Admit(tickets ...*Ticket) error {
	own := &admission{tickets: tickets}
	s.mu.Lock()
	s.waiting = append(s.waiting, own)
	leads := len(s.waiting) == 1
	if !leads {
		own.done = make(chan struct{})
	}
	s.mu.Unlock()
	if !leads {
		<-own.done
		return own.err
	}

	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	// A commit never yields its processor, so callers that are ready to run would
	// miss it. While there are several, they get their turn for as long as more come.
	for seen := 0; s.lastGroup > 1 && len(s.waiting) > seen; {
		seen = len(s.waiting)
		s.mu.Unlock()
		runtime.Gosched()
		s.mu.Lock()
	}
	group, refunds := s.waiting, s.backlog.refunds
	s.waiting, s.backlog.refunds = nil, nil
	s.mu.Unlock()

	tickets = slices.Clip(tickets)
	for _, a := range group[1:] {
		tickets = append(tickets, a.tickets...)
	}
	err := s.explain(s.admit(tickets, refunds))
	for _, a := range group[1:] {
		a.err = err
		close(a.done)
	}
	s.mu.Lock()
	s.lastGroup = len(group) + len(s.waiting)
	s.mu.Unlock()
	return err
}

func (s *Store) admit(tickets []*Ticket, refunds []refund) error {
	var charges []*Charge
	if s.redis != nil {
		s.redis.charge(tickets, refunds)
		refunds = nil
	} else {
		charges = chargesOf(tickets, refunds)
	}
	records := make([]*record, len(tickets))
	err := s.writer.transact(charges, func(t *tx) error {
		t.refund(refunds)
		for i, ticket := range tickets {
			if err := s.take(t, ticket); err != nil {
				return err
			}
			if ticket.Tallied = (ticket.Ask == nil || !ticket.Ask.New) && !ticket.Call.Shadow && s.tally(t, &ticket.Call); !ticket.Tallied {
				records[i] = ticket.Call.record()
				t.add(records[i])
			}
		}
		return nil
	})
	for i, ticket := range tickets {
		if err != nil && s.redis != nil { // it will not run
			s.Refund(ticket.Paid, ticket.Charges)
		} else if records[i] != nil {
			ticket.chain, ticket.seq = records[i].chain, records[i].seq
		}
	}
	if err != nil && !isUnsure(err) { // a refund that was made twice would let a call too many through
		s.postpone(backlog{refunds: refunds}, retryDelay)
	}
	return err
}

// take settles a ticket's verdict. Redis, if it has the counts, has had its say.
func (s *Store) take(t *tx, ticket *Ticket) error {
	call := &ticket.Call
	if call.Time = t.now; s.redis == nil {
		ticket.charge(t.now, t.count)
	}
	if call.Verdict == policy.Pending && ticket.Ask != nil {
		if err := t.seekApproval(ticket); err != nil || call.Verdict != policy.Allowed {
			return err
		}
		if s.redis == nil {
			ticket.charge(t.now, t.count)
		} else {
			s.redis.charge([]*Ticket{ticket}, nil)
		}
		if call.Verdict == policy.Allowed {
			if err := t.run("UPDATE approvals SET state = 'used' WHERE id = ?", int64(call.ApprovalID)); err != nil {
				return err
			}
		}
	}
	if call.Verdict == policy.Allowed || call.Verdict == policy.Pending { // which in shadow mode is forwarded
		return t.mark(ticket)
	}
	return nil
}

// charge takes the ticket's charges, all or none. For a pending one it only sees whether they fit.
func (ticket *Ticket) charge(now time.Time, countOf func(*Charge) *quota.Count) {
	var room [4]quota.Claim
	claims, try := room[:0], quota.Take
	for i := range ticket.Charges {
		charge := &ticket.Charges[i]
		claims = append(claims, quota.Claim{Count: countOf(charge), Window: charge.Counter.Window, Ceiling: charge.Limit.Ceiling, Cost: charge.Cost})
	}
	if ticket.Call.Verdict == policy.Pending {
		try = quota.Fit
	}
	if refusal, fits := try(now, claims); !fits {
		ticket.RefusedBy, ticket.Wait = &ticket.Charges[refusal.Claim], refusal.Wait
		limit, call := ticket.RefusedBy.Limit, &ticket.Call
		call.Verdict, call.Rule, call.Position, call.Reason = policy.RateLimited, limit.Rule.ID, limit.Rule.At.String(), limit.Reason(call.Tool)
	} else if ticket.Call.Verdict != policy.Pending {
		ticket.Paid = now
	}
}

func chargesOf(tickets []*Ticket, refunds []refund) []*Charge {
	charges := make([]*Charge, 0, len(tickets)+len(refunds))
	for _, ticket := range tickets {
		for i := range ticket.Charges {
			charges = append(charges, &ticket.Charges[i])
		}
	}
	for i := range refunds {
		charges = append(charges, &refunds[i].charge)
	}
	return charges
}

// RuleStore is the rule that stops a call which cannot be counted or recorded.
const RuleStore = "/gate/store"
