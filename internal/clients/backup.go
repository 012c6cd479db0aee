package clients

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/rewrite"
)

// Backups is the folder that keeps configs as they were before each change.
type Backups string

// An Occasion is the command that a backup was made for.
type Occasion string

// The occasions.
const (
	BeforeProtect   Occasion = "before-protect"
	BeforeUnprotect Occasion = "before-unprotect"
)

// BackupsFor keeps backups with the state, unless that is in a git work tree: they hold secrets.
func BackupsFor(m Machine, stateDir string) Backups {
	if spare := filepath.Join(m.folder("XDG_CACHE_HOME", ".cache"), "sluice"); stateDir == "" || inWorkTree(stateDir) && !inWorkTree(spare) {
		stateDir = spare
	}
	return Backups(filepath.Join(stateDir, "backups"))
}

// path names a backup for the text that replaced it, so that only an unedited file leads back to it.
func (b Backups) path(f *File, after []byte, occasion Occasion) string {
	sum := sha256.Sum256(slices.Concat([]byte(f.Path), []byte{0}, after))
	return filepath.Join(string(b), fmt.Sprintf("%s-%x-%s-%s", f.Client.ID, sum[:8], occasion, strings.TrimPrefix(filepath.Base(f.Path), ".")))
}

// Keep saves the file as it was before the change, and returns where.
func (b Backups) Keep(c *Change, occasion Occasion) (string, error) {
	info, err := os.Stat(c.File.Path)
	if err == nil {
		err = os.MkdirAll(string(b), 0o700)
	}
	if err == nil && inWorkTree(string(b)) { // the whole home folder is one
		err = os.WriteFile(filepath.Join(string(b), ".gitignore"), []byte("*\n"), 0o600)
	}
	path := b.path(c.File, c.data, occasion)
	if err == nil {
		err = rewrite.Beside(path, c.File.data, info.Mode().Perm()&0o600, info, func() error { return nil })
	}
	if err != nil {
		return "", fmt.Errorf("no backup can be made (%w); choose another folder with --state-dir", err)
	}
	return path, nil
}
