package store

import (
	"embed"
	"fmt"
	"io/fs"
)

// A migration that has been released never changes. The store's version, in
// SQLite's user_version, is the number of those applied.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

var migrations, _ = fs.Glob(migrationFiles, "migrations/*.sql") // sorted; the pattern is valid

func latestVersion() int64 { return int64(len(migrations)) }

// applicationID marks the file as Sluice's: "Slce".
const applicationID = 0x536c6365

// migrate brings the store to this program's version. Of many processes that
// start together, the first to take the write lock does it.
func (w *writer) migrate() error {
	var version int64
	err := w.retry(func() (err error) {
		if version, err = w.storedVersion(); err == nil {
			// A commit writes whole pages, so small ones are faster. The size is fixed once the file has any.
			err = w.run("PRAGMA page_size = 2048; PRAGMA journal_mode = WAL")
		}
		return err
	})
	if err != nil || version == latestVersion() {
		return err
	}
	if err := w.whileBusy("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	if err := w.applyMigrations(); err != nil {
		w.rollback()
		return err
	}
	return w.run("COMMIT")
}

func (w *writer) applyMigrations() error {
	version, err := w.storedVersion()
	if err != nil {
		return err
	}
	for _, name := range migrations[version:] {
		script, err := migrationFiles.ReadFile(name)
		if err == nil {
			err = w.run(string(script))
		}
		if err != nil {
			return err
		}
	}
	return w.run(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, latestVersion()))
}

func (w *writer) storedVersion() (int64, error) {
	var version, application, tables int64
	err := w.row(`SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_user_version, pragma_application_id`).Scan(&version, &application, &tables)
	switch {
	case err != nil:
		return 0, err
	case application != applicationID && (tables > 0 || version != 0):
		return 0, errForeign
	case version < 0:
		return 0, errDamaged
	case version > latestVersion():
		return 0, errTooOld
	}
	return version, nil
}

// checkVersion fails when another process has migrated the store past this one.
func checkVersion(userVersion scanner) error {
	var version int64
	if err := userVersion.Scan(&version); err != nil {
		return err
	}
	if version > latestVersion() {
		return errTooOld
	}
	return nil
}
