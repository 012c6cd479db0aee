// Package identity is who a caller is and what the gateway must keep secret:
// grant tokens, and sealed values.
package identity

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"

	"github.com/sluice/sluice/internal/store"
)

// NewToken returns a grant token of 256 random bits. Its prefix lets scanners, and the log, know it.
func NewToken() string {
	var random [32]byte
	rand.Read(random[:])
	return "sluice_" + hex.EncodeToString(random[:])
}

// HashToken returns all that is stored of a token. A token is too random to need a slow hash.
func HashToken(token string) store.Hash { return sha256.Sum256([]byte(token)) }
