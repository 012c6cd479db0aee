package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
)

const (
	defaultLimit = 100
	maxLimit     = 1000
)

// Paging is part of the input of every list.
type Paging struct {
	Limit  int64  `json:"limit,omitzero" jsonschema:"At most so many items: 100 by default, and up to 1000."`
	Cursor string `json:"cursor,omitzero" jsonschema:"The last page's next."`
}

// bound is for requests over HTTP. In process no limit means all.
func (p *Paging) bound() error {
	if p.Limit = cmp.Or(p.Limit, defaultLimit); p.Limit > maxLimit {
		return malformed("limit", "limit must be at most %d", maxLimit)
	}
	return nil
}

func (p *Paging) paging() *Paging { return p }

// A Page is a part of a list.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitzero" jsonschema:"The cursor of the next page. The last has none."`
}

var errCursor = malformed("cursor", "the cursor is not one that this list gave")

// pageOf cuts a list whose keys rise. A cursor is a key, so no item that stays is missed or comes twice.
func pageOf[T any](all []T, p Paging, key func(T) string) (Page[T], error) {
	after, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil {
		return Page[T]{}, errCursor
	}
	if p.Cursor != "" {
		all = slices.DeleteFunc(all, func(item T) bool { return key(item) <= string(after) })
	}
	if p.Limit == 0 || int64(len(all)) <= p.Limit {
		return Page[T]{Items: all}, nil
	}
	return Page[T]{all[:p.Limit], base64.RawURLEncoding.EncodeToString([]byte(key(all[p.Limit-1])))}, nil
}

// paged takes a list as admin returns it.
func paged[T any](all []T, err error) func(Paging, func(T) string) (Page[T], error) {
	return func(p Paging, key func(T) string) (Page[T], error) {
		if err != nil {
			return Page[T]{}, err
		}
		return pageOf(all, p, key)
	}
}

// Pageable is a pointer to the input of a list.
type Pageable[In any] interface {
	*In
	paging() *Paging
}

// All returns the items of every page of a list.
func All[In, T any, P Pageable[In]](ctx context.Context, c Conn, r *Route[In, Page[T]], in In) (all []T, err error) {
	if c.Remote != nil {
		P(&in).paging().Limit = maxLimit
	}
	for {
		page, err := r.Call(ctx, c, in)
		if all = append(all, page.Items...); err != nil || page.Next == "" {
			return all, err
		}
		P(&in).paging().Cursor = page.Next
	}
}

// NamedPaging is the input of a list that belongs to one thing.
type NamedPaging struct {
	Named
	Paging
}
