package transport

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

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

// A mirror is an argument that a tool's schema marks with x-mcp-header.
type mirror struct {
	header string
	path   []string
}

// mirrors knows those of each tool that has been listed.
type mirrors struct {
	mu    sync.Mutex
	tools map[string][]mirror
}

// learn reads a page of tools/list. It returns the tools whose marks are valid.
func (ms *mirrors) learn(page wire.Value) (valid wire.Value, dropped bool) {
	const maxTools = 1 << 16
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if ms.tools == nil || len(ms.tools) > maxTools {
		ms.tools = map[string][]mirror{}
	}
	return page.Peek("tools").Filter(func(tool wire.Value) bool {
		found := map[string]mirror{}
		ok := findMirrors(tool.Peek("inputSchema"), nil, true, found)
		var list []mirror
		for _, m := range found {
			list = append(list, m)
		}
		ms.tools[tool.Peek("name").Text()] = list
		return ok
	})
}

// findMirrors reports whether all marks in schema are where they may be.
func findMirrors(schema wire.Value, path []string, reachable bool, found map[string]mirror) (valid bool) {
	if !bytes.Contains(schema, []byte("x-mcp-header")) {
		return true
	}
	valid = true
	for element := range schema.Elements() {
		valid = findMirrors(element, nil, false, found) && valid
	}
	for key, value := range schema.Members() {
		switch key.Text() {
		case "x-mcp-header":
			name, kind := http.CanonicalHeaderKey(headerParam+value.Text()), string(schema.Peek("type"))
			_, twice := found[name]
			primitive := strings.Contains(kind, `"string"`) || strings.Contains(kind, `"integer"`) || strings.Contains(kind, `"boolean"`)
			if !reachable || len(path) == 0 || twice || !primitive || !httpguts.ValidHeaderFieldName(value.Text()) {
				return false
			}
			found[name] = mirror{name, path}
		case "properties":
			for name, property := range value.Members() {
				valid = findMirrors(property, append(path[:len(path):len(path)], name.Text()), reachable, found) && valid
			}
		case "default", "const", "enum", "examples": // data, not schema
		default:
			valid = findMirrors(value, nil, false, found) && valid
		}
	}
	return valid
}

func (ms *mirrors) of(call *wire.Message) (list []mirror, known bool) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	list, known = ms.tools[call.Params.Peek("name").Text()]
	return list, known
}

func (ms *mirrors) forget() {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	ms.tools = nil
}

// value returns the text of the argument in a call, if it is given.
func (m mirror) value(call *wire.Message) (text string, kind wire.Type) {
	v := call.Params.Peek("arguments").Peek(m.path...)
	switch kind = v.Type(); kind {
	case wire.String:
		return v.Text(), kind
	case wire.Bool:
		return string(v), kind
	case wire.Number:
		return plainNumber(string(v)), kind
	default:
		return "", wire.Absent
	}
}

// plainNumber gives 42.0 and 42 one spelling. Only integers that a double holds may be mirrored.
func plainNumber(text string) string {
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return text
}

// check holds a call's Mcp-Param headers to its arguments.
func (ms *mirrors) check(call *Outgoing) *wire.Error {
	list, _ := ms.of(&call.Message)
	for _, m := range list {
		want, kind := m.value(&call.Message)
		got, ok := decodeHeader(call.Header, m.header)
		if kind == wire.Number {
			got = plainNumber(got)
		}
		if kind == wire.Absent && call.Header[m.header] != nil || kind != wire.Absent && (!ok || got != want) {
			return mismatch(m.header)
		}
	}
	return nil
}
