package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/identity"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/wire"
)

const (
	reread = time.Second        // after which the store is asked again, for another process's changes
	lease  = 2 * requestTimeout // for one process to refresh a login and store it
)

// A Source is one stored login as [transport.Credentials]. However many
// requests and processes need a token, one of them refreshes it.
type Source struct {
	Keys   *identity.Keeper
	Key    store.LoginKey
	Server string // its URL; a login for another is not used
	Logger *slog.Logger

	// Connect, for a caller's own login, is where they make it. No request then goes without one.
	Connect string
	// Mend, otherwise, is the command that does. Only people see it.
	Mend string
	// ForPeople says that no agent reads the errors, which then name Mend.
	ForPeople bool
	// Optional says that the target has a credential of its own.
	Optional bool
	// SignIn, if set, has a person make the login now.
	SignIn func(context.Context, Challenge) error

	held atomic.Pointer[held]

	mu       sync.Mutex // guards the rest, and is held while the login is read or renewed
	forced   time.Time  // when a refusal last caused a refresh
	failed   time.Time  // when a refresh last failed for a passing cause
	failure  error
	warned   time.Time
	signIns  []time.Time
	declined error // why the last sign-in failed
}

type held struct {
	*Login // nil if there is none
	row    *store.SealedLogin
	read   time.Time
}

func (h *held) due() bool {
	return h.Login != nil && (h.Lapsed || !h.Renew.IsZero() && time.Now().After(h.Renew) && h.renewable())
}

// Token returns the access token, renewed if it is about to expire.
func (s *Source) Token(ctx context.Context) (string, error) {
	h := s.held.Load()
	if h == nil || time.Since(h.read) > reread || h.due() || h.Login == nil && s.Connect != "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		var err error
		if h, err = s.current(ctx, ""); err != nil && (s.SignIn == nil || !isRefusal(err)) {
			return "", s.explain(err)
		} else if err != nil { // the server's challenge will start a sign-in
			return "", nil
		}
	}
	if h.Login != nil {
		return h.Access, nil
	} else if s.Connect != "" {
		return "", s.explain(errNone)
	}
	return "", nil
}

var errNone = refusal{errors.New("there is none")}

func isRefusal(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}

func (s *Source) read(ctx context.Context) (*held, error) {
	l, row, err := load(ctx, s.Keys, s.Key)
	if err != nil {
		return nil, err
	} else if l != nil && l.Server != s.Server {
		l = nil
	}
	h := &held{l, row, time.Now()}
	s.held.Store(h)
	return h, nil
}

// current returns the login with a token that is neither due nor the spent one. It needs s.mu.
func (s *Source) current(ctx context.Context, spent string) (*held, error) {
	for {
		h, err := s.read(ctx)
		if err != nil || h.Login == nil || h.Access != spent && !h.due() {
			return h, err
		}
		if err = s.refresh(ctx, h); err != nil && h.Access != spent && !h.Lapsed && time.Now().Before(h.Expires) && !isRefusal(err) {
			return h, nil
		} else if err != nil {
			return nil, err
		} else if renewed := s.held.Load(); renewed != h {
			return renewed, nil
		}
		select { // another process is at it
		case <-time.After(25 * time.Millisecond):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// refresh holds a renewed login, unless another process has the lease. It outlasts
// its request, since a refresh token that was spent must not be lost.
func (s *Source) refresh(ctx context.Context, h *held) error {
	if h.Lapsed {
		return refusal{errors.New(h.row.Problem)}
	} else if time.Since(s.failed) < time.Second {
		return s.failure
	}
	if leased, err := s.Keys.Store.LeaseLogin(h.row, lease); !leased {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lease)
	defer cancel()
	l, row := *h.Login, *h.row
	failure := l.renew(ctx)
	if isRefusal(failure) {
		l.Lapsed, row.Problem = !l.Client.Credentials, failure.Error() // a client's own credentials can be tried again
	} else if failure == nil && l.Client.Credentials {
		row.Problem = ""
	}
	if failure != nil {
		s.failed, s.failure = time.Now(), failure
	}
	err := update(ctx, s.Keys, &row, &l)
	for ; err != nil && failure == nil && ctx.Err() == nil; err = update(ctx, s.Keys, &row, &l) {
		time.Sleep(200 * time.Millisecond)
	}
	if failure == nil && err == nil {
		s.held.Store(&held{&l, &row, time.Now()})
	}
	return cmp.Or(failure, err)
}

// Refused renews the login, or has a person make one.
func (s *Source) Refused(ctx context.Context, token string, response *http.Response) (renewed bool, err error) {
	c := challengeOf(response.Header)
	if response.StatusCode == http.StatusForbidden && c.Error != "insufficient_scope" {
		return false, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	h, err := s.read(ctx)
	switch {
	case err != nil:
	case h.Login == nil && s.Optional:
		return false, nil
	case h.Login == nil:
		err = errNone
	case h.Access != token && !h.Lapsed:
		return true, nil
	case response.StatusCode == http.StatusForbidden:
		err = s.noteProblem(ctx, h, fmt.Sprintf("the server wants the further scope %.200q", strings.Join(c.Scopes, " ")), c.Scopes)
	case h.Kind() == ByToken:
		err = s.noteProblem(ctx, h, "the server refuses its token", nil)
	case time.Since(s.forced) < time.Second:
		err = refusal{errors.New("the server refuses its token")}
	default:
		_, err = s.current(ctx, token)
		s.forced = time.Now()
	}
	if s.SignIn != nil && isRefusal(err) && response.Request.Method == http.MethodPost {
		if err = s.signIn(ctx, c); err != nil {
			return false, fmt.Errorf("the sign-in to the server failed: %w", err)
		}
		_, err = s.read(ctx)
	}
	return err == nil, s.explain(err)
}

// noteProblem tells the operator, and has the next sign-in ask for the scopes too.
func (s *Source) noteProblem(ctx context.Context, h *held, problem string, scopes []string) error {
	l, row := *h.Login, *h.row
	l.Scopes, row.Problem = union(l.Scopes, scopes), problem
	if row.Problem != h.row.Problem {
		if leased, _ := s.Keys.Store.LeaseLogin(&row, lease); leased { // the next refusal tries again
			_ = update(ctx, s.Keys, &row, &l)
		}
	}
	return refusal{errors.New(row.Problem)}
}

// signIn keeps a server from opening browser after browser.
func (s *Source) signIn(ctx context.Context, c Challenge) error {
	const most, span = 3, 5 * time.Minute
	s.signIns = slices.DeleteFunc(s.signIns, func(t time.Time) bool { return time.Since(t) > span })
	if len(s.signIns) == most || len(s.signIns) > 0 && s.declined != nil {
		return cmp.Or(s.declined, fmt.Errorf("the server still refuses after %d sign-ins", most))
	}
	s.signIns, s.declined = append(s.signIns, time.Now()), s.SignIn(ctx, c)
	return s.declined
}

// explain tells people how to mend a failure, and returns what the agent hears. It needs s.mu.
func (s *Source) explain(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, context.Canceled) {
		return err
	} else if _, failed := errors.AsType[*store.Error](err); failed && !s.ForPeople {
		return errors.New("the gateway cannot read its login to the server, because " + store.CauseOf(err))
	}
	what := "login to the server has lapsed (" + err.Error() + ")"
	if errors.Is(err, errNone) {
		what = "login is missing, and the server wants one"
	}
	if s.Connect != "" && isRefusal(err) {
		text := fmt.Sprintf("This caller's own %s. Ask your user to connect their account at %s", what, s.Connect)
		return &wire.Error{Code: wire.CodeServerGone, Message: text, Data: wire.Value(nil).With(wire.Quote(s.Connect), wire.DataConnect)}
	}
	forPeople, forAgent := "the "+what+"; log in with: "+s.Mend, "The gateway's "+what+". Ask your user to have its operator log in."
	if !isRefusal(err) {
		forPeople, forAgent = "the login to the server cannot be renewed: "+err.Error(), "The gateway cannot renew its login to the server just now. Try again later."
	}
	if s.ForPeople {
		return errors.New(forPeople)
	} else if time.Since(s.warned) > time.Minute {
		s.warned = time.Now()
		s.Logger.Warn(forPeople)
	}
	return wire.Lasting(forAgent)
}
