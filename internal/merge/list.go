package merge

import (
	"context"
	"crypto/sha256"
	"slices"

	"github.com/sluice/sluice/internal/wire"
)

// A list is one of the four that servers have.
type list struct{ method, capability, key, by string }

var (
	tools     = &list{wire.ListTools, "tools", "tools", "name"}
	prompts   = &list{wire.ListPrompts, "prompts", "prompts", "name"}
	resources = &list{wire.ListResources, "resources", "resources", "uri"}
	templates = &list{wire.ListTemplates, "resources", "resourceTemplates", "uriTemplate"}
	lists     = []*list{tools, prompts, resources, templates}
)

func listOf(method string) *list {
	if at := slices.IndexFunc(lists, func(l *list) bool { return l.method == method }); at >= 0 {
		return lists[at]
	}
	return nil
}

// Contents are one member's part of a list, renamed. They never change.
type contents struct {
	items   []byte            // with commas between
	own     map[string]string // the server's names, by the clients'
	failure *wire.Error
}

// An asker returns a page of a member's list, or nothing if it has no such list.
type asker func(ctx context.Context, m *Member, l *list, params wire.Value) (wire.Value, *wire.Error)

// read walks over a member's pages.
func (l *list) read(ctx context.Context, m *Member, ask asker, maxBytes int) contents {
	const maxPages = 2000
	c, params, seen := contents{own: map[string]string{}}, wire.Value("{}"), map[[sha256.Size]byte]bool{}
	for range maxPages {
		page, failure := ask(ctx, m, l, params)
		if failure != nil && failure.Code != wire.CodeMethodNotFound {
			return l.failed(m, failure)
		}
		for item := range page.Peek(l.key).Elements() {
			c.add(m, l, item, maxBytes)
		}
		cursor := page.Peek("nextCursor")
		key := sha256.Sum256(cursor)
		if !cursor.Given() || seen[key] || len(c.items) > maxBytes/2 {
			break
		}
		params, seen[key] = params.With(cursor, "cursor"), true
	}
	return c
}

// add leaves out an entry that would make a client refuse the lists of all servers.
func (c *contents) add(m *Member, l *list, item wire.Value, maxBytes int) {
	own := item.Peek(l.by).Text()
	name := m.name(own)
	if l.by != "name" {
		name = m.uri(own)
	}
	malformed := item.Peek("name").Type() != wire.String || l == tools && item.Peek("inputSchema", "type").Text() != "object"
	if own == "" || malformed || c.own[name] != "" || len(c.items)+len(item) > maxBytes {
		return
	}
	if c.own[name] = own; c.items != nil {
		c.items = append(c.items, ',')
	}
	c.items = append(c.items, item.With(wire.Quote(name), l.by)...)
}

// failed gives a server that waits for somebody one tool that says so: a list has no other way to.
func (l *list) failed(m *Member, failure *wire.Error) contents {
	c := contents{own: map[string]string{}, failure: failure}
	for data, name := range map[string]string{wire.DataConnect: "connect", wire.DataLasting: "unavailable"} {
		if l == tools && failure.Data.Peek(data) != nil {
			tool := wire.Value(`{"inputSchema":{"type":"object"}}`).With(wire.Quote(name), "name")
			c.add(m, l, tool.With(wire.Quote("The tools of "+m.Name+" cannot be used now: "+failure.Message), "description"), 1<<20)
		}
	}
	return c
}
