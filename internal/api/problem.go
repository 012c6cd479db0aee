package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
)

// A Problem is an error as RFC 9457 has it.
type Problem struct {
	Type   string  `json:"type"`
	Title  string  `json:"title"`
	Status int     `json:"status"`
	Detail string  `json:"detail"`
	Field  string  `json:"field,omitzero" jsonschema:"The input that is to blame."`
	Errors []Fault `json:"errors,omitempty" jsonschema:"Why a policy does not load."`
	// Approval is the one that could not be answered.
	Approval *store.Approval `json:"approval,omitzero" jsonschema:"The request that can no longer be answered."`
}

// A Fault is one reason why a policy does not load.
type Fault struct {
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

// Error words a late answer anew, so that its times are in the reader's zone.
func (p *Problem) Error() string {
	if settled := p.Unwrap(); settled != nil {
		return settled.Error()
	}
	return p.Detail
}

// Unwrap lets a remote caller tell a late answer as a local one does.
func (p *Problem) Unwrap() error {
	if p.Approval == nil {
		return nil
	}
	return admin.SettledError{Approval: p.Approval}
}

func newProblem(status int, format string, args ...any) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

func malformed(field, format string, args ...any) *Problem {
	p := newProblem(http.StatusBadRequest, format, args...)
	p.Field = fmt.Sprintf("%.80s", field)
	return p
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// ProblemOf gives an error of admin its status.
func ProblemOf(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	status, field := http.StatusUnprocessableEntity, admin.FieldOf(err)
	switch {
	case is[*store.Error](err), errors.Is(err, context.Canceled):
		status = http.StatusServiceUnavailable
	case errors.Is(err, admin.ErrNoCommands), errors.Is(err, admin.ErrOwnCall):
		status = http.StatusForbidden
	case is[admin.ConflictError](err), is[admin.SettledError](err):
		status = http.StatusConflict
	case is[admin.UpstreamError](err):
		status = http.StatusBadGateway
	case is[*admin.NotFoundError](err) && field == "":
		status = http.StatusNotFound
	}
	p := newProblem(status, "%s", err)
	if settled, ok := errors.AsType[admin.SettledError](err); ok {
		p.Approval = settled.Approval
	}
	if faults, ok := errors.AsType[*policy.LoadError](err); ok {
		for _, f := range faults.Problems {
			p.Errors = append(p.Errors, Fault{f.At.Line, f.At.Column, f.Message})
		}
	}
	p.Field = field
	return p
}

// Refuse answers a request with a problem.
func Refuse(w http.ResponseWriter, status int, detail string) {
	newProblem(status, "%s", detail).write(w)
}

func (p *Problem) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	_ = json.MarshalWrite(w, p, lenient) // the client has gone
}

// lenient lets logged arguments through as they are: two keys may have been masked into one.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
