package gate

import (
	"context"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/policy"
)

// A streak is a session's run of identical calls.
type streak struct {
	mu sync.Mutex
	policy.Streak
}

// decideCall gives the policy what it needs to know of earlier calls.
func (s *Session) decideCall(p *policy.Policy, r *request, j judgement) policy.Decision {
	call := s.callOf(p, j.subject, j.arguments)
	call.Server, call.Grant, call.Now = s.Server, s.Grant, time.Now()
	if p.ReadsMarks() {
		marks, err := s.Store.Marks(context.Background(), s.Grant)
		if err != nil {
			s.Logger.Error(err.Error())
			return policy.Decision{Verdict: policy.Denied, Rule: &policy.Rule{ID: ruleStore}, Reason: unrecorded(err).Reason}
		}
		for _, m := range marks {
			if r.shadow || !m.Shadow {
				call.Marks = append(call.Marks, m.Name)
			}
		}
	}
	// A further round is the same call, and so is a held one that is decided again, which counts only now.
	if r.streaked = p.CountsRepeats() && !s.expects(r); r.streaked {
		s.streak.mu.Lock()
		if repeats := s.streak.Meet(j.subject, j.arguments, call.Now); r.hold == nil {
			call.Repeats = repeats
		}
		s.streak.mu.Unlock()
	}
	return p.Decide(call)
}

// uncount takes a call that waits for approval out of its streak.
func (s *Session) uncount(r *request) {
	if r.streaked && r.ticket.Call.Verdict == policy.Pending {
		s.streak.mu.Lock()
		defer s.streak.mu.Unlock()
		s.streak.Uncount()
	}
}
