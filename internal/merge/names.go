package merge

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// A name is PREFIX__REST. Each part is the server's or the tool's own if that will do, and else
// ends in a digest of it. So a name rests on no other server or tool, and the first __ splits it.
const (
	separator = "__"
	maxName   = 48 // of the 64 that models take; a client adds a prefix of its own
	maxPrefix = 24
	digestLen = len("-0123abcd")
)

func isOdd(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}

func endsInDigest(name string) bool {
	at := len(name) - digestLen
	return at >= 0 && name[at] == '-' && strings.Trim(name[at+1:], "0123456789abcdef") == ""
}

func fits(name string, room int) bool {
	return name != "" && len(name) <= room && !strings.ContainsFunc(name, isOdd) && !endsInDigest(name)
}

// shorten gives stem, made plain and cut to size, with the digest of name.
func shorten(stem, name string, room int) string {
	plain := strings.Map(func(r rune) rune {
		if isOdd(r) {
			return '-'
		}
		return r
	}, stem)
	return fmt.Sprintf("%.*s-%.4x", room-digestLen, plain, sha256.Sum256([]byte(name)))
}

func prefixOf(server string) string {
	if fits(server, maxPrefix) && !strings.Contains(server+"_", separator) {
		return server
	}
	return shorten(strings.ReplaceAll(server, "_", "-"), server, maxPrefix)
}

// name returns what clients call a member's tool or prompt.
func (m *Member) name(own string) string {
	if room := maxName - len(m.prefix) - len(separator); !fits(own, room) {
		own = shorten(own, own, room)
	}
	return m.prefix + separator + own
}

// split returns the member of a name, or nil, and the rest.
func (r *roster) split(name string) (*Member, string) {
	prefix, rest, _ := strings.Cut(name, separator)
	if rest == "" {
		return nil, ""
	}
	return r.byPrefix[prefix], rest
}

// A resource is sluice://PREFIX/URI, which also holds for what a template expands to.
const scheme = "sluice://"

func (m *Member) uri(own string) string { return scheme + m.prefix + "/" + own }

func (r *roster) splitURI(uri string) (*Member, string) {
	rest, ours := strings.CutPrefix(uri, scheme)
	prefix, own, _ := strings.Cut(rest, "/")
	if !ours || own == "" {
		return nil, ""
	}
	return r.byPrefix[prefix], own
}

func (r *roster) has(server string) bool {
	return slices.ContainsFunc(r.members, func(m *Member) bool { return m.Name == server })
}
