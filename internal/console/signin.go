package console

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/identity"
	"github.com/sluice/sluice/internal/store"
)

type signInPage struct {
	Code, Next string
	Provider   bool
	Linked     *store.Operator // whom the code is for, if it works
}

// showSignIn spends no link: chat apps and mail scanners fetch those that they see.
func showSignIn(v *visit) (err error) {
	data := signInPage{Code: v.field("code"), Next: v.field("next"), Provider: v.provider() != nil}
	if data.Code != "" {
		if data.Linked, err = v.console.options.Store.SignedIn(v.ctx, store.Link, identity.HashToken(data.Code)); err != nil {
			return refusal{http.StatusServiceUnavailable, "The gateway cannot read its store."}
		} else if data.Linked == nil {
			v.refused = refusedForm{err: refusal{http.StatusUnauthorized, "This link has been used, or has expired. `sluice user link` prints another."}}
		}
	}
	return v.render("signin", page{Title: "Sign in"}, data)
}

func signIn(v *visit) error {
	secret := strings.TrimSpace(v.r.PostForm.Get("token") + v.r.PostForm.Get("code"))
	session, err := admin.SignIn(v.ctx, v.console.options.Store, secret)
	if errors.Is(err, admin.ErrNotSignedIn) {
		v.r.Form.Del("token") // it may be a secret of another kind
		return v.again("signin", &admin.FieldError{Field: "token", Err: refusal{http.StatusUnauthorized, err.Error() + "; a grant's token opens nothing here"}}, showSignIn)
	} else if err != nil {
		return refusal{http.StatusServiceUnavailable, "The gateway cannot write to its store."}
	}
	v.setCookie(sessionCookie, session, admin.SessionLife)
	return v.done(ownPath(v.field("next")), "")
}

// ownPath returns next if no browser could take it for another site, and else the first page.
func ownPath(next string) string {
	u, err := url.Parse(next)
	if err != nil || !strings.HasPrefix(next, "/") || u.Host != "" || strings.HasPrefix(u.Path, "//") || strings.Contains(u.Path, `\`) {
		return "/"
	}
	return u.RequestURI()
}

func signOut(v *visit) error {
	if err := v.SignOut(v.session); err != nil {
		return err
	}
	v.setCookie(sessionCookie, "", -time.Second)
	return v.done("/signin", "You are signed out.")
}
