package admin

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/draft"
	"github.com/sluice/sluice/internal/notice"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/transport"
)

// A NotFoundError reports a name that the store does not have.
type NotFoundError struct{ Kind, Name, Hint string }

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("there is no %s %.80q; %s", e.Kind, e.Name, e.Hint)
}

// A FieldError blames one input, named as in JSON.
type FieldError struct {
	Field string
	Err   error
}

func (e *FieldError) Error() string { return e.Err.Error() }
func (e *FieldError) Unwrap() error { return e.Err }

func invalid(field, format string, args ...any) error {
	return &FieldError{field, fmt.Errorf(format, args...)}
}

// FieldOf names the input that an error blames, if it blames one.
func FieldOf(err error) string {
	if e, ok := errors.AsType[*FieldError](err); ok {
		return e.Field
	} else if e, ok := errors.AsType[*transport.TargetError](err); ok {
		return e.Part
	} else if e, ok := errors.AsType[*notice.WebhookError](err); ok {
		return e.Part
	} else if e, ok := errors.AsType[*draft.FieldError](err); ok {
		return e.Field
	} else if _, ok := errors.AsType[*policy.LoadError](err); ok {
		return "text"
	}
	return ""
}

// A ConflictError refuses what would be right, were the store otherwise.
type ConflictError struct{ error }

func (e ConflictError) Unwrap() error { return e.error }

func conflict(format string, args ...any) error { return ConflictError{fmt.Errorf(format, args...)} }

func taken(format string, args ...any) error { return &FieldError{"name", conflict(format, args...)} }

// An UpstreamError is the failure of a server or a webhook that was tried.
type UpstreamError struct{ error }

func (e UpstreamError) Unwrap() error { return e.error }
