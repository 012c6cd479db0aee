package bridge

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// ForSession is dial for a client that sends initialize. Only if the server
// refuses that, and then proves to be stateless, is anything translated.
func ForSession(dial transport.Dial) transport.Dial {
	return func(receiver transport.Receiver) (_ transport.Upstream, err error) {
		b := &toModern{client: receiver, dialed: make(chan struct{})}
		defer close(b.dialed)
		b.inner, err = dial(b)
		return b, err
	}
}

// The states of a toModern.
const (
	greeting int32 = iota
	passing
	translating
)

// A toModern is a session with initialize, in front of a server that may have none.
type toModern struct {
	client transport.Receiver
	inner  transport.Upstream
	dialed chan struct{}
	state  atomic.Int32

	mu       sync.Mutex
	hello    wire.Message // the client's initialize
	discover wire.ID
	refusal  func()     // tells the client how the server refused it
	offers   wire.Value // the server's capabilities
	meta     wire.Value // that each request gets
	listener
}

func (b *toModern) Send(messages ...transport.Outgoing) (int, error) {
	switch b.state.Load() {
	case greeting:
		if at := slices.IndexFunc(messages, func(m transport.Outgoing) bool { return m.Method == wire.Initialize }); at >= 0 {
			b.mu.Lock()
			b.hello = messages[at].Detach().Message
			b.mu.Unlock()
		}
	case translating:
		for i, m := range messages {
			if err := b.carry(m); err != nil {
				return i, err
			}
		}
		return len(messages), nil
	}
	return b.inner.Send(messages...)
}

// writeLater is for the reader of the server's output, which must not wait for the server to read.
func (b *toModern) writeLater(messages ...transport.Outgoing) {
	go func() { // Stop unblocks it
		<-b.dialed
		if _, err := b.inner.Send(messages...); err != nil {
			b.client.Ended()
		}
	}()
}

func (b *toModern) Stop() transport.Exit {
	b.stopListening()
	return b.inner.Stop()
}

func (b *toModern) Ended() { b.client.Ended() }

func (b *toModern) answer(id wire.ID, result wire.Value) {
	deliver(b.client, wire.Answer(id, result), transport.Source{Request: id})
}

func (b *toModern) carry(m transport.Outgoing) (err error) {
	switch {
	case m.Method == wire.Cancelled:
		_, err = b.inner.Send(m)
	case m.Method == wire.Initialized:
		b.listen()
	case m.Kind != wire.Request:
	case m.Method == wire.SetLogLevel:
		b.mu.Lock()
		b.meta = withText(b.meta, slices.Clone(m.Params.Peek("level")), wire.MetaLogLevel)
		b.mu.Unlock()
		fallthrough
	case m.Method == wire.Ping:
		b.answer(m.ID, wire.Value("{}"))
	case m.Method == wire.Subscribe || m.Method == wire.Unsubscribe:
		b.subscribe(m)
	case m.Method == wire.Initialize || m.Method == wire.Listen || strings.HasPrefix(m.Method, "tasks/"):
		failAll(b.client, []transport.Outgoing{m}, notCarried(m.Method))
	default:
		b.mu.Lock()
		meta := b.meta
		b.mu.Unlock()
		for key, value := range m.Params.Peek("_meta").Members() {
			if meta.Peek(key.Text()) == nil {
				meta = meta.With(value, key.Text())
			}
		}
		_, err = b.inner.Send(transport.Outgoing{Message: m.WithParams(m.Params.With(meta, "_meta")), Revision: wire.Revision20260728})
	}
	return err
}

func (b *toModern) FromServer(messages []wire.Message, from transport.Source) {
	if b.state.Load() == passing || len(messages) == 0 && from.Request != "" && !b.owns(from.Request) {
		b.client.FromServer(messages, from)
		return
	}
	for i := range messages {
		switch m, state := &messages[i], b.state.Load(); {
		case state == translating:
			b.translate(*m, from)
		case state == passing || m.Kind != wire.Response || !b.shakeHands(m, from):
			b.client.FromServer(messages[i:i+1], from)
		}
	}
}

// shakeHands reports whether it has taken a response.
func (b *toModern) shakeHands(m *wire.Message, from transport.Source) bool {
	if m.Fault == nil && m.Error != nil {
		refusal := slices.Clone(m.Raw)
		return b.refused(m.ID, func() { deliver(b.client, refusal, from) })
	}
	b.mu.Lock()
	hello, ours, refusal := b.hello, m.ID == b.discover && m.ID != "", b.refusal
	if ours && m.Fault == nil && speaksModern(m) {
		b.offers, b.meta, refusal = carried(m.Result.Peek("capabilities")), wire.OwnMeta(), nil
		if info := hello.Params.Peek("clientInfo"); info.Type() == wire.Object {
			b.meta = b.meta.With(info, wire.MetaClient)
		}
	}
	switch b.mu.Unlock(); {
	case !ours && (m.ID == hello.ID || hello.ID.RoundsTo(m.ID)):
		b.state.Store(passing)
	case ours && refusal != nil:
		refusal()
	case ours:
		b.state.Store(translating)
		info := m.Result.Peek("_meta", wire.MetaServer)
		if info.Type() != wire.Object {
			info = wire.Self()
		}
		revision := wire.Revision(hello.Params.Peek("protocolVersion").Text()).Settle()
		result := wire.Value(nil).With(wire.Quote(string(revision)), "protocolVersion").With(b.offers, "capabilities").With(info, "serverInfo")
		b.answer(hello.ID, withText(result, m.Result.Peek("instructions"), "instructions"))
	}
	return ours
}

// refused reports whether id was a step of the handshake. After initialize it tries a discovery.
func (b *toModern) refused(id wire.ID, tell func()) bool {
	b.mu.Lock()
	first, second, refusal := id == b.hello.ID, id == b.discover, b.refusal
	if first && id != "" {
		b.discover, b.refusal = wire.NewID(), tell
		b.writeLater(discovery(b.discover))
	}
	if b.mu.Unlock(); second && id != "" {
		refusal()
	}
	return id != "" && (first || second)
}

func (b *toModern) Unanswered(id wire.ID, failure transport.Failure) {
	tell := func() { b.client.Unanswered(id, failure) }
	switch state := b.state.Load(); {
	case state == greeting && (failure.Status != 0 || b.owns(id)) && b.refused(id, tell):
	case state == translating && b.owns(id):
		b.listenEnded(id, failure.Err)
	default:
		tell()
	}
}

// owns reports whether a request is the bridge's own.
func (b *toModern) owns(id wire.ID) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return id != "" && (id == b.discover || b.discover != "" && strings.HasPrefix(string(id), b.listenPrefix()))
}

func (b *toModern) translate(m wire.Message, from transport.Source) {
	switch subscription := wire.ParseID(m.Params.Peek("_meta", wire.MetaSubscription)); {
	case m.Kind == wire.Response && b.owns(m.ID):
		b.listenEnded(m.ID, wire.ErrorOf(m.Error))
	case m.Method == wire.Cancelled:
		b.listenEnded(wire.ParseID(m.Params.Peek("requestId")), wire.ErrorOf(nil))
	case subscription != "":
		b.heard(subscription, m)
	case m.Fault != nil || m.Result == nil:
		b.client.FromServer([]wire.Message{m}, transport.Source{Request: from.Request})
	case cmp.Or(m.Result.Peek("resultType").Text(), "complete") != "complete":
		failure := wire.Errorf(wire.CodeInternal, "the server wants another round, or a task, which the gateway cannot carry to a client of this revision; the request may have begun")
		b.client.Unanswered(m.ID, transport.Failure{Err: failure})
	default:
		m.Result = legacyResult(m.Result)
		m.Raw = m.Raw.With(m.Result, "result")
		b.client.FromServer([]wire.Message{m}, from)
	}
}

// legacyResult drops what the earlier revisions lack. Their structured results are objects only.
func legacyResult(result wire.Value) wire.Value {
	for _, name := range []string{"resultType", "ttlMs", "cacheScope"} {
		if result.Peek(name) != nil {
			result = result.Without(name)
		}
	}
	if structured := result.Peek("structuredContent"); structured != nil && structured.Type() != wire.Object {
		result = result.Without("structuredContent")
	}
	if list := result.Peek("tools"); list.Type() == wire.Array {
		tools := slices.Collect(list.Elements())
		for i, tool := range tools {
			if schema := tool.Peek("outputSchema"); schema != nil && schema.Peek("type").Text() != "object" {
				tools[i] = tool.Without("outputSchema")
			}
		}
		result = result.With(wire.Join(tools), "tools")
	}
	return result
}
