package console

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/identity"
	"github.com/sluice/sluice/internal/store"
)

// A visit is one request.
type visit struct {
	*admin.Admin // nil until the visitor is known
	who          store.Operator
	session      string

	console *Console
	w       http.ResponseWriter
	r       *http.Request
	ctx     context.Context

	refused refusedForm
	notice  string // shown in place of a flash
	home    string // the address of the page that a POST shows
}

// A refusal is an error with a status of its own.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

var errStranger = refusal{http.StatusUnauthorized, "Sign in first."}

// admit reads the form, and lets in those who have the role. A POST must come from one of the console's own pages.
func (v *visit) admit(role store.Role) error {
	if v.console.origins.Check(v.r) != nil {
		return refusal{http.StatusForbidden, "This request came from another site, so nothing was done."}
	}
	limit := int64(api.MaxBody * 2) // a policy twice, escaped
	if role == "" {
		limit = 64 << 10
	} else if err := v.recognise(); err != nil {
		return err
	} else if !v.who.Role.Covers(role) {
		return refusal{http.StatusForbidden, fmt.Sprintf("This needs the role %s, and you are signed in as %s, with the role %s.", role, v.who.Name, v.who.Role)}
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, limit)
	if err := v.r.ParseForm(); err != nil {
		return refusal{http.StatusBadRequest, "The request is too large, or is not a form."}
	}
	if role != "" && v.r.Method == http.MethodPost && subtle.ConstantTimeCompare([]byte(v.r.PostForm.Get("csrf")), []byte(v.csrf())) != 1 {
		return refusal{http.StatusForbidden, "This form is from an earlier sign-in, so nothing was done. Go back, copy what you typed, and load the page again."}
	}
	return nil
}

func (v *visit) recognise() error {
	v.session = v.cookie(sessionCookie)
	who, err := v.console.options.Store.SignedIn(v.ctx, store.Session, identity.HashToken(v.session))
	if err != nil {
		return refusal{http.StatusServiceUnavailable, "The gateway cannot read its store."} // a stranger learns no path
	} else if who == nil {
		return errStranger
	}
	v.who, v.Admin = *who, admin.For(v.console.options.Store, *who, v.console.options.AllowCommands)
	return nil
}

// csrf is what a form of this session carries. It tells nothing of the session's secret.
func (v *visit) csrf() string {
	sum := sha256.Sum256([]byte("csrf " + v.session))
	return hex.EncodeToString(sum[:])
}

const (
	sessionCookie = "sluice_session"
	flashCookie   = "sluice_flash"
)

func (v *visit) cookieName(name string) string {
	if v.console.options.Secure {
		return "__Host-" + name
	}
	return name
}

func (v *visit) cookie(name string) string {
	c, err := v.r.Cookie(v.cookieName(name))
	if err != nil {
		return ""
	}
	return c.Value
}

// setCookie removes one whose life is negative. Lax lets a link from a notice arrive signed in.
func (v *visit) setCookie(name, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(name), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: v.console.options.Secure, SameSite: http.SameSiteLaxMode,
	})
}

// name is the thing that the path is about.
func (v *visit) name() string { return v.r.PathValue("name") }

// field is a value of the form or the query, without the space around it.
func (v *visit) field(name string) string { return strings.TrimSpace(v.r.Form.Get(name)) }

// done leads to a page, which says once what has happened.
func (v *visit) done(to, format string, args ...any) error {
	if text := fmt.Sprintf("%.500s", fmt.Sprintf(format, args...)); text != "" {
		v.setCookie(flashCookie, base64.RawURLEncoding.EncodeToString([]byte(text)), time.Minute)
	}
	http.Redirect(v.w, v.r, to, http.StatusSeeOther)
	return nil
}

func (v *visit) takeFlash() string {
	text, _ := base64.RawURLEncoding.DecodeString(v.cookie(flashCookie))
	if len(text) == 0 || v.refreshes() {
		return ""
	}
	v.setCookie(flashCookie, "", -time.Second)
	return string(text)
}

// refreshes reports whether an open page is asking for its live parts.
func (v *visit) refreshes() bool { return v.r.Header.Get("Sluice-Refresh") != "" }

func statusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	return api.ProblemOf(err).Status
}

type errorPage struct {
	Status int
	Typed  string // a policy that could not be taken
}

func (v *visit) fail(err error) {
	if errors.Is(err, errStranger) && v.r.Method == http.MethodGet && !v.refreshes() && v.r.URL.Path != "/events" {
		http.Redirect(v.w, v.r, link("/signin", "next", v.r.URL.RequestURI()), http.StatusSeeOther)
		return
	}
	v.refused = refusedForm{err: err}
	data := errorPage{Status: statusOf(err)}
	if strings.HasPrefix(v.r.URL.Path, "/policies/") && v.console.origins.Check(v.r) == nil {
		v.r.Body = http.MaxBytesReader(v.w, v.r.Body, 2<<20) // if it is still unread, it is a stranger's
		_ = v.r.ParseForm()                                  // then there is no text
		data.Typed = v.r.PostForm.Get("text")
	}
	if err := v.render("error", page{Title: http.StatusText(data.Status)}, data); err != nil {
		http.Error(v.w, err.Error(), http.StatusInternalServerError)
	}
}

// at returns the path of a named thing, or of one of its pages.
func at(kind, name string, more ...string) string {
	return "/" + strings.Join(append([]string{kind, api.Segment(name)}, more...), "/")
}

// link adds names and values to a path, but for empty values.
func link(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}
