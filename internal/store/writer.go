package store

import (
	"database/sql"
	"errors"
	"math/rand/v2"
	"os"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

// A writer is the process's one writing connection, and its chain in the log.
// It is not safe for concurrent use.
type writer struct {
	*connection
	options Options

	path    string
	file    os.FileInfo
	checked time.Time // when path was last seen to name file

	head       Head
	headUnsure bool // a commit failed, which does not prove that it was not written

	// What this writer's last commit left. It holds until another connection commits.
	counts       map[Counter]*heldCount // nil when nothing is known
	knownVersion uint32

	answered map[string]time.Time // when it last wrote that a server answers
}

// With synchronous=NORMAL a commit survives the death of the process, and the
// store stays whole through a loss of power, less its last commits.
const writerSettings = `
	PRAGMA synchronous = NORMAL;
	PRAGMA secure_delete = ON;
	PRAGMA wal_autocheckpoint = 4000;
	PRAGMA journal_size_limit = 33554432`

func openWriter(db *sql.DB, path string, options Options) (*writer, error) {
	w := &writer{options: options, path: path, head: newChain(), answered: map[string]time.Time{}}
	var err error
	if w.file, err = os.Stat(path); err != nil {
		return nil, err
	}
	if w.connection, err = connect(db, path); err != nil {
		return nil, err
	}
	if err = w.run("PRAGMA busy_timeout = 0"); err == nil {
		err = w.migrate()
	}
	if err == nil {
		err = w.whileBusy(writerSettings)
	}
	if err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

// whileBusy runs a statement once no other process holds the store.
func (w *writer) whileBusy(query string) error {
	return w.retry(func() error { return w.run(query) })
}

// retry repeats try while another process holds the store. SQLite's own waiting
// backs off to 100 ms, and so starves behind a busy writer.
func (w *writer) retry(try func() error) error {
	err := try()
	if resultCode(err) != sqlite3.SQLITE_BUSY {
		return err
	}
	start := time.Now()
	for resultCode(err) == sqlite3.SQLITE_BUSY && time.Since(start) < w.options.LockTimeout {
		time.Sleep(rand.N(min(100*time.Microsecond+time.Since(start)/16, 10*time.Millisecond)))
		err = try()
	}
	return err
}

func (w *writer) rollback() {
	w.counts = nil
	_ = w.run("ROLLBACK") // fails when SQLite has rolled back by itself
}

// A tx is one write transaction.
type tx struct {
	*writer
	now     time.Time // read under the lock, so that it only rises across processes
	touched []*heldCount
	records []*record // to append to the chain
	head    Head      // the writer's, once this commits
}

// transact runs fn under the store's write lock, then writes the counts that it
// touched and the records that it added, all or nothing.
func (w *writer) transact(fn func(*tx) error) error {
	if err := w.whileBusy("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	t := &tx{writer: w, now: w.options.Now(), head: w.head}
	err := t.complete(fn)
	if err == nil {
		err = w.run("COMMIT")
		w.headUnsure = err != nil
	}
	if err != nil {
		w.rollback()
		return err
	}
	w.head = t.head
	if w.knownVersion, err = w.dataVersion(); err != nil || len(w.counts) > maxKnownCounts {
		w.counts = nil
	}
	return nil
}

const maxKnownCounts = 4096

func (t *tx) complete(fn func(*tx) error) error {
	if err := t.catchUp(); err != nil {
		return err
	}
	if err := fn(t); err != nil {
		return err
	}
	if err := t.saveCounts(); err != nil {
		return err
	}
	return t.appendRecords()
}

// catchUp looks at what others have done to the store since the writer's last commit.
func (t *tx) catchUp() error {
	if now := time.Now(); now.Sub(t.checked) > 100*time.Millisecond {
		if !sameFile(t.path, t.file) {
			return errMoved
		}
		t.checked = now
	}
	if version, err := t.dataVersion(); err != nil || t.counts != nil && version == t.knownVersion {
		return err
	}
	t.counts = map[Counter]*heldCount{}
	if err := checkVersion(t.row("PRAGMA user_version")); err != nil {
		return err
	}
	return t.recoverHead()
}
