package oidc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/wire"
)

const (
	keysFresh = 5 * time.Minute // after which they are fetched again, so that a withdrawn one stops working
	fetchGap  = time.Second     // strangers can cause fetches
)

// A keyring is the provider's keys. Those that it knows work on while the provider is away.
type keyring struct {
	url     string
	changed func(jsontext.Value) // optional
	known   atomic.Pointer[keySet]

	mu       sync.Mutex
	fetching *fetching
	tried    time.Time
}

type keySet struct {
	keys    *jose.JSONWebKeySet
	text    jsontext.Value
	fetched time.Time
}

type fetching struct {
	done chan struct{}
	err  error
}

// take skips keys of a kind that it does not know.
func (r *keyring) take(text jsontext.Value, fetched time.Time) error {
	set := &keySet{&jose.JSONWebKeySet{}, text, fetched}
	for one := range wire.Value(text).Peek("keys").Elements() {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(one) == nil && key.IsPublic() && key.Use != "enc" {
			set.keys.Keys = append(set.keys.Keys, key)
		}
	}
	if set.keys.Keys == nil {
		return errors.New("it has no key for signatures")
	}
	old := r.known.Load()
	if old != nil && bytes.Equal(old.text, text) {
		set.keys = old.keys
	} else if r.changed != nil {
		defer r.changed(text)
	}
	r.known.Store(set)
	return nil
}

func (r *keyring) fetch(ctx context.Context) error {
	text, err := fetch(ctx, r.url)
	if err == nil {
		err = r.take(text, time.Now())
	}
	if err != nil {
		return fmt.Errorf("the provider's keys cannot be read: %w", err)
	}
	return nil
}

// refetch returns the one fetch that is under way.
func (r *keyring) refetch() *fetching {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fetching == nil {
		f, pause := &fetching{done: make(chan struct{})}, fetchGap-time.Since(r.tried)
		r.fetching = f
		time.AfterFunc(pause, func() {
			f.err = r.fetch(context.Background())
			r.mu.Lock()
			defer r.mu.Unlock()
			r.fetching, r.tried = nil, time.Now()
			close(f.done)
		})
	}
	return r.fetching
}

// current is the same pointer until the keys change. It never waits.
func (r *keyring) current() *jose.JSONWebKeySet {
	set := r.known.Load()
	if set == nil {
		return nil
	} else if time.Since(set.fetched) > keysFresh {
		r.refetch()
	}
	return set.keys
}

func (r *keyring) verify(ctx context.Context, token string) error {
	signed, err := jose.ParseSignedCompact(token, algorithms)
	if err != nil {
		return err
	}
	header := signed.Signatures[0].Header
	named := func(key jose.JSONWebKey) bool { return header.KeyID == "" || key.KeyID == header.KeyID }
	signs := func(key jose.JSONWebKey) bool {
		if !named(key) || key.Algorithm != "" && key.Algorithm != header.Algorithm {
			return false
		}
		_, err := signed.Verify(key)
		return err == nil
	}
	errSignature := errors.New("its signature is not the provider's")
	if keys := r.current(); keys != nil && slices.ContainsFunc(keys.Keys, signs) {
		return nil
	} else if keys != nil && header.KeyID != "" && slices.ContainsFunc(keys.Keys, named) {
		return errSignature
	}
	f := r.refetch()
	select {
	case <-f.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if f.err != nil {
		return ErrAway
	} else if !slices.ContainsFunc(r.current().Keys, signs) {
		return errSignature
	}
	return nil
}
