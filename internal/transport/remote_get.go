package transport

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/sluice/sluice/internal/wire"
)

// getEvents opens an event stream. Without one, refused says that asking again is no use.
func (c *remoteConn) getEvents(ctx context.Context, session remoteSession, lastID string) (body io.ReadCloser, refused bool) {
	header := session.header()
	header.Set("Accept", typeEvents)
	if lastID != "" {
		header.Set(headerLastEvent, lastID)
	}
	response, failure := c.do(ctx, http.MethodGet, c.url, header)
	if failure != nil {
		return nil, false
	}
	if response.StatusCode == http.StatusOK && mediaType(response.Header) == typeEvents {
		return response.Body, false
	}
	_ = response.Body.Close()
	// A conflict passes: the server has yet to notice that the last stream broke.
	return nil, response.StatusCode < 500 && response.StatusCode != http.StatusConflict && response.StatusCode != http.StatusTooManyRequests
}

// readEvents passes on the messages of a stream until it fails, or take has had enough.
func (c *remoteConn) readEvents(events *eventReader, body io.Reader, take func([]wire.Message) (enough bool)) error {
	if body != nil {
		events.reset(body)
	}
	for {
		e, err := events.next()
		if err != nil {
			return err
		}
		if (e.name == "" || e.name == "message") && take(c.parse(e.frame)) {
			return nil
		}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(max(d, 10*time.Millisecond)):
		return true
	case <-ctx.Done():
		return false
	}
}

// listenUnasked keeps the session's own stream open. It waits a moment for that: a server drops what it has to
// say while there is none. A server allows only one, so of the nodes of a session, the one that the client listens at has it.
func (c *remoteConn) listenUnasked() {
	c.mu.Lock()
	session, needless := c.session, c.endpoint != nil || c.roaming != nil && c.heard != nil && *c.heard == c.session
	c.heard = &session
	if c.mu.Unlock(); needless {
		return
	}
	tried, stop := context.WithTimeout(c.ctx, 250*time.Millisecond)
	defer stop()
	go func() {
		events := &eventReader{limits: c.limits, retry: time.Second}
		for failures := 0; ; failures = min(failures+1, 5) {
			ctx, cancel := c.roaming.WhileHeard(c.ctx)
			opened, refused := c.readUnasked(ctx, events, session, stop)
			if opened {
				failures = 0
			}
			if !refused {
				sleep(ctx, max(events.retry, min(events.retry<<failures, 30*time.Second)))
			}
			if c.roaming != nil && ctx.Err() != nil {
				events.lastID = "" // another node may pass on what comes meanwhile
			}
			cancel()
			if current, _ := c.state(); refused || current != session || c.ctx.Err() != nil {
				return
			}
		}
	}()
	if c.roaming == nil {
		<-tried.Done()
	}
}

// readUnasked passes on the session's own stream until that ends, however it does. refused says that asking again is no use.
func (c *remoteConn) readUnasked(ctx context.Context, events *eventReader, session remoteSession, tried func()) (opened, refused bool) {
	body, refused := c.getEvents(ctx, session, events.lastID)
	if tried(); body != nil {
		defer body.Close()
		_ = c.readEvents(events, body, func(messages []wire.Message) bool {
			c.receiver.FromServer(messages, Source{Unasked: true})
			return false
		})
	}
	if refused && events.lastID != "" {
		refused, events.lastID = false, "" // it may only be unable to resume
	}
	return body != nil, refused
}

// openEventStream tries the server as one on HTTP+SSE, and returns where it takes messages.
func (c *remoteConn) openEventStream(handshake context.Context) *url.URL {
	ctx, cancel := context.WithCancel(c.ctx)
	detach := context.AfterFunc(handshake, cancel)
	body, _ := c.getEvents(ctx, remoteSession{}, "")
	if body == nil {
		cancel()
		return nil
	}
	events := &eventReader{limits: c.limits}
	events.reset(body)
	first, _ := events.next() // a failure leaves it without a name
	endpoint, err := c.url.Parse(string(first.frame.Data))
	if !detach() || first.name != "endpoint" || err != nil || !c.sameOrigin(endpoint) {
		cancel()
		_ = body.Close()
		return nil
	}
	c.mu.Lock()
	c.endpoint = endpoint
	c.mu.Unlock()
	go func() {
		defer cancel()
		defer body.Close()
		_ = c.readEvents(events, nil, func(messages []wire.Message) bool { // the session ends with the stream, however it does
			c.receiver.FromServer(messages, Source{})
			return false
		})
		c.mu.Lock()
		c.lost = c.ctx.Err() == nil
		c.mu.Unlock()
		c.receiver.Ended()
	}()
	return endpoint
}

// postToEndpoint sends a message on HTTP+SSE. Its answer comes on the event stream.
func (c *remoteConn) postToEndpoint(x *exchange, endpoint *url.URL) *Failure {
	response, failure := c.send(x.ctx, endpoint, http.Header{"Content-Type": {typeJSON}}, x)
	if failure != nil {
		return failure
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return c.notMCP(response)
	}
	_, _ = io.CopyN(io.Discard, response.Body, maxField) // keeps the connection
	return nil
}
