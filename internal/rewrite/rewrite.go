// Package rewrite replaces a file that a person also edits, and loses nothing of theirs.
package rewrite

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrChanged says that somebody else has written the file.
var ErrChanged = errors.New("it has changed since it was read")

// Read is os.ReadFile, but never waits on a pipe or a device.
func Read(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", path)
	}
	return os.ReadFile(path)
}

// ReadOnly returns an error if the file's mode says not to change it, which a rename would not heed.
func ReadOnly(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is read-only; make it writable, and try again", path)
	}
	return nil
}

// File puts data in the file, through any symbolic link, if it still holds was.
func File(path string, was, data []byte) error {
	if err := ReadOnly(path); err != nil {
		return err
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	unchanged := func() error {
		if now, err := Read(path); err != nil || bytes.Equal(now, was) {
			return err
		}
		return ErrChanged
	}
	if links(path, info) == 1 {
		return Beside(path, data, info.Mode().Perm(), info, unchanged)
	}
	// A rename would part the file from its other names, so this one write is not atomic.
	if err := unchanged(); err != nil {
		return err
	}
	if err = overwrite(path, data); err != nil && unchanged() != nil {
		err = errors.Join(err, overwrite(path, was))
	}
	return err
}

// Beside writes beside path and, if ready has no objection at the last moment, renames.
func Beside(path string, data []byte, mode fs.FileMode, owner fs.FileInfo, ready func() error) error {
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
