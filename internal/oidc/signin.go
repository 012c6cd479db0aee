package oidc

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"golang.org/x/oauth2"

	"github.com/sluice/sluice/internal/oauth"
	"github.com/sluice/sluice/internal/wire"
)

// An Attempt is one browser's sign-in at the provider. All else is derived from
// its secret, which only that browser keeps, so that a stranger costs no write.
type Attempt struct{ Secret, Redirect string }

func (a Attempt) derive(purpose string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(purpose+" "+a.Secret)))
}

func (p *Provider) config(a Attempt) *oauth2.Config {
	endpoint := oauth2.Endpoint{AuthURL: p.endpoint("authorization_endpoint"), TokenURL: p.endpoint("token_endpoint")}
	if p.Secret == "" {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	scopes := slices.Compact(append([]string{"openid"}, p.Console.Scopes...))
	return &oauth2.Config{ClientID: p.Console.ClientID, ClientSecret: p.Secret, RedirectURL: a.Redirect, Scopes: scopes, Endpoint: endpoint}
}

// Address is where the browser goes.
func (p *Provider) Address(a Attempt) string {
	return p.config(a).AuthCodeURL(a.derive("state"), oauth2.S256ChallengeOption(a.derive("verifier")), oauth2.SetAuthURLParam("nonce", a.derive("nonce")))
}

// Finish takes the query with which the browser came back.
func (p *Provider) Finish(ctx context.Context, a Attempt, answer url.Values) (*Person, error) {
	namesSelf := wire.Value(p.Metadata).Peek("authorization_response_iss_parameter_supported").True()
	if err := oauth.CheckAnswer(answer, a.derive("state"), p.Issuer, namesSelf); err != nil {
		return nil, err
	}
	token, err := p.config(a).Exchange(context.WithValue(ctx, oauth2.HTTPClient, client), answer.Get("code"), oauth2.VerifierOption(a.derive("verifier")))
	if e, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, fmt.Errorf("the provider gave no token: %d %.100s", e.Response.StatusCode, e.ErrorCode)
	} else if err != nil {
		return nil, fmt.Errorf("the provider gave no token: %w", err)
	}
	id, _ := token.Extra("id_token").(string) // none is no JWT
	person, err := p.Verify(ctx, id)
	if err == nil && (!slices.Contains(person.Audiences, p.Console.ClientID) || person.claims.Peek("nonce").Text() != a.derive("nonce")) {
		err = errors.New("it is for another client or sign-in")
	}
	if err != nil {
		return nil, fmt.Errorf("the provider's ID token will not do: %w", err)
	}
	return person, nil
}
