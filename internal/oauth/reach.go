package oauth

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"
)

// A reach is how near an address is. A server's metadata may name URLs that are as far
// away as the server itself, or further: a hosted server cannot point the gateway inwards.
type reach int

const (
	public reach = iota
	private
	loopback
	forbidden // link-local, where clouds keep their metadata; and what is no host's
)

var (
	alsoPrivate   = prefixes("100.64.0.0/10", "198.18.0.0/15", "192.0.0.0/24", "fec0::/10")
	alsoForbidden = prefixes("0.0.0.0/8", "240.0.0.0/4", "100.100.100.200/32", "168.63.129.16/32", "fd00:ec2::/32")
	nat64         = netip.MustParsePrefix("64:ff9b::/96")
)

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func reachOf(ip netip.Addr) reach {
	if ip = ip.Unmap().WithZone(""); nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	in := func(p netip.Prefix) bool { return p.Contains(ip) }
	switch {
	case ip.IsLoopback():
		return loopback
	case !ip.IsGlobalUnicast() || slices.ContainsFunc(alsoForbidden, in):
		return forbidden
	case ip.IsPrivate() || slices.ContainsFunc(alsoPrivate, in):
		return private
	}
	return public
}

func (r reach) allows(ip netip.Addr) error {
	if reachOf(ip) > min(r, loopback) {
		return fmt.Errorf("%s is an internal address, which the metadata of a server further out may not name", ip)
	}
	return nil
}

// checkURL is for any URL that a server names, also one that only a browser will open.
func (r reach) checkURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User != nil {
		return fmt.Errorf("%.200q is not a URL to sign in at", text)
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // a name is checked when it is dialled
	if u.Hostname() == "localhost" {
		ip = netip.IPv6Loopback()
	}
	if u.Scheme != "https" && (u.Scheme != "http" || !ip.IsLoopback()) {
		return fmt.Errorf("%.200q is neither HTTPS nor on this machine", text)
	} else if ip.IsValid() {
		return r.allows(ip)
	}
	return nil
}

const requestTimeout = 15 * time.Second

// client checks each URL, and each address as it is dialled, so that no redirect or second lookup gets round that.
func (r reach) client() *http.Client {
	return &http.Client{Transport: r, Timeout: requestTimeout, CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		if len(via) > 5 || via[0].Method != http.MethodGet { // a POST holds secrets
			return errors.New("it redirects where it must not")
		}
		return nil
	}}
}

func (r reach) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := r.checkURL(request.URL.String()); err != nil {
		return nil, err
	}
	dialer := &net.Dialer{}
	if proxy, _ := http.ProxyFromEnvironment(request); proxy == nil { // the transport reports a bad one
		dialer.ControlContext = func(_ context.Context, _, address string, _ syscall.RawConn) error {
			return r.allows(netip.MustParseAddrPort(address).Addr())
		}
	} else {
		ips, _ := net.DefaultResolver.LookupNetIP(request.Context(), "ip", request.URL.Hostname()) // perhaps only the proxy can
		for _, ip := range ips {
			if err := r.allows(ip); err != nil {
				return nil, err
			}
		}
	}
	return (&http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, DisableKeepAlives: true}).RoundTrip(request)
}
