package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"time"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
)

// A PolicyFile is a policy on disk.
type PolicyFile struct {
	Path     string
	MaxBytes int

	text []byte // as last loaded or refused
}

// Load reads and compiles the file.
func (f *PolicyFile) Load() (p *policy.Policy, err error) {
	if f.text, err = f.Read(); err != nil {
		return nil, err
	}
	return policy.Load(f.Path, f.text, f.MaxBytes)
}

// Read returns the file's bytes, or enough of them to show that it is too large.
func (f *PolicyFile) Read() ([]byte, error) {
	var text []byte
	file, err := os.Open(f.Path)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, int64(f.MaxBytes)+1))
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read the policy %s: %w; check the path, and give a full one in an MCP client's config", f.Path, e.Err)
	}
	return text, err
}

// pollInterval is also how long a file must stay the same to count as saved:
// the first half of a policy can be a valid and more lenient one.
const pollInterval = 100 * time.Millisecond

// Follow keeps the gate's policy the same as a file that was loaded, until ctx
// is done. An edit that does not load changes nothing.
//
// It polls. Change events miss a swapped link, as in a Kubernetes ConfigMap, and
// do not cross into containers or network shares.
func (g *Gate) Follow(ctx context.Context, f *PolicyFile) {
	if info, err := os.Stat(f.Path); err == nil && !info.Mode().IsRegular() {
		<-ctx.Done() // a pipe can be read only once
		return
	}
	here := presence{gate: g, guard: store.Guard{ID: rand.Int64(), Server: g.Server, Grant: g.Grant, Path: f.Path}}
	here.keep()
	defer here.leave()
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	w := watcher{file: f, seen: f.text}
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
		}
		switch p, err := w.look(); {
		case err != nil:
			g.Logger.Error("the policy was not reloaded, and the old one stays in force:\n" + err.Error())
		case p != nil:
			g.SetPolicy(p)
			g.Logger.Info("reloaded the policy " + f.Path + map[bool]string{true: ", in shadow mode"}[g.shadows(p)])
			for _, warning := range p.Warnings {
				g.Logger.Warn(warning.String())
			}
		}
		here.keep()
	}
}

type watcher struct {
	file     *PolicyFile
	info     fs.FileInfo // of the file when it was last read
	seen     []byte
	failures int // in a row
}

// look returns a policy or an error once for each finished edit.
func (w *watcher) look() (*policy.Policy, error) {
	info, err := os.Stat(w.file.Path)
	if err == nil && w.unchanged(info) && bytes.Equal(w.seen, w.file.text) {
		return nil, nil
	}
	text, err := w.file.Read()
	if err != nil {
		const patience = 5 // editors remove a file for a moment
		if w.info, w.failures = nil, w.failures+1; w.failures != patience {
			err = nil
		}
		return nil, err
	}
	settled := bytes.Equal(text, w.seen)
	w.info, w.seen, w.failures = info, text, 0
	if !settled || bytes.Equal(text, w.file.text) {
		return nil, nil
	}
	w.file.text = text
	return policy.Load(w.file.Path, text, w.file.MaxBytes)
}

// unchanged does not trust a recent time stamp: some file systems keep only even seconds.
func (w *watcher) unchanged(info fs.FileInfo) bool {
	return w.info != nil && os.SameFile(w.info, info) && w.info.Size() == info.Size() &&
		w.info.ModTime().Equal(info.ModTime()) && time.Since(info.ModTime()).Abs() > 3*time.Second
}
