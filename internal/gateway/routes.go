package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/sluice/sluice/internal/hub"
	"github.com/sluice/sluice/internal/identity"
	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// Routes are handlers by the patterns of [http.ServeMux].
type Routes map[string]http.Handler

// Routes returns those of serve.
func (g *Gateway) Routes(h *hub.Hub, adminAPI, console http.Handler) Routes {
	routes := probes(h.Ready)
	routes["GET /metrics"] = g.serveMetrics(h)
	routes["/api/"] = adminAPI
	routes["/mcp/"] = http.NotFoundHandler()
	routes["/"] = console
	routes["GET /.well-known/oauth-protected-resource"] = serveMetadata(h)
	routes["GET /.well-known/oauth-protected-resource/{path...}"] = serveMetadata(h)
	routes["GET /.well-known/oauth-authorization-server"] = serveProviderMetadata(h)
	proxy := func(old bool) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			entry, err := h.Enter(r.Context(), identity.Bearer(r), r.PathValue("server"))
			if err != nil {
				turnAway(w, r, challenge(h, r), err)
				return
			}
			// A call may outlast its token, and a stream that only listens may not.
			if !entry.Expires.IsZero() && (r.Method == http.MethodGet || r.Header.Get("Mcp-Method") == wire.Listen) {
				ctx, cancel := context.WithDeadline(r.Context(), entry.Expires)
				defer cancel()
				r = r.WithContext(ctx)
			}
			entry.Caller.Old = old
			entry.Serve(w, r, entry.Caller)
		}
	}
	routes["/mcp"] = proxy(false)
	routes["/mcp/{$}"] = proxy(false)
	routes["/mcp/{server}"] = proxy(false)
	routes["/mcp/{server}/{$}"] = proxy(false)
	routes["/mcp/{server}/sse"] = proxy(true)
	return routes
}

// SingleRoutes returns the routes of run, which asks for no token.
func SingleRoutes(route *hub.Route) Routes {
	routes := probes(route.Ready)
	for path, old := range map[string]bool{"/mcp": false, "/mcp/{$}": false, "/sse": true} {
		routes[path] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { route.Endpoint.Serve(w, r, transport.Caller{Old: old}) })
	}
	return routes
}

func probes(ready func(context.Context) error) Routes {
	routes := Routes{}
	routes["GET /healthz"] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes["GET /readyz"] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := ready(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return routes
}

func turnAway(w http.ResponseWriter, r *http.Request, challenge string, err error) {
	status, code := http.StatusServiceUnavailable, wire.CodeServerGone
	switch {
	case errors.Is(err, hub.ErrUnauthorized):
		if identity.Bearer(r) != "" {
			challenge += `, error="invalid_token"`
		}
		w.Header().Set("WWW-Authenticate", challenge)
		status, code = http.StatusUnauthorized, wire.CodeDenied
	case errors.Is(err, hub.ErrForbidden), errors.Is(err, hub.ErrPaused), errors.Is(err, hub.ErrNoAccess):
		status, code = http.StatusForbidden, wire.CodeDenied
	}
	transport.Refuse(w, status, "", &wire.Error{Code: code, Message: err.Error()})
}
