//go:build unix

package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A patient is a home folder with a project in it, and no debugger on its PATH.
type patient struct{ *home }

func newPatient(t *testing.T) patient {
	t.Helper()
	p := patient{newHome(t, allowAll)}
	p.env = append(p.env, "HOME="+p.dir, "XDG_CONFIG_HOME=", "CODEX_HOME=", "CLAUDE_CONFIG_DIR=", "SLUICE_KEY_FILE=", "PATH="+filepath.Dir(must(exec.LookPath("sluice"))(t)))
	check(t, os.Mkdir(p.path("project"), 0o700))
	return p
}

func (p patient) path(name string) string { return filepath.Join(p.dir, name) }

func (p patient) put(name, text string) {
	p.t.Helper()
	check(p.t, os.MkdirAll(filepath.Dir(p.path(name)), 0o700))
	check(p.t, os.WriteFile(p.path(name), []byte(text), 0o700))
}

func (p patient) guarded(config, program, policy string) {
	p.put(config, fmt.Sprintf(`{"mcpServers":{"files":{"command":%q,"args":["run","-c",%q,"--name","files","--grant","cursor","--","server"]}}}`, program, policy))
}

func (p patient) doctor(flags ...string) (out []byte, status int) {
	cmd := p.command(append([]string{"doctor"}, flags...)...)
	cmd.Dir = p.path("project")
	out, _ = cmd.CombinedOutput()
	return out, cmd.ProcessState.ExitCode()
}

func (p patient) is(status int, parts ...string) {
	p.t.Helper()
	out, got := p.doctor()
	if tellsInOrder(p.t, string(out), parts...); got != status {
		p.t.Fatalf("exit status %d, want %d\n%s", got, status, out)
	}
}

func (p patient) lacks(name string) {
	p.t.Helper()
	if _, err := os.Stat(p.path(name)); err == nil {
		p.t.Errorf("%s was made", name)
	}
}

func TestDoctorMakesNothingAndForgivesMissingDebuggers(t *testing.T) {
	t.Parallel()
	p := newPatient(t)
	p.is(0, "missing node", "install: ", "no store yet", "sluice protect", "No problem")
	p.lacks("state")
	p.output("status")
	p.is(0, "ok folder", "ok mode", "ok key", "ok log")
	p.lacks("state/key")
}

func TestDoctorExaminesTheStateFolder(t *testing.T) {
	t.Parallel()
	p := newPatient(t)
	p.output("server", "add", "files", "--", "sdk-server")
	p.put("ask.yaml", `{version: 1, default: require_approval}`)
	_ = p.command("call", "-c", p.path("ask.yaml"), "--hold", "0", "echo", "--", "sdk-server").Run() // it is left pending
	p.is(0, "secrets of 1 server", "intact, with 1 call", "1 call waiting", "sluice approval watch")

	check(t, os.Chmod(p.path("state/key"), 0o644))
	p.is(1, "problem mode", "chmod 600", "Found 1 problem")
	check(t, os.Remove(p.path("state/key")))
	p.is(1, "problem key", "restore the right one")
	p.put("state/key", strings.Repeat("ab", 32))
	p.is(1, "problem key", "wrong key")

	db := must(sql.Open("sqlite", p.path("state/sluice.db")))(t)
	must(db.Exec(`DELETE FROM log WHERE id = 1`))(t)
	check(t, db.Close())
	p.is(1, "problem log", "sluice log verify")
	p.put("state/sluice.db", strings.Repeat("no database ", 1000))
	p.is(1, "problem folder", "sluice.db")
}

func TestDoctorExaminesProtectedClients(t *testing.T) {
	t.Parallel()
	const config = ".cursor/mcp.json"
	p := newPatient(t)
	p.put("bin/sluice", "#!/bin/sh\nexec "+must(exec.LookPath("sluice"))(t)+` "$@"`)
	p.guarded(config, p.path("bin/sluice"), p.policy)
	p.is(0, "ok Cursor, files")
	p.put("bin/sluice", "#!/bin/sh\necho hello")
	p.is(1, "does not run as Sluice", "hello")
	check(t, os.Remove(p.path("bin/sluice")))
	p.is(1, "cannot be started", p.path(config))

	p.guarded(config, "sluice", p.path("other.yaml"))
	p.is(1, "other.yaml is not there", "sluice scan")
	p.put("other.yaml", `{version: 1, default: alow}`)
	p.is(1, "other.yaml:1:", "sluice validate")
	p.put(config, `{"mcpServers":`)
	p.is(1, "problem Cursor", "cannot be read")

	var report struct {
		Sound   bool
		Clients []struct {
			Status string
			WayOut string `json:"way_out"`
		}
	}
	out, status := p.doctor("--json")
	check(t, json.Unmarshal(out, &report))
	if status != 1 || report.Sound || len(report.Clients) != 1 || report.Clients[0].Status != "problem" || report.Clients[0].WayOut == "" {
		t.Errorf("exit status %d\n%s", status, out)
	}
}

func TestDoctorExaminesAProjectWithoutRunningItsCode(t *testing.T) {
	t.Parallel()
	p := newPatient(t)
	p.put("project/sluice", "#!/bin/sh\necho > "+p.path("ran"))
	p.guarded("project/.cursor/mcp.json", "${workspaceFolder}/sluice", "${workspaceFolder}/.sluice/files.yaml")
	p.is(1, "was not tried", p.path("project/.sluice/files.yaml")+" is not there")
	p.put("project/.sluice/files.yaml", allowAll)
	p.is(0, "was not tried", "files.yaml loads")
	p.lacks("ran")
}
