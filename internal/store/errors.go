package store

import (
	"context"
	"errors"
	"fmt"
)

// An Error is a failure of the store. Cause is fit for an agent to read; the
// place and the way out are for a person.
type Error struct {
	Cause  string
	Place  string
	WayOut string
	err    error
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s; %s", e.Place, e.Cause, e.WayOut) }
func (e *Error) Unwrap() error { return e.err }

var (
	errTooOld  = errors.New("the store is newer than this process")
	errForeign = errors.New("not Sluice's database")
	errMoved   = errors.New("the database was moved")
	errDamaged = errors.New("a record is damaged")
	errClosed  = errors.New("the store is closed")
)

// explain turns a failure into an [*Error].
func (s *Store) explain(err error) error {
	if _, explained := errors.AsType[*Error](err); err == nil || explained || errors.Is(err, context.Canceled) {
		return err
	}
	return s.engine.explain(err)
}

func (e *Error) explainVersion() bool {
	if errors.Is(e.err, errTooOld) {
		e.Cause = "a newer Sluice has upgraded the store, and this process needs a restart"
		e.WayOut = "restart it, or the MCP client that started it, with the newer Sluice"
	}
	return e.Cause != ""
}

// CauseOf returns what an agent may hear of a failure.
func CauseOf(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Cause
	}
	return "the store failed"
}
