package store

import (
	"runtime"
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

	err := s.explain(s.admit(group, refunds))
	if err != nil {
		s.postpone(backlog{refunds: refunds}, retryDelay)
	}
	for _, a := range group[1:] {
		a.err = err
		close(a.done)
	}
	s.mu.Lock()
	s.lastGroup = len(group) + len(s.waiting)
	s.mu.Unlock()
	return err
}

func (s *Store) admit(group []*admission, refunds []refund) error {
	type recorded struct {
		*Ticket
		record *record
	}
	var written []recorded
	err := s.writer.transact(func(t *tx) error {
		if err := t.refund(refunds); err != nil {
			return err
		}
		for _, a := range group {
			for _, ticket := range a.tickets {
				if err := t.take(ticket); err != nil {
					return err
				}
				if ticket.Tallied = (ticket.Ask == nil || !ticket.Ask.New) && !ticket.Call.Shadow && s.tally(t, &ticket.Call); !ticket.Tallied {
					r := ticket.Call.record()
					t.add(r)
					written = append(written, recorded{ticket, r})
				}
			}
		}
		return nil
	})
	for _, w := range written {
		w.chain, w.seq = w.record.chain, w.record.seq
	}
	return err
}

// take charges the ticket's counters, all or none.
func (t *tx) take(ticket *Ticket) error {
	ticket.Call.Time = t.now
	var room [4]quota.Claim
	claims := room[:0]
	for i := range ticket.Charges {
		charge := &ticket.Charges[i]
		count, err := t.count(charge)
		if err != nil {
			return err
		}
		claims = append(claims, quota.Claim{Count: count, Window: charge.Counter.Window, Ceiling: charge.Limit.Ceiling, Cost: charge.Cost})
	}
	if ticket.Call.Verdict == policy.Pending {
		if _, fits := quota.Fit(t.now, claims); fits && ticket.Ask == nil {
			return t.mark(ticket) // in shadow mode it is forwarded
		} else if fits {
			if err := t.ask(ticket); err != nil || ticket.Call.Verdict != policy.Allowed {
				return err
			}
		}
	}
	if refusal, taken := quota.Take(t.now, claims); !taken {
		ticket.RefusedBy, ticket.Wait = &ticket.Charges[refusal.Claim], refusal.Wait
		limit, call := ticket.RefusedBy.Limit, &ticket.Call
		call.Verdict, call.Rule, call.Position, call.Reason = policy.RateLimited, limit.Rule.ID, limit.Rule.At.String(), limit.Reason(call.Tool)
	} else if ticket.Call.Verdict == policy.Allowed {
		return t.mark(ticket)
	}
	return nil
}
