package transport

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/wire"
)

// transmit is streamable HTTP, towards the server.
func (c *remoteConn) transmit(x *exchange, session remoteSession, endpoint *url.URL) *Failure {
	if x.stateless() || x.Method == wire.Initialize {
		session = remoteSession{revision: x.Revision}
	}
	if endpoint != nil {
		return c.postToEndpoint(x, endpoint)
	}
	if taken, failure := c.shakeHandsShared(x); taken {
		close(x.posted)
		return failure
	}
	response, failure := c.post(x, session)
	close(x.posted)
	// The server has forgotten the session, and so has not looked at the message.
	if failure == nil && response.StatusCode == http.StatusNotFound && session.id != "" && x.Kind == wire.Request && c.forgotten(x.ctx, session) {
		_ = response.Body.Close()
		if session, failure = c.renew(x.ctx, session); failure != nil {
			failure.Unsent = true
			return failure
		}
		response, failure = c.post(x, session)
	}
	if failure != nil {
		return failure
	}
	defer response.Body.Close()
	return c.receive(x, session, response)
}

func (c *remoteConn) post(x *exchange, session remoteSession) (*http.Response, *Failure) {
	header := session.header()
	header["Content-Type"], header["Accept"] = []string{typeJSON}, []string{typeJSON + ", " + typeEvents}
	if x.stateless() {
		header[headerMethod] = []string{x.Method}
		if name, has := mirroredName(&x.Message); has {
			header[headerName] = []string{encodeHeader(name)}
		}
		c.addParams(x, header)
	}
	return c.send(x.ctx, c.url, header, x)
}

// addParams passes on the client's Mcp-Param headers, or makes them for a client that has none.
func (c *remoteConn) addParams(x *exchange, header http.Header) {
	for name, values := range x.Header {
		if strings.HasPrefix(name, headerParam) {
			header[name] = values
		}
	}
	if x.Header != nil || x.Method != wire.CallTool {
		return
	}
	list, known := c.mirrors.of(&x.Message)
	if !known {
		c.listTools(x)
		list, _ = c.mirrors.of(&x.Message)
	}
	for _, m := range list {
		if text, kind := m.value(&x.Message); kind != wire.Absent {
			header[m.header] = []string{encodeHeader(text)}
		}
	}
}

// listTools learns the mirrors for a call that came before any listing. If it
// fails, the call goes without, and the server says whether that will do.
func (c *remoteConn) listTools(call *exchange) {
	const maxPages, pause = 100, 5 * time.Second
	c.listing.Lock()
	defer c.listing.Unlock()
	if _, known := c.mirrors.of(&call.Message); known || time.Since(c.listed) < pause {
		return
	}
	defer func() { c.listed = time.Now() }()
	params := wire.Value(nil).With(call.Params.Peek("_meta").Without("progressToken"), "_meta")
	for range maxPages {
		page, _ := c.ask(call.ctx, wire.Value(`{"jsonrpc":"2.0","id":"sluice","method":"tools/list"}`).With(params, "params"))
		cursor := page.Peek("nextCursor")
		if !cursor.Given() {
			return
		}
		params = params.With(cursor, "cursor")
	}
}

// ask sends a message of the gateway's own, and returns its result.
func (c *remoteConn) ask(ctx context.Context, message wire.Value) (result wire.Value, failure *Failure) {
	x := &exchange{Outgoing: Compose(message), posted: make(chan struct{})}
	x.ctx, x.cancel = context.WithTimeout(ctx, 2*time.Minute)
	defer x.cancel()
	x.deliver = func(messages []wire.Message, _ Source) {
		for _, m := range messages {
			if m.Kind == wire.Response && m.Fault == nil {
				result = m.Result
			}
		}
	}
	session, endpoint := c.state()
	failure = c.transmit(x, session, endpoint)
	return result, failure
}

// forgotten makes sure that a 404 was about the session, and not the outcome of a call that ran.
func (c *remoteConn) forgotten(ctx context.Context, session remoteSession) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	response, failure := c.post(&exchange{Outgoing: Compose(wire.Value(`{"jsonrpc":"2.0","id":"sluice","method":"ping"}`)), ctx: ctx}, session)
	return failure == nil && response.Body.Close() == nil && response.StatusCode == http.StatusNotFound
}

// renew opens a session in place of one that the server has forgotten, as the client did.
func (c *remoteConn) renew(ctx context.Context, forgotten remoteSession) (remoteSession, *Failure) {
	c.renewing.Lock()
	defer c.renewing.Unlock()
	c.mu.Lock()
	session, hello := c.session, c.hello
	c.mu.Unlock()
	if session != forgotten {
		return session, nil
	}
	c.logger.Warn("the server has forgotten its session, so a new one is opened; what it held of the old one is lost")
	result, failure := c.ask(ctx, hello)
	if failure == nil && result == nil {
		failure = gone(true, "the server at %s has forgotten its session, and refuses a new one", c.origin())
	}
	if failure == nil {
		if _, failure = c.ask(ctx, wire.Notify(wire.Initialized, nil)); failure == nil {
			c.listenUnasked()
		}
	}
	session, _ = c.state()
	return session, failure
}

// receive reads the response to a POST.
func (c *remoteConn) receive(x *exchange, session remoteSession, response *http.Response) *Failure {
	success, kind := response.StatusCode/100 == 2, mediaType(response.Header)
	if x.Method == wire.Initialize {
		session.id = response.Header.Get(headerSession)
		defer func() {
			if !x.greeted { // the server has begun a session that nobody will use
				c.endSession(session)
			}
		}()
	}
	var refusal []wire.Message // by the transport, which may be an older one
	switch {
	case success && x.Kind != wire.Request:
		return nil
	case success && kind == typeEvents:
		return c.receiveEvents(x, session, response.Body)
	case kind == typeJSON && x.Kind == wire.Request && response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden:
		frame, err := readFrame(response.Body, response.ContentLength, c.limits)
		if err != nil {
			return c.broke(err)
		}
		if frame.fault != nil {
			return &Failure{Err: wire.Withheld(frame.fault)}
		}
		messages, from := c.parse(frame), Source{Request: x.ID}
		// An error of the transport has no id, or one of the server's making.
		if m := &messages[0]; !success && m.Fault == nil && m.Error != nil {
			anonymous := m.ID == ""
			m.Raw, m.ID, from.Status = m.Raw.With(wire.Value(x.ID), "id"), x.ID, response.StatusCode
			if anonymous && x.Method == wire.Initialize && !wire.ErrorOf(m.Error).Modern() {
				refusal = messages
				break
			}
		}
		if slices.ContainsFunc(messages, x.answeredBy) {
			c.handOver(x, session, messages, from)
			return nil
		}
	}
	if x.Method == wire.Initialize && mayBeOlder(response.StatusCode) {
		ctx, stop := context.WithCancel(x.ctx)
		defer stop()
		if refusal != nil { // which a silent stream must not hold up
			defer time.AfterFunc(2*time.Second, stop).Stop()
		}
		if endpoint := c.openEventStream(ctx); endpoint != nil {
			if err := c.roaming.Pin(); err != nil {
				return gone(true, "%v", err)
			}
			return c.postToEndpoint(x, endpoint)
		}
	}
	if refusal != nil {
		c.handOver(x, session, refusal, Source{Request: x.ID, Status: response.StatusCode})
		return nil
	}
	return c.notMCP(response)
}

// stateless includes a revision that nobody knows, so that the server says which it has.
func (x *exchange) stateless() bool {
	return x.Revision.Modern() || x.Revision != "" && !slices.Contains(wire.Revisions, x.Revision)
}

func (x *exchange) answeredBy(m wire.Message) bool {
	return m.Kind == wire.Response && (m.ID == x.ID || x.ID.RoundsTo(m.ID))
}

// handOver delivers messages of x's stream, and reports whether its answer was among them.
func (c *remoteConn) handOver(x *exchange, session remoteSession, messages []wire.Message, from Source) (answered bool) {
	if at := slices.IndexFunc(messages, x.answeredBy); at >= 0 {
		answered = true
		c.settle(x)
		if m := &messages[at]; m.Fault == nil {
			c.learnFrom(x, session, m)
		}
	}
	x.deliver(messages, from)
	return answered
}

func (c *remoteConn) learnFrom(x *exchange, session remoteSession, answer *wire.Message) {
	switch {
	case x.Method == wire.Initialize && answer.Result != nil:
		session.revision = wire.Revision(answer.Result.Peek("protocolVersion").Text())
		c.mu.Lock()
		if x.greeted = c.ctx.Err() == nil; x.greeted {
			c.hello, c.session = x.Raw, session
		}
		if c.mu.Unlock(); x.greeted {
			c.share(x, session, answer.Result)
		}
	case x.Header != nil || !x.Revision.Modern():
	case x.Method == wire.ListTools && answer.Result != nil:
		// The gateway is the HTTP client here, and so must drop what it cannot call.
		if valid, dropped := c.mirrors.learn(answer.Result); dropped {
			c.logger.Warn("a tool is left off the list, because its schema has x-mcp-header where it must not")
			answer.Result = answer.Result.With(valid, "tools")
			answer.Raw = answer.Raw.With(answer.Result, "result")
		}
	case answer.Error != nil && wire.ErrorOf(answer.Error).Code == wire.CodeHeaderMismatch:
		c.mirrors.forget()
	}
}

// receiveEvents reads a request's stream, and resumes it where the revision allows that.
func (c *remoteConn) receiveEvents(x *exchange, session remoteSession, body io.ReadCloser) *Failure {
	const maxFruitless, maxRetry = 5, 5 * time.Minute
	if x.Method != wire.Initialize { // whose failure must be able to take the session's id back
		x.deliver(nil, Source{Request: x.ID})
	}
	events := &eventReader{limits: c.limits, retry: time.Second}
	for fruitless := 0; ; fruitless++ {
		before, err := events.lastID, io.ErrUnexpectedEOF
		if body != nil {
			err = c.readEvents(events, body, func(messages []wire.Message) bool {
				return c.handOver(x, session, messages, Source{Request: x.ID})
			})
			if err == nil { // reading on to the end keeps the connection for the next request
				limit := time.AfterFunc(100*time.Millisecond, x.cancel)
				_, _ = io.Copy(io.Discard, body)
				limit.Stop()
			}
			if _ = body.Close(); err == nil {
				return nil
			}
		}
		if events.lastID != before {
			fruitless = 0
		}
		if x.Revision.Modern() || events.lastID == "" || fruitless == maxFruitless || events.retry > maxRetry || !sleep(x.ctx, events.retry) {
			return c.broke(err)
		}
		var refused bool
		if body, refused = c.getEvents(x.ctx, session, events.lastID); refused {
			return c.broke(err)
		}
	}
}
