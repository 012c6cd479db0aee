package cli

import (
	"github.com/sluice/sluice/internal/debugger/dap"
	"github.com/sluice/sluice/internal/debugger/gdbmi"
	"github.com/sluice/sluice/internal/debugger/inspector"
	"github.com/sluice/sluice/internal/debugger/session"
)

// backends are the debuggers that Sluice drives.
func backends(allowOpenPort bool) []session.Offer {
	return []session.Offer{
		{Name: "debugpy", Debugs: "Python", Backend: dap.Python()},
		{Name: "delve", Debugs: "Go", Backend: dap.Delve()},
		{Name: "lldb", Debugs: "C, C++ and Rust", Backend: dap.LLDB()},

		{Name: "gdb", Debugs: "C, C++, Rust and core files", Backend: gdbmi.GDB()},
		{Name: "wine", Debugs: "Windows programs", Backend: gdbmi.Wine(gdbmi.WineOptions{AllowOpenPort: allowOpenPort})},
		{Name: "rr", Debugs: "recorded runs, backwards too", Backend: gdbmi.TimeTravel()},

		{Name: "node", Debugs: "JavaScript and TypeScript", Backend: inspector.Node()},
	}
}
