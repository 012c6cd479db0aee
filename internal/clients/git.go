package clients

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// inWorkTree reports whether a repository encloses path, which need not exist.
func inWorkTree(path string) bool {
	for {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if _, err := os.Stat(filepath.Join(path, ".git")); err == nil {
			return true
		} else if filepath.Dir(path) == path {
			return false
		}
		path = filepath.Dir(path)
	}
}

// gitSays asks git a yes-or-no question about a file in a work tree. Without an answer it returns otherwise.
func gitSays(path string, otherwise bool, question ...string) bool {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	// A repository's own config could name a program as its file monitor.
	args := append([]string{"-c", "core.fsmonitor=false", "-C", filepath.Dir(path)}, question...)
	err := exec.Command("git", append(args, "--", filepath.Base(path))...).Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); err == nil || ok && exit.ExitCode() == 1 {
		return err == nil
	}
	return otherwise
}

// shared reports whether git tracks the file or, in a project, would once it is added.
func (f *File) shared() bool {
	if !inWorkTree(f.Path) {
		return false
	} else if f.InProject() {
		return !gitSays(f.Path, false, "check-ignore", "--quiet")
	}
	return gitSays(f.Path, true, "ls-files", "--error-unmatch")
}
