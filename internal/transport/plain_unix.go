//go:build unix

package transport

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync"
	"syscall"
	"time"
)

// A plainPool is HTTP/1.1 in clear text to one address, on the caller's own
// goroutine. http.Transport passes each request through two more, and keeps them
// for each open stream, which shows when the server is as near as such servers are.
type plainPool struct {
	address string
	dial    func(ctx context.Context, network, address string) (net.Conn, error)

	mu     sync.Mutex
	idle   []*plainConn // oldest first
	expiry *time.Timer
}

type plainConn struct {
	net.Conn
	limit io.LimitedReader // on a response's header
	in    *bufio.Reader
	since time.Time
}

func newPlainPool(address string, like *http.Transport) pool {
	return &plainPool{address: address, dial: like.DialContext}
}

var requestWriters = sync.Pool{New: func() any { return bufio.NewWriter(nil) }}

// RoundTrip never sends a request again.
func (p *plainPool) RoundTrip(r *http.Request) (*http.Response, error) {
	c, err := p.take(r.Context())
	if err != nil {
		return nil, err
	}
	httptrace.ContextClientTrace(r.Context()).GotConn(httptrace.GotConnInfo{Conn: c})
	body := &plainBody{pool: p, conn: c, detach: context.AfterFunc(r.Context(), func() { _ = c.Close() })}

	out := requestWriters.Get().(*bufio.Writer)
	out.Reset(c.Conn)
	writeErr := r.Write(out)
	if writeErr == nil {
		writeErr = out.Flush()
	}
	out.Reset(nil)
	requestWriters.Put(out)

	// A server may answer, and hang up, before it has read all.
	c.limit.N = maxHeaderBytes
	response, err := http.ReadResponse(c.in, r)
	for err == nil && response.StatusCode < http.StatusOK {
		response, err = http.ReadResponse(c.in, r)
	}
	if err != nil {
		body.release(false)
		return nil, err
	}
	c.limit.N = math.MaxInt64
	body.Reader, body.reusable = response.Body, writeErr == nil && !response.Close
	if response.Body == http.NoBody {
		body.release(true)
	} else {
		response.Body = body
	}
	return response, nil
}

func (p *plainPool) take(ctx context.Context) (*plainConn, error) {
	for ctx.Err() == nil {
		p.mu.Lock()
		last := len(p.idle) - 1
		if last < 0 {
			p.mu.Unlock()
			break
		}
		c := p.idle[last]
		p.idle = slices.Delete(p.idle, last, last+1)
		if p.mu.Unlock(); time.Since(c.since) < idleConnection && c.quiet() {
			return c, nil
		}
		_ = c.Close()
	}
	conn, err := p.dial(ctx, "tcp", p.address)
	if err != nil {
		return nil, err
	}
	c := &plainConn{Conn: conn, limit: io.LimitedReader{R: conn}}
	c.in = bufio.NewReader(&c.limit)
	return c, nil
}

// quiet reports that the server has neither hung up nor said anything unasked.
func (c *plainConn) quiet() (quiet bool) {
	raw, err := c.Conn.(syscall.Conn).SyscallConn()
	if err != nil || c.in.Buffered() > 0 {
		return false
	}
	err = raw.Read(func(fd uintptr) bool {
		var one [1]byte
		_, err := syscall.Read(int(fd), one[:])
		quiet = errors.Is(err, syscall.EAGAIN)
		return true
	})
	return quiet && err == nil
}

func (p *plainPool) put(c *plainConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == maxIdleConnections {
		_ = c.Close()
		return
	}
	c.since, p.idle = time.Now(), append(p.idle, c)
	if p.expiry == nil {
		p.expiry = time.AfterFunc(idleConnection, func() { p.closeIdle(idleConnection) })
	}
}

func (p *plainPool) CloseIdleConnections() { p.closeIdle(0) }

func (p *plainPool) closeIdle(age time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 && time.Since(p.idle[0].since) >= age {
		_ = p.idle[0].Close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	if len(p.idle) > 0 {
		p.expiry.Reset(idleConnection)
	} else {
		p.expiry = nil
	}
}

// A plainBody gives its connection back once it is read to its end. One goroutine may use it.
type plainBody struct {
	io.Reader
	pool     *plainPool
	conn     *plainConn // nil once released
	detach   func() bool
	reusable bool
}

func (b *plainBody) Read(p []byte) (int, error) {
	if b.conn == nil {
		return 0, io.EOF
	}
	n, err := b.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		b.release(true)
	}
	return n, err
}

func (b *plainBody) Close() error {
	b.release(false)
	return nil
}

func (b *plainBody) release(whole bool) {
	if b.conn == nil {
		return
	}
	if b.detach() && whole && b.reusable {
		b.pool.put(b.conn)
	} else {
		_ = b.conn.Close()
	}
	b.conn = nil
}
