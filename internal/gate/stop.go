package gate

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/wire"
)

// The rules of stops that no policy asked for.
const (
	ruleMessage  = "/gate/message"
	ruleInFlight = "/gate/in_flight"
	ruleStore    = store.RuleStore
	ruleAccess   = "/gate/access"
	ruleTask     = "/gate/task"
)

// A Decision is a verdict as the client gets it, under _meta["sluice/decision"].
type Decision struct {
	Verdict           policy.Verdict   `json:"verdict"`
	Rule              string           `json:"rule"`
	RetryAfterSeconds int64            `json:"retry_after_seconds,omitzero"`
	ApprovalID        store.ApprovalID `json:"approval_id,omitzero"`
	Shadow            bool             `json:"shadow,omitzero"` // never for a client: such a call is forwarded

	Reason   string `json:"-"`
	Position string `json:"-"` // for people only: an agent would go and edit it
}

// A stop is why a request is not forwarded.
type stop struct {
	Decision
	fault *wire.Error // the message itself is wrong
	note  string
}

func faulty(fault *wire.Error) *stop {
	return &stop{Decision: Decision{Verdict: policy.Denied, Rule: ruleMessage, Reason: fault.Message}, fault: fault}
}

func refused(rule, reason string) *stop {
	return &stop{Decision: Decision{Verdict: policy.Denied, Rule: rule, Reason: reason}}
}

func accessChanged() *stop {
	return refused(ruleAccess, "The call was not run, because the caller's access changed while it waited for approval.")
}

func denied(d policy.Decision) *stop {
	st := refused(d.Rule.ID, d.Reason)
	st.Position = d.Rule.At.String()
	return st
}

func unrecorded(err error) *stop {
	return refused(ruleStore, "The call was not run, because it could not be recorded: "+store.CauseOf(err)+".")
}

// stoppedByStore is for a call that met a limit, or has no approval.
func stoppedByStore(t *store.Ticket) *stop {
	seconds := int64(math.Ceil(t.Wait.Seconds()))
	return &stop{Decision: Decision{t.Call.Verdict, t.Call.Rule, seconds, t.Call.ApprovalID, false, t.Call.Reason, t.Call.Position}}
}

// text is what the agent reads.
func (st *stop) text() string {
	reason := st.Reason
	if !strings.ContainsAny(reason[max(len(reason)-1, 0):], ".!?") {
		reason += "."
	}
	if st.Verdict == policy.Pending {
		return fmt.Sprintf("[APPROVAL PENDING] %s The call has not run. Ask your user to answer the request %s, then repeat the same call, with the same arguments.%s",
			reason, st.ApprovalID, st.note)
	}
	advice := "Ask your user if you need this."
	if wait := time.Duration(st.RetryAfterSeconds) * time.Second; wait > 5*time.Minute {
		advice = fmt.Sprintf("Try again in %s, or ask your user.", Roughly(wait))
	} else if st.Rule == ruleStore {
		advice = "Try again later, and ask your user if it goes on."
	} else if wait > 0 {
		advice = fmt.Sprintf("Try again in %s.", Roughly(wait))
	}
	return "[POLICY DENIED] " + reason + " " + advice + st.note
}

// answer gives a tool call a result, which the model reads, and any other request an error.
func (st *stop) answer(r *request, session wire.Revision) wire.Value {
	if st.fault != nil {
		return st.fault.Answer(r.ID, session)
	}
	decision, _ := json.Marshal(st.Decision, jsontext.AllowInvalidUTF8(true)) // has nothing else to fail on
	meta := wire.Value(nil).With(decision, "sluice/decision")
	if r.Method == wire.CallTool && !r.awaitsTask {
		return wire.ToolFailure(r.ID, r.revision, st.text(), meta)
	}
	failure := wire.Error{Code: wire.CodeDenied, Message: st.text(), Data: meta}
	if st.Rule == ruleTask {
		failure.Code = wire.CodeInvalidParams // as for any task that does not exist
	}
	return failure.Answer(r.ID, session)
}
