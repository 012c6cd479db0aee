package merge

import (
	"bytes"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/wire"
)

// outward returns a member's notification or request as the client must see it. The id
// of a server's request gets the member's prefix, so that its answer finds the way back.
func (s *session) outward(m *Member, message wire.Value) wire.Value {
	ownID := func(path ...string) wire.Value {
		if id := wire.ParseID(message.Peek(path...)); id != "" {
			return message.With(wire.Quote(m.prefix+separator+string(id)), path...)
		}
		return message
	}
	switch method := message.Peek("method").Text(); {
	case method == wire.Cancelled:
		return ownID("params", "requestId")
	case method == wire.ResourceUpdated:
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.watched[resource{m.Name, message.Peek("params", "uri").Text()}] {
			return m.withURI(message, "params", "uri")
		}
	case wire.IsChangeNotice(method):
		s.shelf.outdate(m, strings.TrimSuffix(strings.TrimPrefix(method, "notifications/"), "/list_changed"))
	case method != "":
		return ownID("id")
	}
	return message
}

func (m *Member) withURI(holder wire.Value, path ...string) wire.Value {
	if uri := holder.Peek(path...); uri.Type() == wire.String {
		return holder.With(wire.Quote(m.uri(uri.Text())), path...)
	}
	return holder
}

// outwardAnswer gives the resources and the task in an answer the names that lead back to its member. All else stays as it is.
func (e *errand) outwardAnswer(answer wire.Value) wire.Value {
	if e.bare || !bytes.Contains(answer, []byte(`"uri"`)) && !bytes.Contains(answer, []byte(`"taskId"`)) {
		return answer
	}
	result := answer.Peek("result")
	if result.Type() != wire.Object {
		return answer
	}
	if id := result.Peek("taskId"); id.Type() == wire.String && (e.method == wire.GetTask || result.Peek("resultType").Text() == "task") {
		result = result.With(wire.Quote(e.member.prefix+separator+id.Text()), "taskId")
		if final := result.Peek("result"); final != nil {
			result = result.With(e.member.links(final), "result")
		}
	}
	return answer.With(e.member.links(result), "result")
}

// links renames the resources of a result.
func (m *Member) links(result wire.Value) wire.Value {
	content := func(item wire.Value) wire.Value {
		switch kind := item.Peek("type").Text(); {
		case kind == "resource":
			return m.withURI(item, "resource", "uri")
		case kind == "resource_link" && !strings.HasPrefix(item.Peek("uri").Text(), "https://"): // which a client may fetch itself
			return m.withURI(item, "uri")
		}
		return item
	}
	result = each(result, "content", content)
	result = each(result, "contents", func(item wire.Value) wire.Value { return m.withURI(item, "uri") })
	return each(result, "messages", func(message wire.Value) wire.Value {
		if item := message.Peek("content"); item != nil {
			return message.With(content(item), "content")
		}
		return message
	})
}

// each changes the elements of a list in an object.
func each(object wire.Value, name string, change func(wire.Value) wire.Value) wire.Value {
	items, changed := slices.Collect(object.Peek(name).Elements()), false
	for i, item := range items {
		items[i] = change(item)
		changed = changed || len(items[i]) != len(item)
	}
	if !changed {
		return object
	}
	return object.With(wire.Join(items), name)
}
