package merge

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

const capabilities = `{"tools":{"listChanged":true},"prompts":{"listChanged":true},"resources":{"listChanged":true,"subscribe":true},"completions":{},"logging":{}}`

// request answers what the group can itself, and routes the rest.
func (s *session) request(e *errand, m wire.Message) {
	stateless := s.options.Stateless
	if m.Fault == nil && stateless {
		m.Fault = wire.Unsupported(m.NamedRevision())
	}
	s.mu.Lock()
	if m.Fault == nil && s.errands[m.ID] != nil {
		m.Fault = wire.Errorf(wire.CodeInvalidRequest, "the id %s belongs to a request that has not been answered", m.ID)
	} else if m.Fault == nil {
		s.errands[m.ID] = e
	}
	s.mu.Unlock()
	switch l := listOf(m.Method); {
	case m.Fault != nil:
		s.refuse(e, m, m.Fault)
	case m.Method == wire.CallTool || m.Method == wire.GetPrompt:
		s.routeName(e, m, "name")
	case l != nil && m.Params.Peek("cursor").Text() != "" && !s.group.roster.Load().has(m.Params.Peek("cursor").Text()):
		e.fail(wire.Errorf(wire.CodeInvalidParams, "the cursor is not one of this list; start again without it"))
	case l != nil:
		s.aside(e, m, func(m wire.Message) { e.answer(s.page(l, m.Params.Peek("cursor").Text())) })
	case m.Method == wire.ReadResource, !stateless && (m.Method == wire.Subscribe || m.Method == wire.Unsubscribe):
		s.routeURI(e, m, "uri")
	case m.Method == wire.Complete && m.Params.Peek("ref", "type").Text() == "ref/prompt":
		s.routeName(e, m, "ref", "name")
	case m.Method == wire.Complete:
		s.routeURI(e, m, "ref", "uri")
	case stateless && (m.Method == wire.GetTask || m.Method == wire.UpdateTask || m.Method == wire.CancelTask):
		member, id := s.group.roster.Load().split(m.Params.Peek("taskId").Text())
		s.route(e, m, member, id, "taskId")
	case stateless && m.Method == wire.Discover:
		offered := wire.Value(capabilities).With(wire.Value("{}"), "extensions", "io.modelcontextprotocol/tasks")
		e.answer(cacheable(wire.Value(nil).With(wire.SupportedRevisions(), "supportedVersions").With(offered, "capabilities"), 0))
	case stateless && m.Method == wire.Listen:
		s.aside(e, m, func(m wire.Message) { s.subscribe(e, m) })
	case !stateless && m.Method == wire.Initialize && e.batch == nil:
		s.initialize(e, m)
	case !stateless && m.Method == wire.SetLogLevel:
		s.setLogLevel(m.Params)
		fallthrough
	case !stateless && m.Method == wire.Ping:
		e.answer(wire.Value("{}"))
	default:
		e.fail(wire.Errorf(wire.CodeMethodNotFound, "the gateway cannot tell which server %.80s is for; use that server's own URL", m.Method))
	}
}

// cacheable adds what the stateless revision requires of a list.
func cacheable(result wire.Value, ttlMS int64) wire.Value {
	head := fmt.Appendf(nil, `{"resultType":"complete","ttlMs":%d,"cacheScope":"private","_meta":{%q:%s},`, ttlMS, wire.MetaServer, wire.Self())
	return append(head, result[1:]...)
}

func (s *session) initialize(e *errand, m wire.Message) {
	revision := wire.Quote(string(wire.Revision(m.Params.Peek("protocolVersion").Text()).Settle()))
	s.mu.Lock()
	s.hello = m.Params.With(revision, "protocolVersion")
	s.mu.Unlock()
	if s.group.listen(s); s.options.Roaming != nil {
		go s.linkWhileHeard()
	}
	e.answer(wire.Value(nil).With(revision, "protocolVersion").With(wire.Value(capabilities), "capabilities").With(wire.Self(), "serverInfo"))
}

// refuse answers with an error. A tool call is logged all the same.
func (s *session) refuse(e *errand, m wire.Message, fault *wire.Error) {
	if m.Fault = fault; m.Method == wire.CallTool {
		s.logStray(m)
	}
	e.fail(fault)
}

// aside goes on with a request on another goroutine, which the session's end lets go.
func (s *session) aside(e *errand, m wire.Message, work func(wire.Message)) {
	s.mu.Lock()
	full := len(s.errands) > s.group.options.InFlight
	if s.mu.Unlock(); full {
		s.refuse(e, m, wire.Errorf(wire.CodeInvalidRequest, "the limit of %d requests in flight is reached", s.group.options.InFlight))
		return
	}
	go work(transport.Outgoing{Message: m}.Detach().Message)
}

// routeName routes by the tool or prompt that is named at path in the params.
func (s *session) routeName(e *errand, m wire.Message, path ...string) {
	name := m.Params.Peek(path...).Text()
	member, own := s.group.roster.Load().split(name)
	if member == nil || !endsInDigest(own) {
		s.route(e, m, member, own, path...)
		return
	}
	l := map[bool]*list{true: tools, false: prompts}[m.Method == wire.CallTool]
	if own := s.shelf.known(member, l).own[name]; own != "" {
		s.route(e, m, member, own, path...)
		return
	}
	s.aside(e, m, func(m wire.Message) {
		if found := s.shelf.get(s.ctx, []*Member{member}, l, forever)[0]; found.failure != nil {
			s.refuse(e, m, found.failure)
		} else {
			s.route(e, m, member, found.own[name], path...)
		}
	})
}

// routeURI also takes a server's own URI, as a text may mention it, if just one server lists that.
func (s *session) routeURI(e *errand, m wire.Message, path ...string) {
	uri, all := m.Params.Peek(path...).Text(), s.group.roster.Load()
	if member, own := all.splitURI(uri); member != nil {
		s.route(e, m, member, own, path...)
		return
	}
	s.aside(e, m, func(m wire.Message) {
		var owners []*Member
		for i, found := range s.shelf.get(s.ctx, all.members, resources, s.group.options.Wait) {
			if found.own[all.members[i].uri(uri)] != "" {
				owners = append(owners, all.members[i])
			}
		}
		if e.bare = true; len(owners) != 1 {
			owners = []*Member{nil}
		}
		s.route(e, m, owners[0], uri, path...)
	})
}

// route sends a request to a member, with its own name for the thing at path.
func (s *session) route(e *errand, m wire.Message, member *Member, own string, path ...string) {
	if member == nil || own == "" {
		name, err := m.Params.Get(path...)
		fault := wire.Errorf(wire.CodeInvalidParams, "no server here has %.200q; use a %s from the list", name.Text(), path[len(path)-1])
		if err != nil {
			fault.Message = err.Error()
		} else if m.Method == wire.ReadResource && !s.options.Stateless {
			fault.Code = wire.CodeNoResource
		}
		s.refuse(e, m, fault)
		return
	}
	m, e.member = m.WithParams(m.Params.With(wire.Quote(own), path...)), member
	if s.options.Stateless {
		if inner, failure := s.open(member.Open, e); failure != nil {
			s.refuse(e, m, failure)
		} else {
			e.handOn(inner, m)
		}
		return
	}
	if m.Method != wire.CallTool {
		s.watch(e, own)
	} else if m.Params.Peek("task") != nil { // none is offered, and its result could not be fetched
		m = m.WithParams(m.Params.Without("task"))
	}
	l := s.link(member)
	enter := func(m wire.Message) {
		if <-l.ready; l.failure != nil {
			s.turnBack(e, m, l.failure)
		} else {
			e.handOn(l.inner, m)
		}
	}
	if l.isReady() {
		enter(m)
	} else {
		s.aside(e, m, enter)
	}
}

// turnBack has the member's gate decide and log a request that cannot reach the server.
func (s *session) turnBack(e *errand, m wire.Message, why *wire.Error) {
	options := s.options
	options.Unasked, options.Failure = nowhere{}, why
	inner, failure := s.openWith(e.member.Open, options)
	if failure != nil {
		s.refuse(e, m, why)
		return
	}
	s.mu.Lock()
	over := e.over
	e.own = inner
	if s.mu.Unlock(); over {
		s.release(inner)
	}
	e.handOn(inner, m)
}

// page returns the lists of the members from cursor on, as far as they fit.
func (s *session) page(l *list, cursor string) wire.Value {
	const room = 4 << 20
	members := slices.DeleteFunc(slices.Clone(s.group.roster.Load().members), func(m *Member) bool { return m.Name < cursor })
	var items [][]byte
	size, end := 0, "]}"
	for i, found := range s.shelf.get(s.ctx, members, l, s.group.options.Wait) {
		if size += len(found.items); size > room && items != nil {
			end = `],"nextCursor":` + string(wire.Quote(members[i].Name)) + "}"
			break
		} else if len(found.items) > 0 {
			items = append(items, found.items)
		}
	}
	page := slices.Concat([]byte(`{"`+l.key+`":[`), bytes.Join(items, []byte(",")), []byte(end))
	if s.options.Stateless {
		return cacheable(page, 0)
	}
	return page
}
