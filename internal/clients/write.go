package clients

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

var errChanged = errors.New("it has changed since it was read; run this again, with its client closed if it keeps happening")

// ReadOnly returns an error if the file's mode says not to change it, which a rename would not heed.
func (f *File) ReadOnly() error {
	if info, err := os.Stat(f.Path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is read-only; make it writable, and run this again", f.Path)
	}
	return nil
}

// Write replaces the file, through any symbolic link, unless it has changed since it was read.
func (c *Change) Write() error {
	if err := c.File.ReadOnly(); err != nil {
		return err
	}
	path, err := filepath.EvalSymlinks(c.File.Path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	unchanged := func() error {
		if data, err := readFile(path); err != nil || bytes.Equal(data, c.File.data) {
			return err
		}
		return errChanged
	}
	if links(path, info) == 1 {
		return replace(path, c.data, info.Mode().Perm(), info, unchanged)
	}
	// A rename would part the file from its other names, so this one write is not atomic.
	if err := unchanged(); err != nil {
		return err
	}
	if err = overwrite(path, c.data); err != nil && unchanged() != nil {
		err = errors.Join(err, overwrite(path, c.File.data))
	}
	return err
}

// replace writes beside path and, if ready has no objection at the last moment, renames.
func replace(path string, data []byte, mode fs.FileMode, owner fs.FileInfo, ready func() error) error {
	temporary, err := os.CreateTemp(filepath.Dir(path), ".sluice-*")
	if err != nil {
		return fmt.Errorf("its folder cannot be written: %w", err)
	}
	defer os.Remove(temporary.Name())
	keepOwner(temporary, owner)
	_, err = temporary.Write(data)
	if err = errors.Join(err, temporary.Chmod(mode), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	if err := ready(); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}

func overwrite(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = errors.Join(file.Truncate(int64(len(data))), file.Sync())
	}
	return errors.Join(err, file.Close())
}
