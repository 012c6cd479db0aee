package clients

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/sluice/sluice/internal/rewrite"
)

// A Change is a file's new text, not yet written.
type Change struct {
	File *File
	data []byte
	root *node
}

// Change begins a change of the file as it was read.
func (f *File) Change() *Change { return &Change{File: f, data: f.data, root: f.root} }

// Empty reports whether the text is still that of the file.
func (c *Change) Empty() bool { return bytes.Equal(c.data, c.File.data) }

// Protect puts g in front of the entry. After an error the change is as before.
func (c *Change) Protect(e *Entry, g Guard) error {
	return c.edit(e, &g, func(d *draft) {
		if e.Remote() {
			d.wrapRemote(e, g)
		} else {
			d.wrap(g)
		}
	})
}

// Unprotect takes the guard out of the entry, and needs only its text for that.
// After an error the change is as before.
func (c *Change) Unprotect(e *Entry) error {
	if c.now(e, c.root).Guard == nil { // Rewind has done it
		return nil
	}
	return c.edit(e, nil, func(d *draft) {
		if e.Remote() {
			d.unwrapRemote(e)
		} else {
			d.unwrap()
		}
	})
}

// edit keeps the steps' work only if the result reads as the same server, behind the wanted guard.
func (c *Change) edit(e *Entry, want *Guard, steps func(*draft)) error {
	d := &draft{path: c.File.Path, entry: e.path, data: c.data, root: c.root}
	if steps(d); d.err != nil {
		return d.err
	}
	if got := c.now(e, d.root); !reflect.DeepEqual(got.server, e.server) || want != nil && !reflect.DeepEqual(got.Guard, want) {
		return errLayout
	}
	c.data, c.root = d.data, d.root
	return nil
}

// now reads the entry from another text of its file.
func (c *Change) now(e *Entry, root *node) *Entry {
	n := root.at(e.path...)
	if n == nil {
		return &Entry{}
	}
	return c.File.entry(n, e.Project, e.path)
}

// Rewind goes back through the backups for as long as the text is exactly what
// protect wrote, and only the given entries lose their guard by it.
func (c *Change) Rewind(backups Backups, entries []*Entry) {
	for {
		data, err := rewrite.Read(backups.path(c.File, c.data, BeforeProtect))
		if err != nil {
			return
		}
		root, err := parse(c.File.Path, data)
		if err != nil {
			return
		}
		freed := 0
		for _, e := range c.File.Entries {
			current, earlier := c.now(e, c.root), c.now(e, root)
			loses := current.Guard != nil && earlier.Guard == nil
			if !reflect.DeepEqual(current.server, earlier.server) || loses && !slices.Contains(entries, e) || current.Guard == nil && earlier.Guard != nil {
				return
			} else if loses {
				freed++
			}
		}
		if freed == 0 {
			return
		}
		c.data, c.root = data, root
	}
}

// Write replaces the file, unless it has changed since it was read.
func (c *Change) Write() error {
	err := rewrite.File(c.File.Path, c.File.data, c.data)
	if errors.Is(err, rewrite.ErrChanged) {
		return fmt.Errorf("%w; run this again, with its client closed if it keeps happening", err)
	}
	return err
}
