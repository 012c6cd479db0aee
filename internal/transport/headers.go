package transport

import (
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/sluice/sluice/internal/wire"
)

// Header names, in Go's canonical form.
const (
	headerSession   = "Mcp-Session-Id"
	headerRevision  = "Mcp-Protocol-Version"
	headerMethod    = "Mcp-Method"
	headerName      = "Mcp-Name"
	headerParam     = "Mcp-Param-"
	headerLastEvent = "Last-Event-Id"

	typeJSON   = "application/json"
	typeEvents = "text/event-stream"
)

func mediaType(header http.Header) string {
	kind, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(kind))
}

// mirroredName returns what the header Mcp-Name mirrors, if the method has one.
func mirroredName(m *wire.Message) (name string, has bool) {
	switch m.Method {
	case wire.CallTool, wire.GetPrompt:
		return m.Params.Peek("name").Text(), true
	case wire.ReadResource:
		return m.Params.Peek("uri").Text(), true
	case wire.GetTask, wire.UpdateTask, wire.CancelTask:
		return m.Params.Peek("taskId").Text(), true
	default:
		return "", false
	}
}

const wrapStart, wrapEnd = "=?base64?", "?="

func wrapped(value string) bool {
	return len(value) >= len(wrapStart+wrapEnd) && strings.HasPrefix(value, wrapStart) && strings.HasSuffix(value, wrapEnd)
}

func notPlain(r rune) bool { return r < ' ' || r > '~' }

func encodeHeader(value string) string {
	if wrapped(value) || value != strings.TrimSpace(value) || strings.ContainsFunc(value, notPlain) {
		return wrapStart + base64.StdEncoding.EncodeToString([]byte(value)) + wrapEnd
	}
	return value
}

// decodeHeader fails for a header that is absent, repeated or malformed.
func decodeHeader(header http.Header, name string) (value string, ok bool) {
	values := header[name]
	if len(values) != 1 || strings.ContainsFunc(values[0], func(r rune) bool { return r != '\t' && notPlain(r) }) {
		return "", false
	}
	if !wrapped(values[0]) {
		return values[0], true
	}
	decoded, err := base64.StdEncoding.DecodeString(values[0][len(wrapStart) : len(values[0])-len(wrapEnd)])
	return string(decoded), err == nil
}

func mismatch(name string) *wire.Error {
	return wire.Errorf(wire.CodeHeaderMismatch, "the header %s is missing, malformed or different from the body", name)
}

// checkHeaders holds a request's headers to its body. Only the stateless revision requires them.
func checkHeaders(header http.Header, m *wire.Message, stateless bool) *wire.Error {
	if stateless {
		meta := m.Params.Peek("_meta")
		revision := meta.Peek(wire.MetaRevision)
		if revision.Type() != wire.String || meta.Peek(wire.MetaCapabilities).Type() != wire.Object {
			return wire.Errorf(wire.CodeInvalidParams, "params._meta needs %s and %s", wire.MetaRevision, wire.MetaCapabilities)
		}
		if values := header[headerRevision]; len(values) != 1 || values[0] != revision.Text() {
			return mismatch("MCP-Protocol-Version")
		}
	}
	if values := header[headerMethod]; (stateless || values != nil) && (len(values) != 1 || values[0] != m.Method) {
		return mismatch(headerMethod)
	}
	if want, has := mirroredName(m); has && want != "" && (stateless || header[headerName] != nil) {
		if got, ok := decodeHeader(header, headerName); !ok || got != want {
			return mismatch(headerName)
		}
	}
	return nil
}
