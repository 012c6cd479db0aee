package store

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/policy"
)

// RulePending is the rule that stops a call when its grant has too many waiting for approval.
const RulePending = "/gate/pending_approvals"

// maxPendingBytes bounds the calls that one grant has waiting, as stored.
const maxPendingBytes = 64 << 20

// An Ask is what a ticket needs when its verdict is pending.
type Ask struct {
	Binding Hash   // the same for the same call
	Sealed  []byte // the whole call, for the approver
	Timeout time.Duration
	NotBy   string     // see [Question]
	Awaited ApprovalID // of a held call, which takes that approval's fate and asks for no other

	// Admit sets these, unless a limit stops the call.
	Approval *Approval
	New      bool
}

// seekApproval settles a pending call that fits its limits: by the approval that it has, or by requesting one.
func (t *tx) seekApproval(ticket *Ticket) (err error) {
	ask, call := ticket.Ask, &ticket.Call
	row := t.row("SELECT "+approvalColumns+" FROM approvals WHERE binding = ?1 AND (id = ?2 OR ?2 = 0 AND expires > ?3 AND state IN ('pending', 'approved', 'denied'))",
		ask.Binding[:], int64(ask.Awaited), t.now.UnixNano())
	if ask.Approval, err = scanApproval(row, t.now); err != nil {
		return err
	}
	state := Lapsed // retention has taken the one that was awaited
	switch {
	case ask.Approval != nil:
		state, call.ApprovalID = ask.Approval.State, ask.Approval.ID
	case ask.Awaited == 0:
		return t.request(ticket)
	}
	switch state {
	case Awaiting:
	case Approved:
		call.Verdict, call.Position, call.Reason = policy.Allowed, "", ""
	case Refused:
		call.Verdict, call.Reason = policy.Denied, strings.TrimSuffix("A person refused this call: "+ask.Approval.Answer.Reason, ": ")
	case Used:
		call.Verdict, call.Reason = policy.Denied, "An approval buys one run, and an identical call has used this one."
	case Lapsed:
		call.Verdict, call.Reason = policy.Denied, "Nobody approved this call before the request expired."
	default:
		call.Verdict, call.Reason = policy.Denied, "The request for approval was withdrawn."
	}
	return nil
}

// request makes a new approval, and a notice of it for each webhook.
func (t *tx) request(ticket *Ticket) error {
	ask, call, now := ticket.Ask, &ticket.Call, t.now.UTC()
	var waiting, bytes int64
	err := t.run("UPDATE approvals SET state = 'expired', call = x'' WHERE state = 'pending' AND grant_name = ? AND expires <= ?", call.Grant, now.UnixNano())
	if err == nil {
		err = t.row("SELECT count(*), coalesce(sum(length(call)), 0) FROM approvals WHERE state = 'pending' AND grant_name = ?", call.Grant).Scan(&waiting, &bytes)
	}
	if err != nil {
		return err
	}
	if full := waiting >= int64(t.options.MaxPending); full || waiting > 0 && bytes+int64(len(ask.Sealed)) > maxPendingBytes {
		limit := fmt.Sprintf("%d MiB of", maxPendingBytes>>20)
		if full {
			limit = fmt.Sprint(t.options.MaxPending)
		}
		call.Verdict, call.Rule, call.Position = policy.Denied, RulePending, ""
		call.Reason = "This call needs approval, and the limit of " + limit + " calls that wait for one is reached. Make no more until some are answered."
		return nil
	}
	a := &Approval{
		State: Awaiting, Created: now, Expires: now.Add(ask.Timeout),
		Question: Question{call.Server, call.Grant, call.Tool, call.Arguments, call.Rule, call.Position, call.Reason, ask.NotBy},
	}
	about, err := encode(a.Question)
	for added := int64(0); added == 0 && err == nil; {
		a.ID = newApprovalID()
		added, err = t.change("INSERT INTO approvals VALUES (?, ?, 'pending', ?, ?, ?, ?, '', ?) ON CONFLICT (id) DO NOTHING",
			int64(a.ID), ask.Binding[:], call.Grant, now.UnixNano(), a.Expires.UnixNano(), about, ask.Sealed)
	}
	if err != nil {
		return err
	}
	ask.Approval, ask.New, call.ApprovalID = a, true, a.ID
	return t.run("INSERT INTO notices SELECT ?, name, 0, ? FROM webhooks WHERE true ON CONFLICT DO NOTHING", int64(a.ID), now.UnixNano())
}

func newApprovalID() ApprovalID {
	var random [8]byte
	rand.Read(random[:])
	return ApprovalID(1 + binary.BigEndian.Uint64(random[:])%maxApprovalID)
}
