package clients

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
)

// An Install is where Sluice is on this machine.
type Install struct {
	Program  string // its whole path
	StateDir string
	// StateChosen says that a flag or a variable chose the state folder, which a client would not pass on.
	StateChosen bool
}

// Guard says how to spell Sluice in the entry, for the server of this name, and where its policy lies.
func (in Install) Guard(e *Entry, name string) (g Guard, policy string, err error) {
	m, client := e.File.machine, e.File.Client
	g = Guard{Sluice: in.Program, Name: name, Grant: client.ID}
	movesState := func(s setting) bool {
		return slices.Contains([]string{"HOME", "USERPROFILE", "XDG_STATE_HOME", "SLUICE_HOME"}, s.name)
	}
	if in.StateChosen || slices.ContainsFunc(e.server.env, movesState) {
		g.StateDir = in.StateDir
	}
	policy = filepath.Join(m.ConfigDir(), "sluice", "policies", name+".yaml")
	if e.File.InProject() {
		policy = filepath.Join(m.Project, ".sluice", name+".yaml")
	}
	g.Policy = policy

	switch onPath := e.findsSluice(); {
	case !e.File.shared():
	case e.File.InProject() && onPath:
		g.Sluice, g.StateDir = "sluice", ""
		g.Policy, err = e.projectPath(policy)
	case e.File.InProject():
		err = fmt.Errorf("git shares its file, so the entry must say plain sluice, which is not on its PATH; add %s to that", filepath.Dir(in.Program))
	default: // a file of the user's, in a repository of dotfiles
		for _, path := range []*string{&g.Sluice, &g.Policy, &g.StateDir} {
			switch rest, inside := below(m.Home, *path); {
			case *path == "":
			case inside && client.homeRef != "" && (client != claudeCode || m.OS != "windows"):
				*path = client.homeRef + "/" + rest
			case path == &g.Sluice && onPath:
				*path = "sluice"
			default:
				err = fmt.Errorf("git tracks its file, and %s has no way to name %s there that holds on other machines; put `sluice run` in by hand", client.Name, *path)
			}
		}
	}
	return g, policy, err
}

func below(dir, path string) (rest string, inside bool) {
	rest, err := filepath.Rel(dir, path)
	return filepath.ToSlash(rest), err == nil && filepath.IsLocal(rest)
}

// projectPath spells a path in the project so that it holds wherever the project is checked out.
func (e *Entry) projectPath(path string) (string, error) {
	if ref := e.File.Client.projectRef; ref != "" {
		rest, _ := below(e.Project, path)
		return ref + "/" + rest, nil
	}
	// The client starts Sluice in the server's folder, and there ".." is the real parent.
	dir, errDir := filepath.EvalSymlinks((&expander{entry: e}).dir())
	project, errProject := filepath.EvalSymlinks(e.Project)
	if _, inside := below(project, dir); !inside || errDir != nil || errProject != nil {
		return "", errors.New("its cwd is not a folder of the project, so no path to a policy would hold on other machines")
	}
	rest, _ := below(e.Project, path)
	rest, _ = below(dir, filepath.Join(project, rest))
	return rest, nil
}

// findsSluice reports whether plain sluice is on the PATH, which may be the entry's own.
func (e *Entry) findsSluice() bool {
	path := e.File.machine.getenv("PATH")
	if own := valueOf(e.server.env, "PATH"); own != "" {
		path = (&expander{entry: e}).expand(own)
	}
	return slices.ContainsFunc(filepath.SplitList(path), func(dir string) bool {
		_, err := exec.LookPath(filepath.Join(dir, "sluice"))
		return err == nil && filepath.IsAbs(dir)
	})
}
