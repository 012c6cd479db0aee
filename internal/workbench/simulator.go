// Package workbench says what a policy will do before it does it: it tests,
// explains, replays and learns policies.
//
// It runs the gate's own evaluator and quota arithmetic in virtual time, and
// writes nothing to the store.
package workbench

import (
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/quota"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/wire"
)

// A Request is a call that is to be simulated.
type Request struct {
	store.Caller
	Method     string
	Subject    string // the tool, prompt or resource
	Arguments  wire.Value
	Time       time.Time
	Definition *policy.Definition
	Marks      []string // beside those that earlier calls have set

	shadow  bool
	resumed bool // it is a further round of an earlier call
}

// A Ruling is a verdict, and the rule that gave it.
type Ruling struct {
	Verdict  policy.Verdict `json:"verdict"`
	Rule     string         `json:"rule"`
	Position string         `json:"position,omitzero"`
	Reason   string         `json:"reason,omitzero"`
}

func rulingOf(d policy.Decision) Ruling {
	return Ruling{d.Verdict, d.Rule.ID, d.Rule.At.String(), d.Reason}
}

// A simulator stands in for the gate's sessions and the store.
type simulator struct {
	policy  *policy.Policy
	counts  map[store.Counter]*quota.Count
	streaks map[store.Caller]*streak
	marks   map[string]map[mark]time.Time // by grant: when each expires
	refunds []refund                      // by when they are due
	sweepAt int                           // the size at which to drop what has expired
}

type streak struct {
	policy.Streak
	last time.Time
}

type mark struct {
	name   string
	shadow bool
}

type refund struct {
	due, taken time.Time
	claim      quota.Claim
}

func newSimulator(p *policy.Policy) *simulator {
	return &simulator{
		policy: p, counts: map[store.Counter]*quota.Count{}, streaks: map[store.Caller]*streak{}, marks: map[string]map[mark]time.Time{},
	}
}

// decide is the gate's part. trace may be nil.
func (s *simulator) decide(r *Request, trace func(policy.Step)) policy.Decision {
	s.advance(r.Time)
	switch r.Method {
	case wire.CallTool:
	case wire.GetPrompt:
		return s.policy.Prompt(r.Subject)
	case wire.ReadResource, wire.Subscribe:
		return s.policy.Resource(r.Subject)
	default:
		return s.policy.Unknown()
	}
	call := policy.Call{
		Tool: r.Subject, Arguments: r.Arguments, Definition: r.Definition,
		Server: r.Server, Grant: r.Grant, Now: r.Time, Marks: slices.Clip(r.Marks), Trace: trace,
	}
	for m, expires := range s.marks[r.Grant] {
		if expires.After(r.Time) && (r.shadow || !m.shadow) {
			call.Marks = append(call.Marks, m.name)
		}
	}
	if s.policy.CountsRepeats() && !r.resumed {
		run := s.streaks[r.Caller]
		if run == nil {
			run = &streak{}
			s.streaks[r.Caller] = run
		}
		call.Repeats, run.last = run.Meet(r.Subject, r.Arguments, r.Time), r.Time
	}
	return s.policy.Decide(call)
}

// admit is the store's part. A call that waits takes nothing, and leaves its streak.
func (s *simulator) admit(r *Request, d policy.Decision, waits bool) (Ruling, []quota.Claim) {
	if d.Verdict == policy.Denied {
		return rulingOf(d), nil
	}
	claims := make([]quota.Claim, len(d.Charges))
	for i, c := range d.Charges {
		counter := store.CounterFor(r.Caller, c)
		counter.Shadow = r.shadow
		count := s.counts[counter]
		if count == nil {
			count = &quota.Count{}
			s.counts[counter] = count
		}
		claims[i] = quota.Claim{Count: count, Window: counter.Window, Ceiling: c.Limit.Ceiling, Cost: c.Cost}
	}
	check := quota.Take
	if waits {
		check = quota.Fit
	}
	if refusal, fits := check(r.Time, claims); !fits {
		limit := d.Charges[refusal.Claim].Limit
		return Ruling{policy.RateLimited, limit.Rule.ID, limit.Rule.At.String(), limit.Reason(r.Subject)}, nil
	}
	if !waits || r.shadow && d.Verdict == policy.Pending { // in shadow mode it is forwarded
		s.mark(r, d.Marks)
	}
	if waits {
		return rulingOf(d), nil
	}
	return Ruling{Verdict: policy.Allowed, Rule: d.Rule.ID, Position: d.Rule.At.String()}, claims
}

func (s *simulator) mark(r *Request, names []string) {
	for _, name := range names {
		if s.marks[r.Grant] == nil {
			s.marks[r.Grant] = map[mark]time.Time{}
		}
		s.marks[r.Grant][mark{name, r.shadow}] = r.Time.Add(s.policy.MarkTTL)
	}
}

// uncount takes a call that waits for approval out of its streak.
func (s *simulator) uncount(r *Request) {
	if run := s.streaks[r.Caller]; run != nil && r.Method == wire.CallTool {
		run.Uncount()
	}
}

// run takes a call the whole way. approved says that a person would say yes to it.
func (s *simulator) run(r *Request, approved bool, trace func(policy.Step)) Ruling {
	d := s.decide(r, trace)
	ruling, _ := s.admit(r, d, d.Verdict == policy.Pending && !approved)
	if ruling.Verdict == policy.Pending {
		s.uncount(r)
	}
	return ruling
}

func (s *simulator) refundLater(r refund) {
	at, _ := slices.BinarySearchFunc(s.refunds, r.due, func(other refund, due time.Time) int { return other.due.Compare(due) })
	s.refunds = slices.Insert(s.refunds, at, r)
}

// advance pays the refunds that are due. It sweeps whenever the state has doubled, which costs each call a constant.
func (s *simulator) advance(now time.Time) {
	for ; len(s.refunds) > 0 && !s.refunds[0].due.After(now); s.refunds = s.refunds[1:] {
		r := &s.refunds[0]
		r.claim.Count.Refund(r.claim.Window, r.taken, r.claim.Cost)
	}
	if s.size() < s.sweepAt {
		return
	}
	maps.DeleteFunc(s.counts, func(_ store.Counter, c *quota.Count) bool {
		_, last := c.Frees(now)
		return !last.After(now)
	})
	maps.DeleteFunc(s.streaks, func(_ store.Caller, run *streak) bool { return now.Sub(run.last) >= time.Minute })
	maps.DeleteFunc(s.marks, func(_ string, marks map[mark]time.Time) bool {
		maps.DeleteFunc(marks, func(_ mark, expires time.Time) bool { return !expires.After(now) })
		return len(marks) == 0
	})
	s.sweepAt = 2*s.size() + 16
}

func (s *simulator) size() int { return len(s.counts) + len(s.streaks) + len(s.marks) }
