// Package api is /api/v1: one table of routes, from which come the handlers,
// the client and the OpenAPI document. The operator commands run the same
// routes, on the local store or on a remote gateway.
package api

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/store"
)

// Prefix stands before every route's path.
const Prefix = "/api/v1"

// A Spec describes a route.
type Spec struct {
	ID, Method, Path, Summary string
	Role                      store.Role // the least that may use it
	Status                    int        // of success

	in, out reflect.Type
	serve   func(http.ResponseWriter, *http.Request, *admin.Admin) error
}

// A Route is one thing that an operator can do. A field of In with a path tag is
// part of the path. The others are the query of a GET or a DELETE, and else the body.
type Route[In, Out any] struct {
	Spec
	do func(context.Context, *admin.Admin, In) (Out, error)
}

var specs []*Spec

// Specs returns every route under [Prefix], for the tests that hold a release to them.
func Specs() []*Spec { return specs }

// route adds to the table. A pattern that starts with + answers 201.
func route[In, Out any](id, pattern string, role store.Role, summary string, do func(context.Context, *admin.Admin, In) (Out, error)) *Route[In, Out] {
	r := &Route[In, Out]{Spec{ID: id, Summary: summary, Role: role, Status: http.StatusOK, in: reflect.TypeFor[In](), out: reflect.TypeFor[Out]()}, do}
	if rest, creates := strings.CutPrefix(pattern, "+"); creates {
		pattern, r.Status = rest, http.StatusCreated
	}
	r.Method, r.Path, _ = strings.Cut(pattern, " ")
	r.serve = func(w http.ResponseWriter, request *http.Request, a *admin.Admin) error {
		var in In
		if err := readInput(w, request, &r.Spec, &in); err != nil {
			return err
		}
		out, err := do(request.Context(), a, in)
		if err != nil {
			return err
		}
		return respond(request.Context(), w, r.Status, out)
	}
	specs = append(specs, &r.Spec)
	return r
}

func (s *Spec) hasBody() bool { return s.Method != http.MethodGet && s.Method != http.MethodDelete }

// A Conn is where routes run. It has one of the two.
type Conn struct {
	Local  *admin.Admin
	Remote *Remote
}

// Call runs the route.
func (r *Route[In, Out]) Call(ctx context.Context, c Conn, in In) (out Out, err error) {
	if c.Remote == nil {
		return r.do(ctx, c.Local, in)
	}
	err = exchange(ctx, c.Remote, &r.Spec, &in, &out)
	return out, err
}

// Nothing is the input of a route that takes none.
type Nothing struct{}

// Named is the input of a route about one thing.
type Named struct {
	Name string `path:"name" json:"-"`
}

// Removed is the result of a removal.
type Removed struct {
	Name string `json:"removed"`
}
