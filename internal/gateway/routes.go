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

// Routes returns the routes of serve.
func (g *Gateway) Routes(h *hub.Hub, adminAPI, console http.Handler) http.Handler {
	mux := probes(h.Ready)
	mux.Handle("GET /metrics", g.serveMetrics(h))
	mux.Handle("/api/", adminAPI)
	mux.Handle("/mcp/", http.NotFoundHandler())
	mux.Handle("/", console)
	mux.HandleFunc("GET /.well-known/oauth-protected-resource", serveMetadata(h))
	mux.HandleFunc("GET /.well-known/oauth-protected-resource/{path...}", serveMetadata(h))
	mux.HandleFunc("GET /.well-known/oauth-authorization-server", serveProviderMetadata(h))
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
	mux.Handle("/mcp", proxy(false))
	mux.Handle("/mcp/{$}", proxy(false))
	mux.Handle("/mcp/{server}", proxy(false))
	mux.Handle("/mcp/{server}/{$}", proxy(false))
	mux.Handle("/mcp/{server}/sse", proxy(true))
	return mux
}

// SingleRoutes returns the routes of run, which asks for no token.
func SingleRoutes(route *hub.Route) http.Handler {
	mux := probes(route.Ready)
	for path, old := range map[string]bool{"/mcp": false, "/mcp/{$}": false, "/sse": true} {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) { route.Endpoint.Serve(w, r, transport.Caller{Old: old}) })
	}
	return mux
}

func probes(ready func(context.Context) error) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if err := ready(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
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
