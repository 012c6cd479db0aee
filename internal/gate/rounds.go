package gate

import (
	"crypto/sha256"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/wire"
)

// A server may answer a call with input_required, and the client then repeats
// it with the input. Every round is decided and logged, but the quotas and any
// approval are taken once. A repeat is free only if it is the one that the gate is expecting: the
// same subject and arguments, with the state that the server gave. Any other is
// a new call, so the state can pass unchanged and forging it gains nothing.
const (
	maxRounds   = 32 // a further round is a new call
	roundExpiry = time.Hour
	maxExpected = 4096
)

// A round is a request's place in a call of several round trips.
type round struct {
	key      roundKey
	repeats  bool // it carries a state or inputs
	number   int
	paid     time.Time        // when the first round was admitted, in later ones
	approval store.ApprovalID // that the first round used, in later ones
}

// paidAt returns when the call's quotas were taken.
func (r *request) paidAt() time.Time {
	if r.round != nil && r.round.number > 1 {
		return r.round.paid
	}
	return r.ticket.Call.Time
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

// rounds are the repeats that a gate expects.
type rounds struct {
	mu       sync.Mutex
	expected map[roundKey][]expectation
	count    int
}

type expectation struct {
	number     int
	until      time.Time
	paid       time.Time
	refundable []store.Charge
	approval   store.ApprovalID
}

// expect allows one repeat of r, which the server has answered with state.
func (rs *rounds) expect(r *request, state wire.Value) {
	if r.round == nil || r.round.number >= maxRounds {
		return
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.count == maxExpected {
		rs.dropExpired()
	}
	if rs.count == maxExpected {
		return
	}
	if rs.expected == nil {
		rs.expected = map[roundKey][]expectation{}
	}
	key := r.round.key
	key.state = sha256.Sum256([]byte(state.Text()))
	rs.expected[key] = append(rs.expected[key], expectation{r.round.number + 1, time.Now().Add(roundExpiry), r.paidAt(), r.refundable, r.ticket.Call.ApprovalID})
	rs.count++
}

func (rs *rounds) dropExpired() {
	now := time.Now()
	rs.count = 0
	for key, list := range rs.expected {
		rs.expected[key] = slices.DeleteFunc(list, func(e expectation) bool { return now.After(e.until) })
		rs.count += len(rs.expected[key])
	}
	maps.DeleteFunc(rs.expected, func(_ roundKey, list []expectation) bool { return len(list) == 0 })
}

// expects reports whether r would be an expected repeat.
func (rs *rounds) expects(r *request) bool {
	if r.round == nil || !r.round.repeats {
		return false
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return len(rs.expected[r.round.key]) > 0
}

// resume reports whether r is an expected repeat, and uses the expectation up.
// A call that has come to need approval between its rounds is a new one.
func (rs *rounds) resume(r *request, needsApproval bool) bool {
	if r.round == nil || !r.round.repeats {
		return false
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	list := rs.expected[r.round.key]
	if len(list) == 0 {
		return false
	}
	e := list[len(list)-1]
	if rs.expected[r.round.key] = list[:len(list)-1]; len(list) == 1 {
		delete(rs.expected, r.round.key)
	}
	if rs.count--; time.Now().After(e.until) || needsApproval && e.approval == 0 {
		return false
	}
	r.round.number, r.round.paid, r.round.approval, r.refundable = e.number, e.paid, e.approval, e.refundable
	return true
}
