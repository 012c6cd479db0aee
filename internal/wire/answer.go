package wire

import (
	"fmt"
	"strconv"
)

// Error codes. MCP keeps -32768 to -32000 for itself, so the gateway's own lie outside.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603

	CodeHeaderMismatch      = -32020
	CodeMissingCapability   = -32021
	CodeUnsupportedRevision = -32022

	CodeDenied     = -31001 // the policy stopped the request
	CodeServerGone = -31002 // the server ended, or never spoke
	CodeTimeout    = -31003 // the call outlasted its limit
)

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

func (e *Error) Error() string { return e.Message }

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
