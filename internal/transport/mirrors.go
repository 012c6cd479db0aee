package transport

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/sluice/sluice/internal/wire"
)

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
