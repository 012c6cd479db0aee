package gateway

import (
	"net/http"

	"github.com/sluice/sluice/internal/hub"
	"github.com/sluice/sluice/internal/identity"
)

// serveMetrics asks for an operator's token, unless only this machine can be asking.
func (g *Gateway) serveMetrics(h *hub.Hub) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		private := g.Local() && !g.options.BehindProxy && g.options.PublicURL == "" && len(g.options.Hosts) == 0
		relayed := r.Header["Forwarded"] != nil || r.Header["X-Forwarded-For"] != nil || r.Header["X-Real-Ip"] != nil || r.Header["Via"] != nil
		if token := identity.Bearer(r); private && !relayed || token != "" && h.KnowsOperator(identity.HashToken(token)) {
			h.Metrics().ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer realm="sluice"`)
		http.Error(w, "here /metrics needs an operator's token; `sluice user add NAME --role viewer` makes one", http.StatusUnauthorized)
	}
}
