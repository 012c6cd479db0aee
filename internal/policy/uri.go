package policy

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

var (
	uriParts      = regexp.MustCompile(`(?s)^(?:([A-Za-z][A-Za-z0-9+.-]*):)?(//[^/?#]*)?([^?#]*)(.*)$`)
	percentEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
	defaultPorts  = map[string]string{"http": ":80", "https": ":443", "ws": ":80", "wss": ":443", "ftp": ":21"}

	errOddURI = errors.New(`it must have no ".." segment, backslash, control character, user info or double escape`)
)

// A uri is in normal form: escapes decoded, no "." or empty segments, and
// scheme and host in lower case without a default port.
type uri struct {
	scheme, authority, path, rest string
}

func parseURI(text string) uri {
	m := uriParts.FindStringSubmatch(text)
	u := uri{strings.ToLower(m[1]), strings.ToLower(unescape(m[2])), unescape(m[3]), unescape(m[4])}
	if port, web := defaultPorts[u.scheme]; web {
		u.authority = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(u.authority, port), ":"), ".")
	}
	if u.scheme == "file" && (u.authority == "//localhost" || u.authority == "" && strings.HasPrefix(u.path, "/")) {
		u.authority = "//"
	}
	segments := strings.Split(u.path, "/")
	kept := segments[:1]
	for i, segment := range segments[1:] {
		if segment != "" && segment != "." {
			kept = append(kept, segment)
		} else if i == len(segments)-2 {
			kept = append(kept, "")
		}
	}
	u.path = strings.Join(kept, "/")
	return u
}

func unescape(text string) string {
	return norm.NFC.String(percentEscape.ReplaceAllStringFunc(text, func(escape string) string {
		decoded, _ := url.PathUnescape(escape) // the pattern admits only valid ones
		return decoded
	}))
}

// base is the URI without query and fragment.
func (u uri) base() string {
	if u.scheme == "" {
		return u.authority + u.path
	}
	return u.scheme + ":" + u.authority + u.path
}

func normalPattern(pattern string) string {
	u := parseURI(pattern)
	return u.base() + u.rest
}

// spellURI returns a URI's normal form, then others that a server could take
// for the same resource. The error is for one that servers read in different ways.
func spellURI(text string) (spellings []string, err error) {
	const maxBytes = 64 << 10
	if len(text) > maxBytes {
		return []string{""}, errors.New("it is longer than 64 KiB")
	}
	u := parseURI(text)
	base := u.base()
	bare := strings.TrimSuffix(base, "/")
	spellings = []string{base + u.rest, base, bare, bare + "/", text}
	_, web := defaultPorts[u.scheme]
	if u.scheme == "file" && u.authority != "//" { // some servers ignore the host, and some make it a folder
		spellings = append(spellings, "file://"+u.path, "file:///"+strings.TrimPrefix(u.authority, "//")+u.path)
	}
	odd := text != strings.TrimSpace(text) || strings.ContainsFunc(base+u.rest, unicode.IsControl) ||
		strings.Contains(base, `\`) || percentEscape.MatchString(base) ||
		slices.Contains(strings.Split(u.authority+"/"+u.path, "/"), "..") ||
		web && (len(u.authority) <= len("//") || strings.Contains(u.authority, "@"))
	if odd {
		return spellings, errOddURI
	}
	return spellings, nil
}
