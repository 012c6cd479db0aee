package transport

import (
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/wire"
)

// parse reads a frame from the server. Errors often quote the credential that caused them.
func (r *Remote) parse(frame Frame) []wire.Message {
	messages, _ := frame.Parse(nil, wire.Server, r.limits)
	secrets := *r.secrets.Load()
	for i := range messages {
		if m := &messages[i]; m.Fault == nil && m.Error != nil {
			m.Raw = maskStrings(m.Raw, m.Error, secrets)
			m.Error = m.Raw.Peek("error")
		} else if m.Fault == nil && m.Result.Peek("isError").True() && secrets.AppearIn(string(m.Result)) {
			m.Result = maskContent(m.Result, secrets)
			m.Raw = m.Raw.With(m.Result, "result")
		}
	}
	return messages
}

func maskStrings(message, failure wire.Value, secrets secret.Known) wire.Value {
	for _, key := range []string{"message", "data"} {
		if value := failure.Peek(key); value != nil && secrets.AppearIn(string(value)) {
			text := string(value)
			if value.Type() == wire.String {
				text = value.Text()
			}
			message = message.With(wire.Quote(secrets.Mask(text)), "error", key)
		}
	}
	return message
}

func maskContent(result wire.Value, secrets secret.Known) wire.Value {
	var items []wire.Value
	for item := range result.Peek("content").Elements() {
		if text := item.Peek("text").Text(); secrets.AppearIn(text) {
			item = item.With(wire.Quote(secrets.Mask(text)), "text")
		}
		items = append(items, item)
	}
	if secrets.AppearIn(string(result.Peek("structuredContent"))) {
		result = result.Without("structuredContent")
	}
	return result.With(wire.Join(items), "content")
}
