package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"

	"github.com/sluice/sluice/internal/secret"
)

// A Client is what an operator says of how to sign in. With none of it, the gateway registers itself.
type Client struct {
	ID          string   `json:"client_id,omitzero" jsonschema:"Of a client that is registered already, or the HTTPS URL of a client ID metadata document."`
	Secret      string   `json:"client_secret,omitzero"`
	Key         string   `json:"client_key,omitzero" jsonschema:"A private key in PEM, in place of a secret, for client credentials."`
	Scopes      []string `json:"scopes,omitempty" jsonschema:"By default those that the server names."`
	Credentials bool     `json:"client_credentials,omitzero" jsonschema:"Sign in as the client itself, with no person and no browser."`
}

// The kinds of login.
const (
	ByPerson      = "oauth"
	ByCredentials = "client_credentials"
	ByToken       = "token"
)

// A Login is tokens for one server, and all that it takes to renew them.
type Login struct {
	Server string `json:"server"` // its URL; empty for a command
	Client Client `json:"client,omitzero"`
	Issuer string `json:"issuer,omitzero"`

	// The client as it is registered.
	ID     string           `json:"id,omitzero"`
	Secret string           `json:"secret,omitzero"`
	Style  oauth2.AuthStyle `json:"style,omitzero"`

	TokenURL string   `json:"token_url,omitzero"`
	Resource string   `json:"resource,omitzero"`
	Reach    reach    `json:"reach,omitzero"`
	Scopes   []string `json:"scopes,omitempty"` // with those that the server has asked for since

	Access  string    `json:"access,omitzero"`
	Refresh string    `json:"refresh,omitzero"`
	Renew   time.Time `json:"renew,omitzero"` // a little before it expires
	Expires time.Time `json:"expires,omitzero"`
	Lapsed  bool      `json:"lapsed,omitzero"`
}

// Kind is one of the kinds of login.
func (l *Login) Kind() string {
	switch {
	case l.TokenURL == "":
		return ByToken
	case l.Client.Credentials:
		return ByCredentials
	}
	return ByPerson
}

// A Flow is a sign-in that waits for a person. It holds secrets.
type Flow struct {
	Login     Login  `json:"login"`
	Redirect  string `json:"redirect"`
	State     string `json:"state"`
	Verifier  string `json:"verifier"`
	NamesSelf bool   `json:"names_self,omitzero"` // the authorization server promises an iss in its answer
}

// A Request is how to sign in to a server.
type Request struct {
	Server   string // its URL
	Client   Client
	Earlier  *Login // whose client and scopes carry on; optional
	Heard    Challenge
	Redirect string // where the browser comes back to
}

// Begin returns the address for a person's browser. With client credentials there is none, and the flow's login is whole.
func Begin(ctx context.Context, r Request) (address string, f *Flow, err error) {
	a, err := discover(ctx, r.Server, r.Heard)
	if err != nil {
		return "", nil, err
	}
	l, err := r.login(a)
	if f = (&Flow{Login: l}); err != nil {
		return "", nil, err
	} else if l.Client.Credentials {
		return "", f, f.Login.renew(ctx)
	}
	if !slices.Contains(a.CodeChallengeMethodsSupported, "S256") {
		return "", nil, fmt.Errorf("%.200s does not offer PKCE with S256, which MCP requires", a.Issuer)
	}
	if err = a.reach.checkURL(a.AuthorizationEndpoint); err == nil && l.ID == "" {
		err = f.Login.register(ctx, a, r.Redirect)
	}
	if err != nil {
		return "", nil, err
	}
	f.Redirect, f.State, f.Verifier, f.NamesSelf = r.Redirect, rand.Text(), oauth2.GenerateVerifier(), a.AuthorizationResponseIssParameterSupported
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(f.Verifier), oauth2.SetAuthURLParam("resource", l.Resource)}
	config := f.config()
	if config.Endpoint.AuthURL = a.AuthorizationEndpoint; slices.Contains(a.ScopesSupported, offline) {
		// OpenID grants it only with a prompt.
		config.Scopes, options = union(l.Scopes, []string{offline}), append(options, oauth2.SetAuthURLParam("prompt", "consent"))
	}
	return config.AuthCodeURL(f.State, options...), f, nil
}

const offline = "offline_access"

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// login settles the client and the scopes. A client's secret goes only to the issuer that it was given for.
func (r Request) login(a authority) (Login, error) {
	l := Login{Server: r.Server, Client: r.Client, Issuer: a.Issuer, TokenURL: a.TokenEndpoint, Resource: a.resource, Reach: a.reach, Scopes: a.scopes}
	if e := r.Earlier; e != nil && e.Server == r.Server {
		if r.Client.ID == "" && e.Client.ID != "" && e.Issuer != a.Issuer {
			return l, fmt.Errorf("the server has moved from %.200s to %.200s, where its client is not registered; give a client id for that, or log out first", e.Issuer, a.Issuer)
		} else if r.Client.ID == "" {
			l.Client = e.Client
		}
		if l.Client.Scopes != nil {
			l.Scopes = r.Heard.Scopes
		}
		if e.Issuer == a.Issuer {
			l.Scopes = union(l.Scopes, e.Scopes)
		}
	}
	if r.Client.Scopes != nil {
		l.Client.Scopes, l.Scopes = r.Client.Scopes, union(r.Client.Scopes, r.Heard.Scopes)
	}
	l.ID, l.Secret, l.Style = l.Client.ID, l.Client.Secret, oauth2.AuthStyleInParams
	if methods := a.TokenEndpointAuthMethodsSupported; l.Secret != "" && (methods == nil || slices.Contains(methods, "client_secret_basic")) {
		l.Style = oauth2.AuthStyleInHeader
	}
	return l, nil
}

// register makes a client for each sign-in: an old one may be gone, and a browser would only show an error.
func (l *Login) register(ctx context.Context, a authority, redirect string) error {
	if a.RegistrationEndpoint == "" {
		return fmt.Errorf("%.200s does not let clients register themselves; register one there with the redirect URL %s, and give its client id", a.Issuer, redirect)
	}
	kind, method := "web", "none"
	if strings.HasPrefix(redirect, "http:") {
		kind = "native"
	}
	if methods := a.TokenEndpointAuthMethodsSupported; methods != nil && !slices.Contains(methods, method) {
		method = map[bool]string{true: "client_secret_basic", false: "client_secret_post"}[slices.Contains(methods, "client_secret_basic")]
	}
	client, err := oauthex.RegisterClient(ctx, a.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName: "Sluice", RedirectURIs: []string{redirect}, ApplicationType: kind, TokenEndpointAuthMethod: method,
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}, a.reach.client())
	if err != nil {
		return fmt.Errorf("%.200s did not register the gateway as a client (%.300s); if the server takes a token instead, give that", a.Issuer, err.Error())
	}
	if l.ID, l.Secret = client.ClientID, client.ClientSecret; l.Secret != "" && cmp.Or(client.TokenEndpointAuthMethod, method) == "client_secret_basic" {
		l.Style = oauth2.AuthStyleInHeader
	}
	return nil
}

func (f *Flow) config() *oauth2.Config {
	l := &f.Login
	return &oauth2.Config{ClientID: l.ID, ClientSecret: l.Secret, RedirectURL: f.Redirect, Scopes: l.Scopes, Endpoint: oauth2.Endpoint{TokenURL: l.TokenURL, AuthStyle: l.Style}}
}

// CheckAnswer holds the query with which a browser came back to its state, and to RFC 9207.
func CheckAnswer(answer url.Values, state, issuer string, namesSelf bool) error {
	switch {
	case answer.Get("state") != state:
		return errors.New("this answer belongs to another sign-in; start again")
	case (namesSelf || answer.Has("iss")) && answer.Get("iss") != issuer:
		return fmt.Errorf("the answer does not come from %.200s, so it is not used", issuer)
	case answer.Get("code") == "":
		return fmt.Errorf("the sign-in was refused: %.100q %.300q", answer.Get("error"), answer.Get("error_description"))
	}
	return nil
}

// Finish takes the query with which the browser came back, and makes the flow's login whole.
func (f *Flow) Finish(ctx context.Context, answer url.Values) error {
	l := &f.Login
	if err := CheckAnswer(answer, f.State, l.Issuer, f.NamesSelf); err != nil {
		return err
	}
	return l.take(f.config().Exchange(l.context(ctx), answer.Get("code"), oauth2.VerifierOption(f.Verifier), oauth2.SetAuthURLParam("resource", l.Resource)))
}

func (l *Login) context(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, l.Reach.client())
}

// A refusal is an authorization server's no, which trying again will not change.
type refusal struct{ error }

var passing = []string{"", "server_error", "temporarily_unavailable", "slow_down"}

// take keeps what the token endpoint gave. Its error quotes no secret.
func (l *Login) take(token *oauth2.Token, err error) error {
	mask := secret.Known{}.With(l.Secret, l.Refresh, l.Access).Mask
	if e, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		err = fmt.Errorf("%.200s gave no token: %s", l.Issuer, mask(strings.TrimSpace(fmt.Sprintf("%d %.100s %.300s", e.Response.StatusCode, e.ErrorCode, e.ErrorDescription))))
		if status := e.Response.StatusCode; !slices.Contains(passing, e.ErrorCode) && status < 500 && status != http.StatusTooManyRequests {
			return refusal{err}
		}
		return err
	} else if err != nil {
		return fmt.Errorf("%.200s gave no token: %.300s", l.Issuer, mask(err.Error()))
	} else if !strings.EqualFold(token.Type(), "Bearer") || !httpguts.ValidHeaderFieldValue(token.AccessToken) {
		return refusal{fmt.Errorf("%.200s gave a token that is not a bearer token", l.Issuer)}
	}
	if l.Access, l.Refresh, l.Expires, l.Renew = token.AccessToken, cmp.Or(token.RefreshToken, l.Refresh), token.Expiry, token.Expiry; !l.Expires.IsZero() {
		l.Renew = l.Expires.Add(-min(time.Until(l.Expires)/5, time.Minute))
	}
	return nil
}
