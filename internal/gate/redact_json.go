package gate

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/wire"
)

// A masker applies a redaction to JSON. Its methods return the very bytes that they get, if they mask nothing.
type masker struct {
	*policy.Redaction
	depth  int
	inText bool // where no schema holds a number to its type
}

// protocol masks a part of a message whose shape is MCP's, and must stay so.
func (m masker) protocol(v wire.Value) wire.Value {
	if v.Type() != wire.Object && v.Type() != wire.Array {
		return m.data(v, false)
	}
	return rewrite(v, nil, func(key string, member wire.Value) wire.Value {
		switch key {
		case "jsonrpc", "id", "method", "type", "mimeType", "resultType", "requestState", "taskId", "status", "createdAt",
			"lastUpdatedAt", "lastModified", "progressToken", "level", "mode", "role", "audience", "elicitationId", "toolUseId",
			"cacheScope", "nextCursor", "includeContext", "theme", "sizes", "format", "required", "$schema":
			if m.Secrets && (key == "status" || key == "mode" || key == "format") { // a tool may have one of its own
				member = changeText(member, func(text string) string { return secret.Hide(text, secret.Find) })
			}
			if member.Type() != wire.Object {
				return member
			}
		case "", "result", "error", "params", "content", "resource", "task", "tasks", "annotations", "icons", "messages", "elicitations",
			"requestedSchema", "items", "oneOf", "anyOf", "tools", "inputSchema", "toolChoice", "modelPreferences", "hints":
			return m.protocol(member)
		case "inputRequests", "properties": // the client answers by these keys
			return rewrite(member, nil, func(_ string, each wire.Value) wire.Value { return m.protocol(each) })
		case "_meta":
			return m.meta(member)
		case "uri", "url", "src":
			return changeText(member, m.uri)
		case "blob":
			return changeText(member, func(text string) string { return m.blob(text, v.Peek("mimeType").Text()) })
		case "data":
			if kind := v.Peek("type").Text(); kind == "image" || kind == "audio" {
				return member
			}
			if v.Peek("code").Given() && member.Peek("elicitations").Given() {
				return m.protocol(member)
			}
		}
		return m.data(member, m.hides(key))
	})
}

func (m masker) meta(v wire.Value) wire.Value {
	const reserved = "io.modelcontextprotocol/"
	rename := func(key string) string {
		if key == "progressToken" || strings.HasPrefix(key, reserved) {
			return key
		}
		return m.text(key)
	}
	if v.Type() != wire.Object {
		return m.data(v, false)
	}
	return rewrite(v, rename, func(key string, member wire.Value) wire.Value {
		switch {
		case key == "progressToken" || key == wire.MetaSubscription || key == wire.MetaRevision:
			return member
		case strings.HasPrefix(key, reserved):
			return m.protocol(member)
		default:
			return m.data(member, m.hides(key))
		}
	})
}

func (m masker) hides(name string) bool { return m.Secrets && secret.Hides(name) }

// data masks a value whose shape is the tool's own. Every string in a hidden one is masked whole.
func (m masker) data(v wire.Value, hidden bool) wire.Value {
	const deepest = 512 // JSON within a string has passed no limit
	if m.depth++; m.depth > deepest {
		return wire.Quote(secret.Masked)
	}
	if hidden && m.inText && v.Type() == wire.Number {
		return wire.Quote(secret.Masked)
	}
	if v.Type() == wire.String {
		return changeText(v, func(text string) string {
			if hidden && text != "" {
				return secret.Masked
			}
			return m.text(text)
		})
	}
	pair := false // such as {"name": "password", "value": "…"}
	for key, name := range v.Members() {
		if k := key.Text(); strings.EqualFold(k, "name") || strings.EqualFold(k, "key") {
			pair = pair || m.hides(name.Text())
		}
	}
	return rewrite(v, m.text, func(key string, member wire.Value) wire.Value {
		return m.data(member, hidden || m.hides(key) || pair && strings.EqualFold(key, "value"))
	})
}

// text masks text. JSON in it, as tools give beside structured content, is masked as that is.
func (m masker) text(text string) string {
	body := strings.Trim(text, " \t\r\n")
	if body == "" || body[0] != '{' && body[0] != '[' || !jsontext.Value(body).IsValid() {
		return secret.Hide(text, m.Find)
	}
	m.inText = true
	text = strings.Replace(text, body, string(m.data(wire.Value(body), false)), 1)
	if len(m.Patterns) == 0 {
		return text
	}
	return secret.Hide(text, (&policy.Redaction{Patterns: m.Patterns}).Find) // one may span several values
}

// uri masks a URI, and leaves one.
func (m masker) uri(uri string) string {
	masked := m.text(uri)
	if masked == uri {
		return uri
	}
	masked = strings.ReplaceAll(masked, secret.Masked, url.PathEscape(secret.Masked))
	if parsed, err := url.Parse(masked); err != nil || parsed.Scheme == "" {
		return "masked:uri"
	}
	return masked
}

// blob masks base64 that holds text.
func (m masker) blob(encoded, mimeType string) string {
	kind, _, _ := strings.Cut(strings.ToLower(mimeType), ";")
	suffixed := func(suffix string) bool { return strings.HasSuffix(strings.TrimSpace(kind), suffix) }
	textual := []string{"json", "xml", "yaml", "toml", "script", "sql", "-sh", "urlencoded", "pem-file"}
	isText := strings.HasPrefix(kind, "text/") || slices.ContainsFunc(textual, suffixed)
	plain, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("=", "", " ", "", "-", "+", "_", "/").Replace(encoded))
	if err != nil && (isText || kind == "") { // what cannot be read cannot be cleared
		return base64.StdEncoding.EncodeToString([]byte(secret.Masked))
	}
	if err != nil || !isText && !utf8.Valid(plain) { // many a text is labelled application/octet-stream
		return encoded
	}
	if masked := m.text(string(plain)); masked != string(plain) {
		return base64.StdEncoding.EncodeToString([]byte(masked))
	}
	return encoded
}

func changeText(v wire.Value, change func(string) string) wire.Value {
	text := v.Text()
	if changed := change(text); changed != text {
		return wire.Quote(changed)
	}
	return v
}

// rewrite splices changed members into an object, or elements, whose key is "",
// into a list. rename may be nil; keys that it makes equal are numbered.
func rewrite(v wire.Value, rename func(string) string, change func(key string, member wire.Value) wire.Value) wire.Value {
	var out wire.Value
	copied, at := 0, 1
	put := func(old, changed wire.Value) {
		at = len(v) - len(bytes.TrimLeft(v[at:], " \t\r\n,:"))
		if !bytes.Equal(old, changed) {
			out, copied = append(append(out, v[copied:at]...), changed...), at+len(old)
		}
		at += len(old)
	}
	for element := range v.Elements() {
		put(element, change("", element))
	}
	var uses map[string]int
	for quoted, member := range v.Members() {
		key, renamed := quoted.Text(), quoted
		if rename != nil {
			if name := rename(key); name != key {
				if uses == nil {
					uses = keysOf(v)
				}
				renamed = wire.Quote(unique(name, uses))
			}
		}
		put(quoted, renamed)
		put(member, change(key, member))
	}
	if out == nil {
		return v
	}
	return append(out, v[copied:]...)
}

func keysOf(v wire.Value) map[string]int {
	uses := map[string]int{}
	for key := range v.Members() {
		uses[key.Text()] = 1
	}
	return uses
}

func unique(name string, uses map[string]int) string {
	free := name
	for uses[free] > 0 {
		uses[name]++
		free = name + " " + strconv.Itoa(uses[name])
	}
	uses[free] = 1
	return free
}
