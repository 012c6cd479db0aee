package site

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// A file is made only when it is written, so that a large site is never whole in memory.
type file struct {
	name    string // within the site, with slashes
	content func() ([]byte, error)
}

// pageFile names a tool's page. The digest keeps apart names that differ only by case or
// by what is left out, and no name that ends in one is a device on Windows.
func pageFile(tool string) string {
	const longest = 48
	words := strings.FieldsFunc(strings.ToLower(tool), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' })
	digest := sha256.Sum256([]byte(tool))
	return fmt.Sprintf("%s/%.*s-%x.html", toolsFolder, longest, cmp.Or(strings.Join(words, "-"), "tool"), digest[:10])
}

// seal returns a file's last line, which shows that a report wrote this content under this name.
// Unlike a list of files, it stays true when a run is cut short, or a file is edited or copied.
func seal(name string, content []byte) []byte {
	digest := sha256.Sum256(content)
	digest = sha256.Sum256(append(digest[:], name...))
	format := "/* %s %x */\n"
	switch path.Ext(name) {
	case ".html":
		format = "<!-- %s %x -->\n"
	case ".yaml":
		format = "# %s %x\n"
	}
	return fmt.Appendf(nil, format, "written by sluice scan", digest[:8])
}

// A folder is the path of a site.
type folder string

func (dir folder) path(name string) string {
	return filepath.Join(string(dir), filepath.FromSlash(name))
}

// claim returns nil if name is free, or is just as a report left it.
func (dir folder) claim(name string) error {
	info, err := os.Lstat(dir.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		text, err := os.ReadFile(dir.path(name))
		if err != nil {
			return err
		}
		if end := len(text) - len(seal(name, nil)); end >= 0 && bytes.Equal(text[end:], seal(name, text[:end])) {
			return nil
		}
	}
	return fmt.Errorf("%s was not written by a report, or has been changed since; move it, or name another folder", dir.path(name))
}

func (dir folder) write(f file) error {
	content, err := f.content()
	if err != nil {
		return err
	}
	// A new file, so that a hard link to the old one keeps its content.
	target := dir.path(f.name)
	if err := os.Remove(target); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = out.Write(append(content, seal(f.name, content)...))
	if err = cmp.Or(err, out.Close()); err != nil {
		return errors.Join(err, os.Remove(target)) // without its seal it would stop the next run
	}
	return nil
}

func (dir folder) removeStale(current []file) error {
	keep := make(map[string]bool, len(current))
	for _, f := range current {
		keep[f.name] = true
	}
	entries, err := os.ReadDir(dir.path(toolsFolder))
	for _, entry := range entries {
		if name := path.Join(toolsFolder, entry.Name()); !keep[name] && path.Ext(name) == ".html" && dir.claim(name) == nil {
			err = cmp.Or(err, os.Remove(dir.path(name)))
		}
	}
	return err
}

func (dir folder) replace(files []file) error {
	subfolders := []string{dir.path(toolsFolder), dir.path("assets")}
	for _, sub := range subfolders {
		if info, err := os.Lstat(sub); err == nil && !info.IsDir() {
			return fmt.Errorf("%s is a file or a link, where the report needs a folder; move it, or name another folder", sub)
		}
	}
	if info, err := os.Stat(string(dir)); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file; name a folder", dir)
	}
	if err := each(files, func(f file) error { return dir.claim(f.name) }); err != nil {
		return err
	}
	for _, sub := range subfolders {
		if err := os.MkdirAll(sub, 0o777); err != nil {
			return err
		}
	}
	if err := each(files, dir.write); err != nil {
		return err
	}
	return dir.removeStale(files)
}

// each shares the files among the processors, and returns the error of the earliest.
func each(files []file, do func(file) error) error {
	parts := slices.Collect(slices.Chunk(files, 1+len(files)/runtime.GOMAXPROCS(0)))
	errs := make([]error, len(parts))
	var workers sync.WaitGroup
	for i, part := range parts {
		workers.Go(func() {
			for _, f := range part {
				if errs[i] = do(f); errs[i] != nil {
					return
				}
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}
