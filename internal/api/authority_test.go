package api_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/oauth"
)

// authority is as much of an authorization server as the routes' roles need. The tests in e2e use a real one.
func authority(mux *http.ServeMux) {
	answer := func(path, text string) {
		mux.HandleFunc(path, func(out http.ResponseWriter, r *http.Request) {
			out.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(out, text, "http://"+r.Host)
		})
	}
	key := base64.RawURLEncoding.EncodeToString(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))[ed25519.SeedSize:])
	const metadata = `{"issuer":"%s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token","jwks_uri":"%[1]s/keys","code_challenge_methods_supported":["S256"]}`
	answer("/.well-known/oauth-authorization-server", metadata)
	answer("/.well-known/openid-configuration", metadata)
	answer("/keys", `{"keys":[{"kty":"OKP","crv":"Ed25519","x":"`+key+`","kid":"%s"}]}`)
	answer("/token", `{"access_token":"upstream-key","token_type":"Bearer","resource":"%s"}`)
}

func (w *world) trusting() string {
	return "{issuer: '" + w.upstream + "', callers: [{when: {}, servers: {files: files}}]}"
}

func (w *world) trust() {
	must(w.local.SetProvider(w.t.Context(), admin.ProviderChange{Text: w.trusting()}))(w.t)
}

func (w *world) begunLogin() (flow, state string) {
	request := admin.LoginRequest{Client: oauth.Client{ID: "known"}, Redirect: w.url}
	begun := must(w.local.BeginLogin(w.t.Context(), admin.LoginTarget{Server: "files"}, request))(w.t)
	return begun.Flow, must(url.Parse(begun.URL))(w.t).Query().Get("state")
}
