//go:build !linux

package gdbmi

import (
	"os"

	"github.com/sluice/sluice/internal/debugger/session"
)

// probeGDB keeps every session from opening on these systems.

func freeze(int) error                    { return session.ErrUnsupported }
func thaw(int)                            {}
func signalName(int) string               { return "" }
func namedPipe(string) (*os.File, error)  { return nil, probeGDB().Err() }
func relay(*os.File, func(string)) func() { return func() {} }
