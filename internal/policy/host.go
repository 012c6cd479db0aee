package policy

import (
	"errors"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

var (
	errNotURL   = errors.New("it must be a URL with a scheme and a host, such as https://example.com/")
	errOddURL   = errors.New("it must be a URL with no user info, backslash or control character")
	errOddHost  = errors.New("its host must be a plain ASCII name or an IP address in its usual form")
	plainHost   = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	numericHost = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`) // what browsers read as IPv4: 2130706433, 0x7f.1
	hostPattern = regexp.MustCompile(`^[a-z0-9_.*?,!^{}\[\]-]+$`)
)

// hostOf returns the host of a URL, and fails where URL parsers disagree on it.
func hostOf(text string) (string, error) {
	if strings.Contains(text, `\`) || strings.ContainsFunc(text, unicode.IsControl) {
		return "", errOddURL
	}
	scheme, rest, _ := strings.Cut(text, "://")
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		rest = rest[:end] // a stray % further on is no concern here
	}
	u, err := url.Parse(scheme + "://" + rest)
	switch {
	case strings.Contains(rest, "@"):
		return "", errOddURL
	case err != nil || u.Host == "" || !strings.EqualFold(u.Scheme, scheme):
		return "", errNotURL
	case strings.ContainsFunc(rest, func(r rune) bool { return r == '%' || r > unicode.MaxASCII }):
		return "", errOddHost
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String(), nil
	}
	if !plainHost.MatchString(host) || numericHost.MatchString(host) {
		return "", errOddHost
	}
	return host, nil
}

func (l *loader) host(n *node) glob {
	host := strings.TrimSuffix(strings.ToLower(l.name(n, "the host")), ".")
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return newGlob(address.Unmap().String())
	}
	ipv6Glob := strings.Count(host, ":") > 1 || strings.HasSuffix(host, ":*") && !strings.Contains(host, ".")
	if strings.HasPrefix(host, ".") || host != "" && !hostPattern.MatchString(host) && (!ipv6Glob || strings.Contains(host, "/")) {
		l.fail(n.at, "%.80q can match no host; write only the host, in ASCII, with no scheme, port or path: api.example.com or *.example.com", n.text)
	}
	return l.checkedGlob(n, host)
}
