// Package oauth is the gateway as a client of servers that want a login: it finds
// their authorization server, signs in, and keeps the tokens sealed and fresh.
package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// A Challenge is what a server said when it refused a request.
type Challenge struct {
	Metadata, Error string
	Scopes          []string
}

func challengeOf(header http.Header) (c Challenge) {
	all, _ := oauthex.ParseWWWAuthenticate(header.Values("WWW-Authenticate")) // the well-known places remain
	for _, one := range all {
		if one.Scheme == "bearer" {
			return Challenge{one.Params["resource_metadata"], one.Params["error"], strings.Fields(one.Params["scope"])}
		}
	}
	return c
}

// An authority is where a server's tokens come from.
type authority struct {
	*oauthex.AuthServerMeta
	reach    reach
	resource string
	scopes   []string // that the server asks for
}

// knock asks the server without a token, to hear its challenge and to learn how near it is.
func knock(ctx context.Context, server string) (c Challenge, r reach, err error) {
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		if address, err := netip.ParseAddrPort(info.Conn.RemoteAddr().String()); err == nil {
			r = min(reachOf(address.Addr()), loopback)
		}
	}})
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, server, strings.NewReader(`{"jsonrpc":"2.0","id":"sluice","method":"ping"}`))
	if err != nil {
		return c, r, errors.New("the upstream is not a URL")
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := (&http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return c, r, fmt.Errorf("cannot connect to the server at %s: %w", request.URL.Host, err)
	}
	if proxy, _ := http.ProxyFromEnvironment(request); proxy != nil { // the connection says nothing of the server
		r = public
	}
	return challengeOf(response.Header), r, response.Body.Close()
}

// discover follows RFC 9728, and then RFC 8414 or OpenID's discovery. heard may be empty.
func discover(ctx context.Context, server string, heard Challenge) (a authority, err error) {
	c, reach, err := knock(ctx, server)
	if err != nil {
		return a, err
	}
	if heard.Metadata != "" || heard.Scopes != nil {
		c = Challenge{Metadata: cmp.Or(heard.Metadata, c.Metadata), Scopes: heard.Scopes}
	}
	u, _ := url.Parse(server) // knock has
	u = &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host), Path: u.Path, RawPath: u.RawPath}
	metadata, err := reach.resourceMetadata(ctx, u, c.Metadata)
	if err != nil {
		return a, err
	}
	issuer := u.Scheme + "://" + u.Host // as in 2025-03-26, which has no such metadata
	if a = (authority{reach: reach, resource: u.String(), scopes: c.Scopes}); metadata != nil {
		if issuer, a.resource = metadata.AuthorizationServers[0], metadata.Resource; len(a.scopes) == 0 {
			a.scopes = metadata.ScopesSupported
		}
	}
	if err := reach.checkURL(issuer); err != nil {
		return a, fmt.Errorf("the server's authorization server will not do: %w", err)
	}
	switch a.AuthServerMeta, err = auth.GetAuthServerMetadata(ctx, issuer, reach.client()); {
	case err != nil:
		return a, fmt.Errorf("the metadata of %.200s will not do: %w", issuer, err)
	case a.AuthServerMeta == nil && metadata != nil:
		return a, fmt.Errorf("the authorization server %.200s publishes no metadata", issuer)
	case a.AuthServerMeta == nil:
		a.AuthServerMeta = &oauthex.AuthServerMeta{
			Issuer: issuer, AuthorizationEndpoint: issuer + "/authorize", TokenEndpoint: issuer + "/token", RegistrationEndpoint: issuer + "/register",
			CodeChallengeMethodsSupported: []string{"S256"},
		}
	}
	return a, reach.checkURL(a.TokenEndpoint)
}

// resourceMetadata returns nil if the server publishes none.
func (r reach) resourceMetadata(ctx context.Context, server *url.URL, named string) (*oauthex.ProtectedResourceMetadata, error) {
	root := server.Scheme + "://" + server.Host + "/.well-known/oauth-protected-resource"
	for _, place := range slices.Compact([]string{cmp.Or(named, root+strings.TrimSuffix(server.EscapedPath(), "/")), root}) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, place, nil)
		var response *http.Response
		if err == nil {
			response, err = r.client().Do(request)
		}
		if err != nil {
			return nil, fmt.Errorf("the server's metadata cannot be read: %w", err)
		}
		var m oauthex.ProtectedResourceMetadata
		err = json.UnmarshalRead(io.LimitReader(response.Body, 1<<20), &m)
		switch _ = response.Body.Close(); {
		case response.StatusCode != http.StatusOK || err != nil:
		case !covers(m.Resource, server):
			return nil, fmt.Errorf("the server's metadata is for %.200q, so a token for that would go to another server; register the URL that it names", m.Resource)
		case len(m.AuthorizationServers) == 0:
			return nil, errors.New("the server's metadata names no authorization server")
		default:
			return &m, nil
		}
	}
	return nil, nil
}

// covers reports whether a resource is the server, or a path above it.
func covers(resource string, server *url.URL) bool {
	u, err := url.Parse(resource)
	return err == nil && u.Scheme == server.Scheme && strings.EqualFold(u.Host, server.Host) &&
		strings.HasPrefix(server.Path+"/", strings.TrimSuffix(u.Path, "/")+"/")
}
