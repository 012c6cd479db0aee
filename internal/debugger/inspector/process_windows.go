package inspector

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/sluice/sluice/internal/debugger/session"
)

var errNoSignals = fmt.Errorf("%w on Windows", session.ErrUnsupported)

func executable(context.Context, int) (string, error)          { return "", errNoSignals }
func openInspector(int) error                                  { return errNoSignals }
func listeners(context.Context, int) ([]netip.AddrPort, error) { return nil, errNoSignals }
