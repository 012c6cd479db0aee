package bridge

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// A toLegacy takes one stateless request, and the gate's own, into a session with initialize.
type toLegacy struct {
	server *Server
	client transport.Receiver
	inner  transport.Upstream
	hello  wire.ID

	telling sync.Mutex // keeps notices behind their acknowledgement

	mu       sync.Mutex
	queue    []transport.Outgoing // until there is a greeting
	greeting wire.Value           // the result of initialize
	open     map[wire.ID]string   // the methods of the requests that the server has
	logLevel int                  // in logLevels; 0 for no messages
	listen   *subscription
}

var logLevels = []string{"", "debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

func (b *toLegacy) Send(messages ...transport.Outgoing) (int, error) {
	b.mu.Lock()
	greeted, first := b.greeting != nil, b.queue == nil
	if !greeted {
		b.queue = enqueue(b.queue, messages)
	}
	b.mu.Unlock()
	if greeted {
		for _, m := range messages {
			b.carry(m)
		}
	} else if first {
		params := wire.Value(`{"capabilities":{}}`).With(wire.Quote(string(wire.Revision20251125)), "protocolVersion").With(wire.Self(), "clientInfo")
		b.write(wire.Ask(b.hello, wire.Initialize, params))
	}
	return len(messages), nil
}

// write needs no error: a lane fails each request by itself.
func (b *toLegacy) write(message wire.Value) { _, _ = b.inner.Send(transport.Compose(message)) }

func (b *toLegacy) Stop() transport.Exit { return b.inner.Stop() }

// greeted ends the handshake, with a result or a failure.
func (b *toLegacy) greeted(result wire.Value, failure *wire.Error) {
	if failure == nil {
		b.write(wire.Notify(wire.Initialized, nil))
	}
	b.mu.Lock()
	queue := b.queue
	b.queue, b.greeting = nil, slices.Clone(result)
	b.mu.Unlock()
	if failure != nil {
		b.server.forget()
		failAll(b.client, queue, failure)
		return
	}
	for _, m := range queue {
		b.carry(m)
	}
}

func (b *toLegacy) carry(m transport.Outgoing) {
	refusal := wire.Unsupported(m.Revision)
	switch {
	case m.Kind != wire.Request:
		_, _ = b.inner.Send(m)
	case refusal != nil:
		failAll(b.client, []transport.Outgoing{m}, refusal)
	case m.Method == wire.Discover:
		result := wire.Value(nil).With(wire.SupportedRevisions(), "supportedVersions").With(carried(b.greeting.Peek("capabilities")), "capabilities")
		deliver(b.client, wire.Answer(m.ID, b.modernResult(m.Method, withText(result, b.greeting.Peek("instructions"), "instructions"))), transport.Source{Request: m.ID})
	case m.Method == wire.Listen:
		b.subscribe(m)
	case slices.Contains([]string{wire.Initialize, wire.Ping, wire.SetLogLevel, wire.Subscribe, wire.Unsubscribe}, m.Method) || strings.HasPrefix(m.Method, "tasks/"):
		failAll(b.client, []transport.Outgoing{m}, notCarried(m.Method))
	default:
		meta := m.Params.Peek("_meta")
		level := slices.Index(logLevels, meta.Peek(wire.MetaLogLevel).Text())
		b.mu.Lock()
		b.open[m.ID], b.logLevel = m.Method, max(level, b.logLevel)
		b.mu.Unlock()
		for _, key := range []string{wire.MetaRevision, wire.MetaCapabilities, wire.MetaClient, wire.MetaLogLevel} {
			meta = meta.Without(key)
		}
		if level > 0 && b.greeting.Peek("capabilities", "logging").Given() { // the session is shared, so each request sifts for itself
			b.write(wire.Ask(wire.NewID(), wire.SetLogLevel, wire.Value(`{"level":"debug"}`)))
		}
		_, _ = b.inner.Send(transport.Outgoing{Message: m.WithParams(m.Params.With(meta, "_meta").Without("task"))})
	}
}

// modernResult adds what the stateless revision requires of a result.
func (b *toLegacy) modernResult(method string, result wire.Value) wire.Value {
	result = result.With(wire.Quote("complete"), "resultType")
	if method == wire.Discover || method == wire.ReadResource || strings.HasSuffix(method, "/list") {
		result = result.With(wire.Value("0"), "ttlMs").With(wire.Quote("private"), "cacheScope")
	}
	if info := b.greeting.Peek("serverInfo"); info.Type() == wire.Object {
		result = result.With(info, "_meta", wire.MetaServer)
	}
	return result
}

// take returns the method of a request of the client's that is now answered, or "".
func (b *toLegacy) take(id wire.ID) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer delete(b.open, id)
	return b.open[id]
}

func (b *toLegacy) FromServer(messages []wire.Message, from transport.Source) {
	for _, m := range messages {
		switch {
		case m.Kind == wire.Response:
			b.answer(m, from)
		case m.Kind == wire.Request:
			b.write(notCarried(m.Method).Answer(m.ID, ""))
		case m.Method == wire.Progress, m.Method == wire.LogMessage && b.wants(m.Params.Peek("level").Text()):
			b.client.FromServer([]wire.Message{m}, from)
		case wire.IsChangeNotice(m.Method):
			b.notify(m)
		}
	}
}

func (b *toLegacy) wants(level string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.logLevel > 0 && slices.Index(logLevels, level) >= b.logLevel
}

// The codes that the stateless revision has retired.
const (
	codeNeedsElicitURL = -32042
)

func (b *toLegacy) answer(m wire.Message, from transport.Source) {
	method, code := b.take(m.ID), wire.ErrorOf(m.Error).Code
	switch {
	case m.ID == b.hello && m.Fault != nil:
		b.greeted(nil, wire.Withheld(m.Fault))
	case m.ID == b.hello && m.Error != nil:
		b.greeted(nil, wire.Errorf(wire.CodeServerGone, "the server refuses both server/discover and initialize: %s", wire.ErrorOf(m.Error).Message))
	case m.ID == b.hello:
		b.greeted(m.Result, nil)
	case method == "":
		b.subscribed(m.ID, m.Result != nil)
	case m.Fault == nil && m.Result != nil:
		m.Result = b.modernResult(method, m.Result)
		m.Raw = m.Raw.With(m.Result, "result")
		b.client.FromServer([]wire.Message{m}, from)
	case code == wire.CodeNoResource:
		deliver(b.client, m.Raw.With(wire.Value(strconv.Itoa(wire.CodeInvalidParams)), "error", "code"), from)
	case code == codeNeedsElicitURL:
		deliver(b.client, m.Raw.With(wire.Value(strconv.Itoa(wire.CodeInternal)), "error", "code"), from)
	default:
		b.client.FromServer([]wire.Message{m}, from)
	}
}

func (b *toLegacy) Unanswered(id wire.ID, failure transport.Failure) {
	switch failure.Status = 0; { // the client has no other era to try
	case id == b.hello:
		b.greeted(nil, failure.Err)
	case b.take(id) != "":
		b.client.Unanswered(id, failure)
	default:
		b.subscribed(id, false)
	}
}

// Ended may be called with the mux's lock held, and so sends nothing.
func (b *toLegacy) Ended() {
	b.mu.Lock()
	greeted := b.greeting != nil
	if b.mu.Unlock(); !greeted {
		b.server.forget()
	}
	b.client.Ended()
}
