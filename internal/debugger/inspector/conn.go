package inspector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"

	"github.com/coder/websocket"
)

const (
	maxMessage = 64 << 20
	maxBacklog = 100_000
)

var errGone = errors.New("the connection to Node's inspector has closed; start a new session")

// A conn is one connection to an inspector.
type conn struct {
	socket *websocket.Conn
	news   chan struct{} // there are scripts or events to take
	gone   chan struct{}

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan *message
	scripts []*script
	events  []*message
}

// client goes to the address that it is given and nowhere else: no proxy, no redirect.
func client() *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DisableKeepAlives: true,
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				c, err := new(net.Dialer).DialContext(ctx, network, address)
				if err != nil {
					return nil, err
				}
				return acknowledging(c), nil
			},
		},
	}
}

// hostHeader is the one name that Node answers to.
const hostHeader = "localhost"

func dial(ctx context.Context, url string) (*conn, error) {
	socket, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPClient: client(), Host: hostHeader}) //nolint:bodyclose // Dial does
	if err != nil {
		return nil, fmt.Errorf("cannot connect to Node's inspector: %w; check that the program still runs", err)
	}
	socket.SetReadLimit(-1)
	c := &conn{socket: socket, news: make(chan struct{}, 1), gone: make(chan struct{}), waiting: map[int]chan *message{}}
	go func() {
		defer close(c.gone)
		defer c.close()
		for {
			if m, err := c.read(); err != nil || !c.deliver(m) {
				return
			}
		}
	}()
	return c, nil
}

func (c *conn) close() { _ = c.socket.CloseNow() } // it may be closed already

func (c *conn) read() (*message, error) {
	_, r, err := c.socket.Reader(context.Background())
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(r, maxMessage))
	if err != nil {
		return nil, err
	}
	var m message
	if len(data) < maxMessage {
		return &m, json.Unmarshal(data, &m)
	}
	// One huge value fails its request, not the session.
	_, _ = fmt.Sscanf(string(data[:32]), `{"id":%d`, &m.ID) // an event has none
	m.Error = &refusal{"the answer is over 64 MB; evaluate a part of the value, such as text.slice(0, 1000)"}
	_, err = io.Copy(io.Discard, r)
	return &m, err
}

// deliver never blocks, since whoever handles an event waits for replies. It reports whether to read on.
func (c *conn) deliver(m *message) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch m.Method {
	case "Debugger.scriptParsed":
		var s script
		if json.Unmarshal(m.Params, &s) != nil || s.URL == "" {
			return true
		}
		c.scripts = append(c.scripts, &s)
	case "Debugger.paused", "Debugger.resumed", "NodeWorker.attachedToWorker", "NodeRuntime.waitingForDisconnect":
		c.events = append(c.events, m)
	default:
		if reply, found := c.waiting[m.ID]; found {
			delete(c.waiting, m.ID)
			reply <- m
		}
		return true
	}
	select {
	case c.news <- struct{}{}:
	default:
	}
	return len(c.events)+len(c.scripts) < maxBacklog
}

func (c *conn) takeScripts() (scripts []*script) {
	c.mu.Lock()
	defer c.mu.Unlock()
	scripts, c.scripts = c.scripts, nil
	return scripts
}

func (c *conn) takeEvents() (events []*message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	events, c.events = c.events, nil
	return events
}

func (c *conn) call(ctx context.Context, method string, p params) (result, error) {
	reply := make(chan *message, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.waiting[id] = reply
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, id)
	}()
	data, err := json.Marshal(request{id, method, p})
	if err != nil {
		return result{}, err
	}
	// A write that is cancelled closes the socket. Node reads on a thread of its own, so none waits long.
	writing, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if c.socket.Write(writing, websocket.MessageText, data) != nil {
		return result{}, errGone
	}
	select {
	case m := <-reply:
		if m.Error != nil {
			return result{}, m.Error
		}
		return m.Result, nil
	case <-c.gone:
		return result{}, errGone
	case <-ctx.Done():
		return result{}, unanswered(ctx)
	}
}

func unanswered(ctx context.Context) error {
	return fmt.Errorf("the program does not answer, as when it waits in a synchronous call; try again, or end the session: %w", ctx.Err())
}
