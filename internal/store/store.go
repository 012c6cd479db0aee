// Package store keeps counts, approvals and the log in SQLite, shared by every local process.
//
// [Store.Admit] is its heart: it takes a call's quotas and records the call in
// one transaction, before the call may run.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	_ "modernc.org/sqlite" // the driver
)

// Options tune a Store. The zero value works.
type Options struct {
	LockTimeout      time.Duration    // how long a write waits for other processes
	StoppedPerMinute int              // stopped calls of one grant that get a record of their own
	MaxPending       int              // calls of one grant that may wait for approval
	Now              func() time.Time // the clock
	Logger           *slog.Logger     // hears of writes that fail with nobody waiting
}

// Defaults of [Options].
const (
	DefaultLockTimeout      = 5 * time.Second
	DefaultStoppedPerMinute = 6000
	DefaultMaxPending       = 100
)

// A Store is safe for concurrent use.
type Store struct {
	options Options
	path    string
	db      *sql.DB // for reading; the writer has a connection of its own
	lobby   lobby

	writing   sync.Mutex // guards these three
	lastGroup int        // callers that the last commit served, or kept waiting
	writer    *writer
	stopped   tallies

	mu      sync.Mutex // guards the rest
	waiting []*admission
	backlog backlog
	flusher *time.Timer // set while a flush is due
	closed  bool
}

const fileName = "sluice.db"

// Open opens the store in the state folder dir. It makes both if need be, and migrates the store.
func Open(dir string, options Options) (*Store, error) {
	options.LockTimeout = cmp.Or(options.LockTimeout, DefaultLockTimeout)
	options.StoppedPerMinute = cmp.Or(options.StoppedPerMinute, DefaultStoppedPerMinute)
	options.MaxPending = cmp.Or(options.MaxPending, DefaultMaxPending)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	if options.Now == nil {
		options.Now = time.Now
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{options: options, path: filepath.Join(dir, fileName), stopped: tallies{}}
	if err := prepareFolder(dir); err != nil {
		return nil, err
	}
	if s.db, err = sql.Open("sqlite", dsn(s.path)); err != nil {
		return nil, s.explain(err)
	}
	s.db.SetMaxOpenConns(8) // strangers can cause reads
	if s.writer, err = openWriter(s.db, s.path, options); err != nil {
		return nil, errors.Join(s.explain(err), s.db.Close())
	}
	return s, nil
}

func dsn(path string) string {
	path = filepath.ToSlash(path)
	if !strings.HasPrefix(path, "/") {
		path = "/" + path // a drive letter
	}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(5000)"}).String()
}

// Close writes the outcomes that are still waiting, and releases the store.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	if s.flusher != nil {
		s.flusher.Stop()
	}
	closed := s.closed
	s.closed = true
	s.mu.Unlock()
	if closed {
		return nil
	}
	err := s.writeBacklog(true)
	return errors.Join(err, s.writer.close(), s.db.Close())
}

// write runs fn in a transaction.
func (s *Store) write(fn func(*tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.explain(s.writer.transact(fn))
}

// read runs fn on one snapshot of the store.
func (s *Store) read(ctx context.Context, fn func(*sql.Tx) error) error {
	snapshot, err := s.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return s.explain(err)
	}
	defer snapshot.Rollback() //nolint:errcheck // nothing was written
	if err = checkVersion(snapshot.QueryRowContext(ctx, "PRAGMA user_version")); err == nil {
		err = fn(snapshot)
	}
	return s.explain(err)
}

// eachRow calls visit for each row until it fails or returns errEnough.
func eachRow(rows *sql.Rows, err error) func(visit func(scanner) error) error {
	return func(visit func(scanner) error) error {
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			if err := visit(rows); errors.Is(err, errEnough) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return rows.Err()
	}
}

var errEnough = errors.New("enough rows")

// sameFile reports whether path still names the file that was opened.
func sameFile(path string, opened os.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(opened, now)
}
