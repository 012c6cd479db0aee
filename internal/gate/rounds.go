package gate

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/wire"
)

// A server may answer a call with input_required, and the client then repeats
// it with the input. Every round is decided and logged, but the quotas and any
// approval are taken once. A repeat is free only if it is the one that the gate is expecting: the
// same subject and arguments, with the state that the server gave. Any other is
// a new call, so the state can pass unchanged and forging it gains nothing. The
// store keeps what is expected, since the repeat may reach another process.
const (
	maxRounds   = 32 // a further round is a new call
	roundExpiry = time.Hour
)

// A round is a request's place in a call of several round trips.
type round struct {
	key      roundKey
	repeats  bool // it carries a state or inputs
	number   int
	paid     time.Time        // when the first round was admitted, in later ones
	terms    string           // under which that was charged, in later ones
	approval store.ApprovalID // that the first round used, in later ones
}

// paidAt returns when the call's quotas were taken.
func (r *request) paidAt() time.Time {
	if r.round != nil && r.round.number > 1 {
		return r.round.paid
	}
	return r.ticket.Paid
}

type roundKey struct {
	method                    string
	subject, arguments, state [sha256.Size]byte
}

func newRound(method, subject string, arguments, state, inputs wire.Value) *round {
	if arguments == nil {
		arguments = wire.Value("{}")
	}
	key := roundKey{method, sha256.Sum256([]byte(subject)), arguments.Digest(), sha256.Sum256([]byte(state.Text()))}
	return &round{key: key, repeats: state.Given() || inputs.Given(), number: 1}
}

func (s *Session) digestOf(key roundKey) store.Hash {
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %x %x %x", s.Server, s.Grant, key.method, key.subject, key.arguments, key.state))
}

// termsOf is the same for two calls of the same arguments only if their charges are.
func termsOf(call *store.Call) string { return fmt.Sprint(call.Policy, call.Session, call.Shadow) }

// expect allows one repeat of r, which the server has answered with state.
func (s *Session) expect(r *request, state wire.Value) {
	if r.round == nil || r.round.number >= maxRounds {
		return
	}
	key, next := r.round.key, store.Round{Number: int64(r.round.number + 1), Paid: r.paidAt(), Approval: r.ticket.Call.ApprovalID}
	if key.state = sha256.Sum256([]byte(state.Text())); len(r.refundable) > 0 {
		next.Terms = termsOf(&r.ticket.Call)
	}
	if err := s.Store.ExpectRound(s.digestOf(key), next, roundExpiry); err != nil {
		s.Logger.Warn("a call's next round will count as a new call: " + err.Error())
	}
}

// expects reports whether r would be an expected repeat.
func (s *Session) expects(r *request) bool {
	if r.round == nil || !r.round.repeats {
		return false
	}
	expected, _ := s.Store.ExpectsRound(context.Background(), s.digestOf(r.round.key)) // then it is a new call
	return expected
}

// resume reports whether r is an expected repeat, and uses the expectation up.
// A call that has come to need approval between its rounds is a new one.
func (s *Session) resume(r *request, needsApproval bool) bool {
	if r.round == nil || !r.round.repeats {
		return false
	}
	e, _ := s.Store.TakeRound(s.digestOf(r.round.key)) // then it is a new call
	if e == nil || needsApproval && e.Approval == 0 {
		return false
	}
	r.round.number, r.round.paid, r.round.terms, r.round.approval = int(e.Number), e.Paid, e.Terms, e.Approval
	return true
}
