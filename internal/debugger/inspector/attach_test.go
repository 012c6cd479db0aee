//go:build unix

package inspector

import (
	"bufio"
	"fmt"
	"net/http"
	"net/netip"
	"os/exec"
	"testing"

	"github.com/sluice/sluice/internal/debugger/session"
)

const echoJS = `process.stdin.on("data", line => {
  process.stdout.write(line);
});
console.log("ready");`

// echoing starts a program that repeats its input, and returns a way to send a line and a way to wait for it.
func echoing(t *testing.T, dir string, command ...string) (pid int, send, await func(line string)) {
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	in, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	lines := bufio.NewScanner(out)
	return cmd.Process.Pid, func(line string) { fmt.Fprintln(in, line) }, func(line string) {
		t.Helper()
		lines.Scan()
		equal(t, lines.Text(), line)
	}
}

func TestWhatWasAttachedToRunsOn(t *testing.T) {
	for _, c := range []struct {
		name, flag string
		byPort     bool
		listening  int
	}{
		{"port", "--inspect=127.0.0.1:0", true, 1},
		{"pid", "--inspect-port=0", false, 0},
		{"pid with an open inspector", "--inspect=127.0.0.1:0", false, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := project(t, "echo.js", echoJS)
			pid, send, await := echoing(t, dir, "node", c.flag, "echo.js")
			await("ready")
			target := session.Target{Mode: session.Attach, Dir: dir, PID: pid}
			if c.byPort {
				addresses, err := listeners(t.Context(), pid)
				check(t, err)
				target.PID, target.Host, target.Port = 0, "127.0.0.1", int(addresses[0].Port())
			}
			for range 2 {
				r := begin(t, target, at(dir, "echo.js", 2))
				send("stopped")
				r.expect("echo.js:2 ")
				r.Close()
				await("stopped")
				for range 2 { // so that its event loop has come round
					send("free")
					await("free")
				}
				addresses, err := listeners(t.Context(), pid)
				check(t, err)
				equal(t, fmt.Sprint(len(addresses)), fmt.Sprint(c.listening))
			}
		})
	}
}

func TestOnlyNodeIsSignalled(t *testing.T) {
	pid, send, await := echoing(t, t.TempDir(), "cat")
	_, err := Node().Open(t.Context(), session.Target{Mode: session.Attach, PID: pid}, &run{})
	contains(t, fmt.Sprint(err), "not Node.js")
	send("alive")
	await("alive")
}

func TestAttachGoesNowhereElse(t *testing.T) {
	other, requests := counting(t, nil)
	for _, answer := range []http.HandlerFunc{
		func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.URL, http.StatusFound) },
		func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `[{"webSocketDebuggerUrl": "ws://%s/id"}]`, other.Listener.Addr())
		},
	} {
		server, _ := counting(t, answer)
		port := netip.MustParseAddrPort(server.Listener.Addr().String()).Port()
		_, err := Node().Open(t.Context(), session.Target{Mode: session.Attach, Host: "127.0.0.1", Port: int(port)}, &run{})
		contains(t, fmt.Sprint(err), "inspector")
	}
	equal(t, fmt.Sprint(requests.Load()), "0")
}
