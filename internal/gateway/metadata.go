package gateway

import (
	"fmt"
	"net/http"
	"strings"

	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/sluice/sluice/internal/hub"
)

const metadataPath = "/.well-known/oauth-protected-resource"

// challenge tells a client where to sign in, if there is a provider for callers.
func challenge(h *hub.Hub, r *http.Request) string {
	text := `Bearer realm="sluice"`
	if p := h.Provider(); p != nil && len(p.Callers) > 0 {
		if text += fmt.Sprintf(`, resource_metadata=%q`, h.URL()+metadataPath+r.URL.EscapedPath()); p.Scopes != nil {
			text += fmt.Sprintf(`, scope=%q`, strings.Join(p.Scopes, " "))
		}
	}
	return text
}

// serveMetadata is RFC 9728. It does not tell which servers exist.
func serveMetadata(h *hub.Hub) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p, path := h.Provider(), strings.TrimPrefix(r.URL.EscapedPath(), metadataPath)
		if p == nil || len(p.Callers) == 0 || path != "" && !strings.HasPrefix(path+"/", "/mcp/") {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(oauthex.ProtectedResourceMetadata{ // the client has gone
			Resource: h.URL() + path, AuthorizationServers: []string{p.Issuer}, ScopesSupported: p.Scopes, BearerMethodsSupported: []string{"header"}, ResourceName: "Sluice",
		})
	}
}

// serveProviderMetadata is for clients of 2025-03-26, which look for it here.
func serveProviderMetadata(h *hub.Hub) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if p := h.Provider(); p == nil || len(p.Callers) == 0 {
			http.NotFound(w, r)
		} else {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(p.Metadata) // the client has gone
		}
	}
}
