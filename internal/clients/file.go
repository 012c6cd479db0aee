package clients

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"

	"github.com/sluice/sluice/internal/rewrite"
)

// A File is one client's config.
type File struct {
	Client  *Client
	Path    string
	Entries []*Entry
	// Err says why the file cannot be read. It then has no entries.
	Err error

	machine Machine
	project string   // empty for the user's own file
	table   []string // the keys that lead to the servers
	data    []byte
	root    *node
}

// InProject reports whether the file lies in the project, where others may share it.
func (f *File) InProject() bool { return f.project != "" }

// HoldsLocalScope reports the user's file in which Claude Code also keeps servers for single folders.
func (f *File) HoldsLocalScope() bool { return f.Client == claudeCode && !f.InProject() }

// Find reads the configs that exist: the user's, and those of the current folder.
func Find(m Machine) (files []*File) {
	for _, f := range m.places() {
		if _, err := os.Stat(f.Path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			continue
		}
		// One file may have two names: by a link, or because the current folder is the home folder.
		if !slices.ContainsFunc(files, func(seen *File) bool { return slices.Equal(seen.table, f.table) && SameFile(seen.Path, f.Path) }) {
			f.Err = f.read()
			files = append(files, f)
		}
	}
	markSwitchedOff(m, files)
	return files
}

// Protected lists the entries that run Sluice, each with its [Guard].
func Protected(files []*File) (entries []*Entry) {
	for _, f := range files {
		for _, e := range f.Entries {
			if e.Guard != nil {
				entries = append(entries, e)
			}
		}
	}
	return entries
}

// SameFile reports whether two paths lead to one file, which exists.
func SameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// ReadOnly returns an error if the file's mode says not to change it.
func (f *File) ReadOnly() error { return rewrite.ReadOnly(f.Path) }

func (f *File) read() error {
	data, err := rewrite.Read(f.Path)
	if err != nil {
		return fmt.Errorf("it cannot be read: %w", err)
	}
	return f.take(data)
}

func (f *File) take(data []byte) (err error) {
	if f.data = data; slices.Contains(data, 0) {
		return errors.New("it is not text in UTF-8; save it as that, and run this again")
	}
	if f.root, err = parse(f.Path, f.data); err != nil {
		return fmt.Errorf("it does not parse (%w); mend it, and run this again", err)
	}
	f.Entries = f.entriesOf(f.root)
	return nil
}

func (f *File) entriesOf(root *node) (entries []*Entry) {
	add := func(project string, table ...string) {
		for _, n := range root.at(table...).members() {
			entries = append(entries, f.entry(n, project, slices.Concat(table, []string{n.key})))
		}
	}
	add(f.project, f.table...)
	if f.HoldsLocalScope() {
		for _, local := range root.at("projects").members() {
			add(filepath.Clean(local.key), "projects", local.key, f.Client.key)
		}
	}
	return entries
}

// Refresh takes in what a client has saved since the file was read, if that left its servers as they were.
func (f *File) Refresh() {
	now := *f
	same := func(a, b *Entry) bool {
		return slices.Equal(a.path, b.path) && reflect.DeepEqual(a.server, b.server) && reflect.DeepEqual(a.Guard, b.Guard)
	}
	if now.read() == nil && slices.EqualFunc(f.Entries, now.Entries, same) {
		f.data, f.root = now.data, now.root
	}
}

// markSwitchedOff reads the lists, outside the entries, by which clients disable servers.
func markSwitchedOff(m Machine, files []*File) {
	var claudeShared, claudeOwn, geminiOff []string
	var geminiOnly *node
	for _, name := range []string{"settings.json", "settings.local.json"} {
		if data, err := rewrite.Read(filepath.Join(m.Project, ".claude", name)); err == nil {
			root, _ := parse(name, data) // Claude Code passes over a broken one too
			claudeShared = append(claudeShared, root.at("disabledMcpjsonServers").strings()...)
		}
	}
	for _, f := range files {
		switch f.Client {
		case claudeCode:
			for _, local := range f.root.at("projects").members() {
				if SameFile(local.key, m.Project) {
					claudeShared = append(claudeShared, local.at("disabledMcpjsonServers").strings()...)
					claudeOwn = append(claudeOwn, local.at("disabledMcpServers").strings()...)
				}
			}
		case gemini:
			geminiOff = append(geminiOff, f.root.at("mcp", "excluded").strings()...)
			if only := f.root.at("mcp", "allowed"); len(only.strings()) > 0 {
				geminiOnly = only
			}
		}
		for _, e := range f.Entries {
			listed := func(names []string) bool { return slices.Contains(names, e.Key) }
			e.Disabled = e.Disabled ||
				f.Client == claudeCode && (f.InProject() && listed(claudeShared) || e.Here() && listed(claudeOwn)) ||
				f.Client == gemini && (listed(geminiOff) || geminiOnly != nil && !listed(geminiOnly.strings()))
		}
	}
}
