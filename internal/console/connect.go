package console

import (
	"errors"
	"net/http"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/store"
)

// At /connect/SERVER a caller gives the gateway their own login to a server. The link is no secret:
// they first show who they are, so that nobody can have another's account put on their grant.

const callerCookie = "sluice_caller"

type connectPage struct {
	Server, Grant string
	Provider      bool // they can show who they are there
	OAuth         bool
	Login         *store.Login
}

func (v *visit) caller() (grant string, err error) {
	return admin.Connecting(v.ctx, v.console.options.Store, v.name(), v.cookie(callerCookie))
}

func showConnect(v *visit) (err error) {
	data := connectPage{Server: v.name(), Provider: v.provider() != nil}
	if data.Grant, err = v.caller(); err == nil {
		var infos []admin.ServerInfo
		if infos, err = (&admin.Admin{Store: v.console.options.Store}).Servers(v.ctx, v.name()); err == nil {
			data.OAuth, data.Login = infos[0].URL != "", infos[0].LoginOf(data.Grant)
		}
	}
	if err != nil && !errors.Is(err, admin.ErrNoCaller) {
		return refusal{http.StatusServiceUnavailable, "The gateway cannot read this server's settings."}
	}
	return v.render("connect", page{Title: "Connect to " + v.name()}, data)
}

func connect(v *visit) error {
	s := v.console.options.Store
	if v.home = at("connect", v.name()); v.field("do") == "recognise" {
		secret, err := admin.Recognise(v.ctx, s, v.name(), v.field("grant_token"), nil)
		if err != nil {
			return v.again("connect", &admin.FieldError{Field: "grant_token", Err: refusal{http.StatusUnauthorized, forStrangers(err).Error()}}, showConnect)
		}
		v.setCookie(callerCookie, secret, admin.LinkLife)
		return v.done(v.home, "")
	}
	grant, err := v.caller()
	if errors.Is(err, admin.ErrNoCaller) {
		err = refusal{http.StatusUnauthorized, "Show who you are first."}
	} else if err == nil {
		err = v.logIn(&admin.Admin{Store: s, By: grant}, admin.LoginTarget{Server: v.name(), Grant: grant}, admin.LoginRequest{}, v.home)
	}
	if err != nil {
		return v.again("connect", forStrangers(err), showConnect)
	}
	return nil
}
