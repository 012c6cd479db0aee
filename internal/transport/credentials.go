package transport

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/sluice/sluice/internal/wire"
)

// Credentials are a login to a server. They are safe for concurrent use. An agent may read their errors.
type Credentials interface {
	// Token returns the one to send, or "".
	Token(context.Context) (string, error)
	// Refused hears of a 401 or a 403 for a token. With no error, it reports whether there is now a better one.
	Refused(ctx context.Context, token string, response *http.Response) (renewed bool, err error)
}

// As returns a Remote that shares r's connections, and logs in.
func (r *Remote) As(credentials Credentials, slot TokenSlot) *Remote {
	own := &Remote{url: r.url, header: r.header, fixed: r.fixed, limits: r.limits, logger: r.logger, pool: r.pool, spare: r.spare, credentials: credentials, slot: slot}
	own.secrets.Store(&own.fixed)
	return own
}

// authorize adds the target's headers and the login's token.
func (r *Remote) authorize(ctx context.Context, header http.Header) (token string, err error) {
	for name, values := range r.header {
		header[name] = values
	}
	if r.credentials == nil {
		return "", nil
	}
	if token, err = r.credentials.Token(ctx); token == "" || err != nil {
		return "", err
	}
	if last, _ := r.token.Load().(string); last != token {
		r.secrets.Store(new(r.fixed.With(token, last)))
		r.token.Store(token)
	}
	header.Set(r.slot.header(token))
	return token, nil
}

// LoginFailure is the failure of a request that was not made, for lack of a login.
func LoginFailure(err error) *Failure {
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return &Failure{Err: new(*e), Unsent: true}
	}
	return gone(true, "%v", err)
}

// do sends a request that has no body, and runs nothing.
func (r *Remote) do(ctx context.Context, method string, to *url.URL, header http.Header) (*http.Response, *Failure) {
	return r.exchange(ctx, method, to, header, nil, false)
}

// send posts a message.
func (r *Remote) send(ctx context.Context, to *url.URL, header http.Header, x *exchange) (*http.Response, *Failure) {
	return r.exchange(ctx, http.MethodPost, to, header, x.Raw, x.Method == wire.CallTool)
}

// atTheDoor is how soon a refusal of the token comes. By a later one, the token may have expired while the call ran.
const atTheDoor = 500 * time.Millisecond

// exchange tries again with a new token if the server turned the old one away at its door.
func (r *Remote) exchange(ctx context.Context, method string, to *url.URL, header http.Header, body []byte, runs bool) (*http.Response, *Failure) {
	const renewals = 2
	for try := 0; ; try++ {
		token, err := r.authorize(ctx, header)
		if err != nil {
			return nil, LoginFailure(err)
		}
		began := time.Now()
		response, failure := r.roundTrip(ctx, method, to, header, body)
		if failure != nil || r.credentials == nil || try == renewals || response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
			return response, failure
		}
		_ = response.Body.Close()
		unseen := !runs || token == "" || response.StatusCode == http.StatusForbidden || time.Since(began) < atTheDoor && r.turnsAway(ctx, to, header)
		switch renewed, err := r.credentials.Refused(ctx, token, response); {
		case !unseen:
			return nil, gone(false, "the server at %s answered 401 Unauthorized, perhaps after it had begun the call, which may have run and is not sent again", r.origin())
		case err == nil && !renewed:
			return nil, r.notMCP(response)
		case err != nil:
			return nil, LoginFailure(err)
		}
		header = header.Clone() // the transport may still be reading it
	}
}

// turnsAway makes sure that a 401 was about the token, and not the outcome of a call that ran.
func (r *Remote) turnsAway(ctx context.Context, to *url.URL, header http.Header) bool {
	response, failure := r.roundTrip(ctx, http.MethodPost, to, header, wire.Ask(wire.NewID(), wire.Ping, nil))
	return failure == nil && response.Body.Close() == nil && response.StatusCode == http.StatusUnauthorized
}
