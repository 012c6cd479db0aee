package console

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/oauth"
	"github.com/sluice/sluice/internal/store"
)

// A sealed flow waits in its browser's cookies, each of which holds about 4 kB.
const (
	flowCookie  = "sluice_flow"
	flowCookies = 4
	cookieBytes = 3500
)

func (v *visit) keepFlow(flow string) {
	for i := range flowCookies {
		part, life := flow[:min(len(flow), cookieBytes)], admin.LinkLife
		if flow = flow[len(part):]; part == "" {
			life = -admin.LinkLife
		}
		v.setCookie(fmt.Sprint(flowCookie, i), part, life)
	}
}

func (v *visit) takeFlow() (flow string) {
	for i := range flowCookies {
		flow += v.cookie(fmt.Sprint(flowCookie, i))
	}
	v.keepFlow("")
	return flow
}

// A leavingPage names the site that a link leads to. A form may not lead there itself.
type leavingPage struct{ Server, Host, URL string }

// logIn does what a login's form asks, and then leads back.
func (v *visit) logIn(a *admin.Admin, t admin.LoginTarget, request admin.LoginRequest, back string) error {
	if v.field("do") == "logout" {
		if _, err := a.LogOut(t); err != nil {
			return err
		}
		return v.done(back, "The login is forgotten.")
	}
	if request.Redirect = v.console.options.URL + "/oauth/callback"; v.field("do") == "token" {
		if request = (admin.LoginRequest{Token: v.field("token")}); request.Token == "" {
			return wrong("token", "give the token")
		}
	}
	begun, err := a.BeginLogin(v.ctx, t, request)
	if err != nil {
		return err
	} else if begun.Login != nil {
		return v.done(back, "Logged in to %s.", t.Server)
	}
	u, err := url.Parse(begun.URL)
	if err != nil {
		return err
	}
	v.keepFlow(begun.Flow)
	return v.render("leaving", page{Title: "Sign in to " + t.Server, Section: "servers"}, leavingPage{t.Server, u.Host, begun.URL})
}

func logInToServer(v *visit) error {
	client := oauth.Client{ID: v.field("client_id"), Secret: v.field("client_secret"), Credentials: v.field("client_credentials") != ""}
	if scopes := strings.Fields(v.field("scopes")); len(scopes) > 0 {
		client.Scopes = scopes
	}
	v.home = at("servers", v.name(), "login")
	if err := v.logIn(v.Admin, admin.LoginTarget{Server: v.name(), Grant: v.field("grant")}, admin.LoginRequest{Client: client}, v.home); err != nil {
		return v.again("login", err, showLogins)
	}
	return nil
}

type loginsPage struct {
	*admin.ServerInfo
	Own     *store.Login
	Gateway string
}

func showLogins(v *visit) error {
	info, err := v.serverInfo()
	if err != nil {
		return err
	}
	return v.render("logins", page{Title: "Login to " + v.name(), Section: "servers"}, loginsPage{info, info.LoginOf(""), v.console.options.URL})
}

// finishLogin needs no session: the flow in the browser's cookies says who began it.
func finishLogin(v *visit) error {
	login, err := admin.FinishLogin(v.ctx, v.console.options.Store, v.takeFlow(), v.r.URL.Query())
	if err != nil {
		return forStrangers(err)
	} else if login.Grant != "" {
		return v.done(at("connect", login.Server), "Logged in to %s.", login.Server)
	}
	return v.done(at("servers", login.Server, "login"), "Logged in to %s.", login.Server)
}

// forStrangers keeps the store's path from those who are not operators.
func forStrangers(err error) error {
	if _, failed := errors.AsType[*store.Error](err); failed {
		return refusal{http.StatusServiceUnavailable, "The gateway cannot use its store."}
	}
	return err
}
