package oauth

import (
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/url"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2/clientcredentials"
)

func (l *Login) renewable() bool { return l.Refresh != "" || l.Client.Credentials }

// renew gets a new access token. Package oauth2's own refresh cannot name the resource, as RFC 8707 asks.
func (l *Login) renew(ctx context.Context) error {
	if !l.renewable() {
		return refusal{errors.New("its token has expired, and came without a way to renew it")}
	}
	config := clientcredentials.Config{ClientID: l.ID, ClientSecret: l.Secret, TokenURL: l.TokenURL, AuthStyle: l.Style, EndpointParams: url.Values{"resource": {l.Resource}}}
	if l.Client.Credentials {
		config.Scopes = l.Scopes
	} else {
		config.EndpointParams["grant_type"], config.EndpointParams["refresh_token"] = []string{"refresh_token"}, []string{l.Refresh}
	}
	if l.Client.Key != "" {
		assertion, err := l.assertion()
		if err != nil {
			return refusal{err}
		}
		config.EndpointParams["client_assertion_type"] = []string{"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"}
		config.EndpointParams["client_assertion"] = []string{assertion}
	}
	return l.take(config.Token(l.context(ctx)))
}

// assertion proves the client by its key, as RFC 7523 has it.
func (l *Login) assertion() (string, error) {
	block, _ := pem.Decode([]byte(l.Client.Key))
	if block == nil {
		block = &pem.Block{}
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if err != nil {
		return "", errors.New("the client's key is not a PEM file that starts with BEGIN PRIVATE KEY; `openssl pkey -in FILE` converts one")
	}
	algorithm := jose.RS256
	switch key := key.(type) {
	case *ecdsa.PrivateKey:
		algorithm = map[int]jose.SignatureAlgorithm{256: jose.ES256, 384: jose.ES384, 521: jose.ES512}[key.Params().BitSize]
	case ed25519.PrivateKey:
		algorithm = jose.EdDSA
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key}, nil)
	if err != nil {
		return "", err
	}
	now := time.Now()
	return jwt.Signed(signer).Claims(jwt.Claims{
		Issuer: l.ID, Subject: l.ID, Audience: jwt.Audience{l.Issuer}, ID: rand.Text(), IssuedAt: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(now.Add(time.Minute)),
	}).Serialize()
}
