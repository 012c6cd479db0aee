package wire

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
)

// Error codes. MCP keeps -32768 to -32000 for itself, so the gateway's own lie outside.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603

	CodeNoResource = -32002 // before the stateless revision

	CodeHeaderMismatch      = -32020
	CodeMissingCapability   = -32021
	CodeUnsupportedRevision = -32022

	CodeDenied     = -31001 // the policy stopped the request
	CodeServerGone = -31002 // the server ended, or never spoke
	CodeTimeout    = -31003 // the call outlasted its limit
)

// DataConnect is the member of an error's data that has the URL at which a caller connects their account.
const DataConnect = "sluice/connect"

// DataLasting marks the data of an error from [Lasting].
const DataLasting = "sluice/lasting"

// Lasting says why a server that may be well is out of a caller's reach, until somebody does something.
func Lasting(why string) *Error {
	return &Error{Code: CodeServerGone, Message: why, Data: Value(nil).With(Value("true"), DataLasting)}
}

// An Error is the error member of a JSON-RPC response.
type Error struct {
	Code    int
	Message string
	Data    Value // optional
}

// Errorf returns an Error without data.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Withheld returns the error that a client gets in place of an answer that the gateway refuses.
func Withheld(cause error) *Error {
	return Errorf(CodeInternal, "the gateway refused the server's answer, though the request may have run: %v", cause)
}

// BatchTooLarge returns the error in place of an answer for which its batch has no room.
func BatchTooLarge() *Error {
	return Errorf(CodeInternal, "the answers to the batch are together larger than the limit on a message; this request may have run")
}

func (e *Error) Error() string { return e.Message }

// Modern reports whether only a server of the stateless revision gives this error.
func (e *Error) Modern() bool {
	return CodeUnsupportedRevision <= e.Code && e.Code <= CodeHeaderMismatch
}

// Answer returns the response that gives e to the request id. Where the id is
// not known, the revision decides whether it is null or left out.
func (e *Error) Answer(id ID, revision Revision) Value {
	out := Value(`{"jsonrpc":"2.0",`)
	if id != "" {
		out = fmt.Appendf(out, `"id":%s,`, id)
	} else if revision < Revision20251125 {
		out = append(out, `"id":null,`...)
	}
	out = strconv.AppendInt(append(out, `"error":{"code":`...), int64(e.Code), 10)
	out = AppendQuote(append(out, `,"message":`...), e.Message)
	if e.Data != nil {
		out = append(append(out, `,"data":`...), e.Data...)
	}
	return append(out, "}}"...)
}

// ToolFailure returns the response to a tool call that a model should read as
// a failure. meta is the result's _meta object.
func ToolFailure(id ID, revision Revision, text string, meta Value) Value {
	resultType := ""
	if revision.Modern() {
		resultType = `"resultType":"complete",`
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":{%s"isError":true,"content":[{"type":"text","text":%s}],"_meta":%s}}`,
		id, resultType, Quote(text), meta)
}

// Notify returns a notification. params may be absent.
func Notify(method string, params Value) Value {
	out := AppendQuote(Value(`{"jsonrpc":"2.0","method":`), method)
	if params != nil {
		out = append(append(out, `,"params":`...), params...)
	}
	return append(out, '}')
}

// Ask returns a request. params may be absent.
func Ask(id ID, method string, params Value) Value {
	const head = `{"jsonrpc":"2.0"`
	return slices.Concat(Value(head+`,"id":`), Value(id), Notify(method, params)[len(head):])
}

// Answer returns the response that gives a result to the request id.
func Answer(id ID, result Value) Value {
	return slices.Concat(Value(`{"jsonrpc":"2.0","id":`), Value(id), Value(`,"result":`), result, Value("}"))
}

// NewID returns an id for a request of the gateway's own, which no peer's will equal.
func NewID() ID { return ID(Quote("sluice-" + rand.Text())) }

// ErrorOf reads a response's error.
func ErrorOf(failure Value) *Error {
	code, _ := strconv.Atoi(string(failure.Peek("code"))) // 0 is no code that matters
	return &Error{code, failure.Peek("message").Text(), slices.Clone(failure.Peek("data"))}
}

// Unsupported returns the error for a stateless request of a revision that the gateway does not know, or nil.
func Unsupported(revision Revision) *Error {
	if revision == Revision20260728 {
		return nil
	}
	data := Value(nil).With(SupportedRevisions(), "supported").With(Quote(string(revision)), "requested")
	return &Error{CodeUnsupportedRevision, "the gateway does not know this revision of MCP as a stateless one", data}
}

// SupportedRevisions returns [Revisions], newest first.
func SupportedRevisions() Value {
	var all []Value
	for _, r := range slices.Backward(Revisions) {
		all = append(all, Quote(string(r)))
	}
	return Join(all)
}

// Cancel returns the notice that a request is withdrawn.
func Cancel(id ID) Value { return Notify(Cancelled, Value(nil).With(Value(id), "requestId")) }
