// Package identity is who a caller is and what the gateway must keep secret:
// tokens, and sealed values.
package identity

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/sluice/sluice/internal/store"
)

// NewToken returns a grant token of 256 random bits. Its prefix lets scanners, and the log, know it.
func NewToken() string { return "sluice_" + random() }

// NewOperatorToken is NewToken for a user, a sign-in link or a session.
func NewOperatorToken() string { return "sluice_op_" + random() }

func random() string {
	var bits [32]byte
	rand.Read(bits[:])
	return hex.EncodeToString(bits[:])
}

// HashToken returns all that is stored of a token. A token is too random to need a slow hash.
func HashToken(token string) store.Hash { return sha256.Sum256([]byte(token)) }

// Bearer returns the token that a request carries, or "".
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
