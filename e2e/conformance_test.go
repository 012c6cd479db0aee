//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// referenceURL starts the reference server on HTTP.
func referenceURL(h *home, stateless bool) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(h.t)
	address := listener.Addr().String()
	check(h.t, listener.Close())
	h.start(exec.Command(referenceServer(h.t), "-http="+address, fmt.Sprint("-stateless=", stateless)))
	eventually(h.t, "the reference server", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address + "/mcp"
}

var runStamp = regexp.MustCompile(`-\d{4}-\d\d-\d\dT.*$`)

// conformance runs the official suite, and returns "" or the failure of each check that passed or failed.
func conformance(t *testing.T, url, revision string) map[string]string {
	dir := t.TempDir()
	// Its exit status leaves some checks out, so the files are compared instead.
	out, _ := exec.Command(npmProgram(t, "conformance"), "server", "--url", url, "--requirements", revision, "-o", dir).CombinedOutput()
	results := readChecks(t, dir)
	if len(results) < 30 {
		t.Fatalf("the suite made only %d checks:\n%.3000s", len(results), out)
	}
	return results
}

func readChecks(t *testing.T, dir string) map[string]string {
	results := map[string]string{}
	for _, path := range must(filepath.Glob(dir + "/*/checks.json"))(t) {
		var checks []struct{ ID, Name, Status, ErrorMessage string }
		check(t, json.Unmarshal(must(os.ReadFile(path))(t), &checks))
		for _, c := range checks {
			name := runStamp.ReplaceAllString(filepath.Base(filepath.Dir(path)), "") + "/" + c.ID + "/" + c.Name
			switch c.Status {
			case "SUCCESS":
				results[name] += ""
			case "FAILURE", "WARNING":
				results[name] += c.Status + ": " + c.ErrorMessage
			}
		}
	}
	return results
}

func needConformance(t *testing.T) {
	if err := exec.Command("node", "-e", "process.exit(+(parseInt(process.versions.node) < 22))").Run(); err != nil && os.Getenv("CI") == "" || testing.Short() {
		t.Skip("the conformance suite needs Node.js 22 or later, and some time")
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	needConformance(t)
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			h := newHome(t, allowAll)
			direct := conformance(t, referenceURL(h, revision == "2026-07-28"), revision)
			for route, target := range map[string][]string{
				"a URL": {"--upstream", referenceURL(h, revision == "2026-07-28")}, "a command": {"--", referenceServer(t)},
			} {
				_, url := h.listen(append([]string{"run", "-c", h.policy, "--transport", "http", "--max-children-per-grant=128"}, target...)...)
				through, passed := conformance(t, url, revision), 0
				for name, failure := range direct {
					got, ran := through[name]
					if !ran && route == "a command" && strings.Contains(name, "/server-sse-") {
						continue // a quick answer comes as JSON, and leaves no stream to check
					}
					if failure == "" && (got != "" || !ran) {
						t.Errorf("in front of %s, %s: %.400s (ran: %v)", route, name, got, ran)
					} else if failure == "" {
						passed++
					}
				}
				t.Logf("in front of %s: %d checks pass both ways, of %d", route, passed, len(direct))
			}
		})
	}
}
