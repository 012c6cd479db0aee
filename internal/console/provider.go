package console

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/oidc"
)

const attemptCookie = "sluice_attempt"

// provider returns the identity provider, if browsers can sign in there.
func (v *visit) provider() *oidc.Provider {
	if p, _ := admin.Provider(v.ctx, v.console.options.Store); p != nil && p.Console.ClientID != "" { // tokens and links work without it
		return p
	}
	return nil
}

func (v *visit) attempt(secret string) oidc.Attempt {
	return oidc.Attempt{Secret: secret, Redirect: v.console.options.URL + "/signin/callback"}
}

var errNoProvider = refusal{http.StatusNotFound, "This gateway has no identity provider for browsers."}

func leaveForProvider(v *visit) error {
	p, secret := v.provider(), rand.Text()
	if p == nil {
		return errNoProvider
	}
	v.setCookie(attemptCookie, secret+"."+url.QueryEscape(v.field("next")), admin.LinkLife)
	return v.done(p.Address(v.attempt(secret)), "")
}

func returnFromProvider(v *visit) error {
	p := v.provider()
	secret, escaped, _ := strings.Cut(v.cookie(attemptCookie), ".")
	if v.setCookie(attemptCookie, "", -admin.LinkLife); p == nil {
		return errNoProvider
	} else if secret == "" {
		return refusal{http.StatusUnauthorized, "This sign-in has expired, or was begun in another browser, or under another name than " + v.console.options.URL + ". Start it again there."}
	}
	person, err := p.Finish(v.ctx, v.attempt(secret), v.r.URL.Query())
	if err != nil {
		return refusal{http.StatusUnauthorized, err.Error()}
	}
	next, _ := url.QueryUnescape(escaped) // then there is none
	cookie, life := sessionCookie, admin.SessionLife
	if server, connects := strings.CutPrefix(next, "/connect/"); connects {
		cookie, life = callerCookie, admin.LinkLife
		secret, err = admin.Recognise(v.ctx, v.console.options.Store, server, "", person)
	} else {
		secret, err = admin.SignInPerson(v.console.options.Store, person)
	}
	if err != nil {
		return refusal{http.StatusForbidden, forStrangers(err).Error()}
	}
	v.setCookie(cookie, secret, life)
	return v.done(ownPath(next), "")
}

func setProvider(v *visit) error {
	if v.field("do") == "remove" {
		if err := v.RemoveProvider(); err != nil {
			return err
		}
		return v.done("/settings", "The identity provider is removed.")
	}
	info, err := v.SetProvider(v.ctx, admin.ProviderChange{Text: v.r.PostForm.Get("text"), Secret: v.field("client_secret")})
	if err != nil {
		return v.again("oidc", err, showSettings)
	}
	return v.done("/settings", "People can now sign in at %s.", info.Issuer)
}
