package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sluice/sluice/internal/clients"
	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/visible"
)

// examineClients starts no server.
func examineClients(ctx context.Context) (found []finding) {
	machine, err := clients.ThisMachine()
	if err != nil {
		return []finding{{healthNote, "configs", "they cannot be looked for: " + err.Error(), "Set $HOME, and run this in a folder that exists."}}
	}
	files := clients.Find(machine)
	for _, f := range files {
		if f.Err != nil {
			found = append(found, finding{healthProblem, f.Client.Name, f.Path + " cannot be read: " + f.Err.Error(), "Mend the file; until then none of its servers can be checked."})
		}
	}
	tried := map[string]error{}
	for _, e := range clients.Protected(files) {
		if _, err := os.Stat(e.Project); e.Project != "" && errors.Is(err, fs.ErrNotExist) {
			continue // a client remembers projects long after they are gone
		}
		program, policyPath := e.GuardPaths()
		for _, f := range slices.Concat(examineProgram(ctx, e, program, tried), examinePolicy(e, policyPath)) {
			if f.Subject = e.File.Client.Name + ", " + e.Key; e.Disabled && f.Status == healthProblem {
				f.Status, f.Subject = healthNote, f.Subject+" (disabled)"
			}
			found = append(found, f)
		}
	}
	if found == nil {
		return []finding{{healthNote, "none", "no client's config runs Sluice", "`sluice protect` guards their servers."}}
	}
	return found
}

// examineProgram finds nothing if the entry's Sluice runs. tried remembers how each program did.
func examineProgram(ctx context.Context, e *clients.Entry, program string, tried map[string]error) []finding {
	wayOut := "Put Sluice there, or correct the command in " + e.File.Path + "."
	onPath := filepath.Base(program) == program
	if onPath {
		wayOut = "Add Sluice's folder to the PATH."
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return []finding{{Status: healthProblem, Detail: fmt.Sprintf("its command %s cannot be started: %v", program, errors.Unwrap(err)), WayOut: wayOut}}
	}
	if isThisProgram(path) {
		return nil
	}
	// A checkout may be a stranger's, and looking at it must not run its code.
	if e.File.InProject() && program != "sluice" {
		return []finding{{Status: healthNote, Detail: path + " is there, but was not tried, since a project's file names it", WayOut: "If you trust it, run: " + visible.Command([]string{path, "version"})}}
	}
	if _, known := tried[path]; !known {
		tried[path] = askVersion(ctx, path)
	}
	if err := tried[path]; err != nil {
		return []finding{{Status: healthProblem, Detail: fmt.Sprintf("its command %s does not run as Sluice: %v", path, err), WayOut: "Install Sluice there again, or correct the command in " + e.File.Path + "."}}
	}
	return nil
}

func isThisProgram(path string) bool {
	self, _ := os.Executable() // without it, Stat fails
	return clients.SameFile(self, path)
}

func askVersion(ctx context.Context, program string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "version", "--json")
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	var v version
	switch {
	case ctx.Err() != nil:
		return errors.New("it does not answer")
	case err != nil:
		return err
	case json.Unmarshal(out, &v) != nil || v.Version == "":
		return fmt.Errorf("asked for its version, it says %.60q", out)
	}
	return nil
}

func examinePolicy(e *clients.Entry, path string) []finding {
	file := gate.PolicyFile{Path: path, MaxBytes: policy.MaxBytes}
	p, err := file.Load()
	if _, statErr := os.Stat(path); errors.Is(statErr, fs.ErrNotExist) {
		return []finding{{Status: healthProblem, Detail: "its policy " + path + " is not there", WayOut: "Restore it, write a new one with `sluice scan -o`, or take the guard out of " + e.File.Path + " with `sluice unprotect`."}}
	} else if err != nil {
		return []finding{{Status: healthProblem, Detail: "its policy does not load\n" + err.Error(), WayOut: "Mend it, and check with: " + visible.Command([]string{"sluice", "validate", "-c", path})}}
	}
	if len(p.Warnings) == 0 {
		return []finding{{Status: healthOK, Detail: "its policy " + path + " loads"}}
	}
	lines := []string{"its policy loads, with " + visible.Count(len(p.Warnings), "warning")}
	for _, warning := range p.Warnings {
		lines = append(lines, warning.String())
	}
	return []finding{{Status: healthNote, Detail: strings.Join(lines, "\n")}}
}
