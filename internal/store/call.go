package store

import (
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/wire"
)

// A Call is one request, its verdict and its outcome, as the log shows it.
type Call struct {
	ID      int64          `json:"id"`
	Time    time.Time      `json:"time"`
	Server  string         `json:"server"`
	Grant   string         `json:"grant"`
	Tool    string         `json:"tool"` // empty unless the method is tools/call
	Verdict policy.Verdict `json:"verdict"`
	Detail

	Answer     *Answer `json:"answer,omitzero"`  // to its request for approval
	Outcome    Outcome `json:"outcome,omitzero"` // of an allowed call
	DurationMS float64 `json:"duration_ms,omitzero"`
}

// Detail is the part of a call that is stored as JSON.
type Detail struct {
	Rule       string                 `json:"rule"`
	Method     string                 `json:"method"`
	Session    string                 `json:"session,omitzero"`
	Name       string                 `json:"name,omitzero"`     // the prompt or resource
	Policy     string                 `json:"policy,omitzero"`   // the document's digest
	Position   string                 `json:"position,omitzero"` // of the rule that stopped the call
	Reason     string                 `json:"reason,omitzero"`
	Round      int                    `json:"round,omitzero"` // from 2, in a call of several round trips
	Count      int                    `json:"count,omitzero"` // of the calls that this one record stands for
	ApprovalID ApprovalID             `json:"approval_id,omitzero"`
	Shadow     bool                   `json:"shadow,omitzero"`        // it was forwarded whatever its verdict
	Uncounted  bool                   `json:"uncounted,omitzero"`     // its limits were waived, since Redis was away
	Logging    policy.ArgumentLogging `json:"log_arguments,omitzero"` // unless that was redacted
	Arguments  jsontext.Value         `json:"arguments,omitzero"`
}

// encode is json.Marshal by hand, since every call waits for it.
func (d *Detail) encode() string {
	var room [512]byte
	out := wire.AppendQuote(append(room[:0], `{"rule":`...), d.Rule)
	for _, member := range [...][2]string{
		{`,"method":`, d.Method}, {`,"session":`, d.Session}, {`,"name":`, d.Name},
		{`,"policy":`, d.Policy}, {`,"position":`, d.Position}, {`,"reason":`, d.Reason}, {`,"log_arguments":`, string(d.Logging)},
	} {
		if member[1] != "" {
			out = wire.AppendQuote(append(out, member[0]...), member[1])
		}
	}
	if d.Round != 0 {
		out = strconv.AppendInt(append(out, `,"round":`...), int64(d.Round), 10)
	}
	if d.Count != 0 {
		out = strconv.AppendInt(append(out, `,"count":`...), int64(d.Count), 10)
	}
	if d.ApprovalID != 0 {
		out = wire.AppendQuote(append(out, `,"approval_id":`...), d.ApprovalID.String())
	}
	if d.Shadow {
		out = append(out, `,"shadow":true`...)
	}
	if d.Uncounted {
		out = append(out, `,"uncounted":true`...)
	}
	if d.Arguments != nil {
		out = append(append(out, `,"arguments":`...), d.Arguments...)
	}
	return string(append(out, '}'))
}

func (c *Call) record() *record {
	return &record{kind: kindCall, server: c.Server, grant: c.Grant, tool: c.Tool, verdict: string(c.Verdict), body: c.encode()}
}

func (r *record) call() (Call, error) {
	c := Call{ID: r.id, Time: fromNanos(r.time), Server: r.server, Grant: r.grant, Tool: r.tool, Verdict: policy.Verdict(r.verdict)}
	return c, decode(r.body, &c.Detail)
}

// decode reads JSON that the store wrote. Two keys of logged arguments may have been masked into one.
func decode[T any](text string, into *T) error {
	if err := json.Unmarshal([]byte(text), into, jsontext.AllowDuplicateNames(true)); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil
}

func encode[T any](value T) (string, error) {
	text, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return string(text), err
}

// An Outcome is how an allowed call ended.
type Outcome string

// The outcomes.
const (
	OK            Outcome = "ok"
	ToolError     Outcome = "tool_error"     // a result with isError
	Failed        Outcome = "error"          // a JSON-RPC error
	InputRequired Outcome = "input_required" // the next round is a record of its own
	Task          Outcome = "task"           // the server goes on with it as a task
	Withheld      Outcome = "withheld"       // the gate refused the server's answer
	Cancelled     Outcome = "cancelled"
	TimedOut      Outcome = "timeout"
	Lost          Outcome = "lost"   // the server ended before it answered
	Unsent        Outcome = "unsent" // it never reached the server
	Unknown       Outcome = "unknown"
)
