package gateway

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// A door keeps web pages out. One can make a browser send requests to this
// address, also under a name of its own that it has pointed here.
type door struct {
	loopback       bool
	hosts, origins []string
	public         string // the gateway's own origin, if it was told
	certificate    *x509.Certificate
	bodyTimeout    time.Duration
}

func hostname(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

func newDoor(options Options, loopback bool) (*door, error) {
	d := &door{loopback: loopback, bodyTimeout: options.BodyTimeout}
	if u, err := url.Parse(strings.ToLower(options.PublicURL)); err == nil && u.Host != "" {
		d.public, d.hosts = u.Scheme+"://"+u.Host, []string{hostname(u.Host)}
	}
	for _, host := range append([]string{options.Address}, options.Hosts...) {
		if strings.ContainsAny(host, "/*") {
			return nil, fmt.Errorf("%q is not a host; give a name such as mcp.example.com", host)
		}
		d.hosts = append(d.hosts, hostname(host))
	}
	for _, origin := range options.Origins {
		u, err := url.Parse(strings.ToLower(strings.TrimSuffix(origin, "/")))
		if err != nil || u.Host == "" || u.Path != "" {
			return nil, fmt.Errorf("%q is not an origin; give one such as https://app.example.com", origin)
		}
		d.origins = append(d.origins, u.String())
	}
	return d, nil
}

func isLocal(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

func (d *door) knowsHost(hostPort string) bool {
	host := hostname(hostPort)
	_, err := netip.ParseAddr(host)
	return isLocal(host) || err == nil && !d.loopback || host != "" && slices.Contains(d.hosts, host) ||
		d.certificate != nil && d.certificate.VerifyHostname(host) == nil
}

func (d *door) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 { // net/http reads the rest of a refused request's body
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(d.bodyTimeout))
		}
		origin := strings.ToLower(r.Header.Get("Origin"))
		listed := origin != "" && slices.Contains(d.origins, origin)
		switch {
		case r.URL.Path == "/healthz" || r.URL.Path == "/readyz": // a platform asks under any name
		case !d.knowsHost(r.Host):
			forbid(w, r, "the gateway does not answer to this Host; its operator can add it with --allow-host")
			return
		case r.Header["Origin"] != nil && !listed && !localOrigin(origin) && !d.ownOrigin(origin, r):
			forbid(w, r, "the gateway does not serve this Origin; its operator can add it with --allow-origin")
			return
		case listed && allowCrossOrigin(w, r):
			return
		}
		next.ServeHTTP(w, r)
	})
}

// ownOrigin knows the console's own pages, also where a proxy has changed the Host.
func (d *door) ownOrigin(origin string, r *http.Request) bool {
	_, host, _ := strings.Cut(origin, "://")
	return origin != "" && origin == d.public || strings.EqualFold(host, r.Host)
}

func localOrigin(origin string) bool {
	u, err := url.Parse(origin)
	return err == nil && isLocal(hostname(u.Host))
}

// allowCrossOrigin lets the page read the response, and reports whether the request only asked for that.
func allowCrossOrigin(w http.ResponseWriter, r *http.Request) (preflight bool) {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate")
	header.Set("Vary", "Origin")
	if r.Method == http.MethodOptions {
		header.Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
		header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		w.WriteHeader(http.StatusNoContent)
	}
	return r.Method == http.MethodOptions
}

func forbid(w http.ResponseWriter, r *http.Request, reason string) {
	if strings.HasPrefix(r.URL.Path, "/api/") {
		api.Refuse(w, http.StatusForbidden, reason)
		return
	}
	transport.Refuse(w, http.StatusForbidden, "", &wire.Error{Code: wire.CodeDenied, Message: reason})
}
