package transport

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/wire"
)

// DefaultConnectTimeout limits connecting to a server, and then its TLS handshake.
const DefaultConnectTimeout = 10 * time.Second

// A Remote is a server at a URL, on streamable HTTP or on HTTP+SSE. It finds out
// which. Its connections share a pool.
type Remote struct {
	url     *url.URL
	header  http.Header
	secrets atomic.Pointer[secret.Known]
	limits  wire.Limits
	logger  *slog.Logger
	pool    pool
	spare   chan func() // takes work while a goroutine is waiting for some

	credentials Credentials // optional
	slot        TokenSlot
	fixed       secret.Known // the secrets of the target itself
	token       atomic.Value // the last that the credentials gave

	mirrors mirrors
	listing sync.Mutex // held while the tools are listed for their mirrors
	listed  time.Time
}

type pool interface {
	http.RoundTripper
	CloseIdleConnections()
}

const (
	maxIdleConnections = 256
	maxHeaderBytes     = 1 << 20
	// Below the 5 s after which Node and uvicorn close an idle connection. A call
	// that met that close could not be told from one that ran, and would fail.
	idleConnection = 4 * time.Second
)

// NewRemote prepares a target that has passed [Target.Check]. It connects to nothing yet.
func NewRemote(target Target, limits wire.Limits, connectTimeout time.Duration, logger *slog.Logger) (*Remote, error) {
	u, err := url.Parse(target.URL)
	if err != nil {
		return nil, errors.New("the upstream is not a URL")
	}
	r := &Remote{url: u, header: http.Header{}, fixed: target.Secrets(), limits: limits, logger: logger}
	if u.User != nil {
		password, _ := u.User.Password()
		(&http.Request{Header: r.header}).SetBasicAuth(u.User.Username(), password)
		u.User, r.fixed = nil, r.fixed.With(strings.TrimPrefix(r.header.Get("Authorization"), "Basic "))
	}
	r.secrets.Store(&r.fixed)
	r.header.Set("User-Agent", "sluice")
	for _, line := range target.Headers {
		name, value, _ := strings.Cut(line, ":")
		r.header.Set(name, strings.TrimSpace(value))
	}
	standard := &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: connectTimeout, KeepAlive: 30 * time.Second}).DialContext,
		TLSClientConfig:        &tls.Config{MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		MaxIdleConnsPerHost:    maxIdleConnections,
		IdleConnTimeout:        idleConnection,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
	r.pool, r.spare = standard, make(chan func())
	if proxy, err := standard.Proxy(&http.Request{URL: u}); u.Scheme == "http" && proxy == nil && err == nil {
		r.pool = newPlainPool(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "80")), standard)
	}
	return r, nil
}

// Close drops the idle connections.
func (r *Remote) Close() { r.pool.CloseIdleConnections() }

// spawn runs work on another goroutine: if there is one, on one whose stack has grown to the task.
func (r *Remote) spawn(work func()) {
	select {
	case r.spare <- work:
		return
	default:
	}
	go func() {
		const patience = time.Second
		for idle := time.NewTimer(patience); ; {
			work()
			idle.Reset(patience)
			select {
			case work = <-r.spare:
			case <-idle.C:
				return
			}
		}
	}()
}

// origin is all of the URL that an error may show.
func (r *Remote) origin() string { return r.url.Scheme + "://" + r.url.Host }

func (r *Remote) sameOrigin(u *url.URL) bool {
	return u.Scheme == r.url.Scheme && strings.EqualFold(u.Host, r.url.Host) && u.User == nil
}

// roundTrip follows only redirects that keep the method and the origin, so that no credential leaves for another.
func (r *Remote) roundTrip(ctx context.Context, method string, to *url.URL, header http.Header, body []byte) (*http.Response, *Failure) {
	const maxRedirects = 5
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	for range maxRedirects {
		request := &http.Request{Method: method, URL: to, Header: header, Host: header.Get("Host")}
		if body != nil {
			// net/http uses GetBody only when nothing of a POST was written, or HTTP/2 refused it unread.
			request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
			request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		}
		response, err := r.pool.RoundTrip(request.WithContext(ctx))
		switch {
		case err != nil && !connected.Load():
			return nil, gone(true, "cannot connect to the server at %s: %s", r.origin(), r.secrets.Load().Mask(err.Error()))
		case err != nil:
			return nil, r.broke(err)
		case response.StatusCode != http.StatusTemporaryRedirect && response.StatusCode != http.StatusPermanentRedirect:
			return response, nil
		}
		_ = response.Body.Close()
		if to, err = to.Parse(response.Header.Get("Location")); err != nil || !r.sameOrigin(to) {
			return nil, gone(false, "the server at %s redirects to another origin, where its credentials must not go; register the final URL", r.origin())
		}
	}
	return nil, gone(false, "the server at %s redirects in a loop", r.origin())
}

func (r *Remote) broke(err error) *Failure {
	return gone(false, "the connection to the server at %s broke before it answered, so the request may have run: %s", r.origin(), r.secrets.Load().Mask(err.Error()))
}

// notMCP explains a response that holds no message. It quotes nothing of it.
func (r *Remote) notMCP(response *http.Response) *Failure {
	status := fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode))
	var failure *Failure
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		failure = gone(false, "the server at %s refused the gateway's credentials (%s); its operator must renew them", r.origin(), status)
	case code >= 500 || code == http.StatusTooManyRequests:
		failure = gone(false, "the server at %s failed (%s), and the request may have run", r.origin(), status)
	default:
		kind := map[string]string{"text/html": " with an HTML page"}[mediaType(response.Header)]
		failure = gone(false, "the server at %s is not speaking MCP, or not this revision: it answered %s%s; check its URL", r.origin(), status, kind)
	}
	if mayBeOlder(response.StatusCode) {
		failure.Status = http.StatusBadRequest // tells a stateless client to try initialize
	}
	return failure
}

// mayBeOlder reports the statuses with which a server refuses a newer transport.
func mayBeOlder(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
}
