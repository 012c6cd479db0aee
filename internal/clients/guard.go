package clients

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// A Guard is the `sluice run` in front of a server, as its entry spells it.
type Guard struct {
	Sluice, Policy string
	Name, Grant    string
	StateDir       string // empty for the default
}

// A remote server's URL and headers move to the entry's env, which keeps them out of ps.
const (
	fromEnv        = "@env:"
	urlVariable    = "SLUICE_UPSTREAM"
	headerVariable = "SLUICE_HEADER_"
	// wasVariable holds the URL's key and the entry's type, for the way back.
	wasVariable  = "SLUICE_WAS"
	bearerHeader = "Authorization: Bearer " + fromEnv
)

func (g Guard) args() []string {
	args := []string{"run", "-c", g.Policy, "--name", g.Name, "--grant", g.Grant}
	if g.StateDir != "" {
		args = append(args, "--state-dir", g.StateDir)
	}
	return args
}

// flagValues reads every use of a flag, in both its spellings.
func flagValues(args []string, flag string) (values []string) {
	for i, arg := range args {
		if value, joined := strings.CutPrefix(arg, flag+"="); joined {
			values = append(values, value)
		} else if arg == flag && i+1 < len(args) {
			values = append(values, args[i+1])
		}
	}
	return values
}

// readGuard sees whether the entry's command is Sluice, and if so looks behind it.
func (e *Entry) readGuard() {
	program, own := e.server.command[0], e.server.command[1:]
	var inner []string
	if dash := slices.Index(own, "--"); dash >= 0 {
		own, inner = own[:dash], own[dash+1:]
	}
	flag := func(name string) string { return cmp.Or(flagValues(own, name)...) }
	g := &Guard{Sluice: program, Policy: cmp.Or(flag("-c"), flag("--config")), Name: flag("--name"), Grant: flag("--grant"), StateDir: flag("--state-dir")}
	named := slices.Contains([]string{"sluice", "sluice.exe", "sluice.cmd"}, strings.ToLower(program[strings.LastIndexAny(program, `/\`)+1:]))
	if g.Policy == "" || !named && (own[0] != "run" || !slices.Contains(IDs(), g.Grant)) {
		return
	}
	e.Guard, e.server.command = g, inner
	if env := e.server.env; len(inner) == 0 && flag("--upstream") == fromEnv+urlVariable {
		e.server = server{url: valueOf(env, urlVariable)}
		e.server.urlKey, e.server.transport, _ = strings.Cut(valueOf(env, wasVariable), " ")
		for _, header := range flagValues(own, "--header") {
			if variable, bearer := strings.CutPrefix(header, bearerHeader); bearer {
				e.server.bearerVariable = variable
			} else if name, variable, found := strings.Cut(header, ": "+fromEnv); found {
				e.server.headers = append(e.server.headers, setting{name, valueOf(env, variable)})
			}
		}
	}
}

// ByHand reports a guard that protect did not write, and that unprotect therefore leaves.
func (e *Entry) ByHand() bool {
	return !slices.Contains(IDs(), e.Guard.Grant) || len(e.server.command) == 0 && !slices.Contains(urlKeys, e.server.urlKey)
}

// GuardPaths returns the program and the policy of a protected entry, as its
// client would find them. A program without a folder is one on the PATH.
func (e *Entry) GuardPaths() (sluice, policy string) {
	x := &expander{entry: e}
	dir := x.dir()
	if sluice = x.expand(e.Guard.Sluice); filepath.Base(sluice) != sluice {
		sluice = within(dir, sluice)
	}
	return sluice, within(dir, x.expand(e.Guard.Policy))
}
