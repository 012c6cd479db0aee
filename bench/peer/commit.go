package main

import (
	"context"
	"database/sql/driver"
	"errors"
	"os"
	"strings"
	"sync"

	"modernc.org/sqlite"
)

// committer returns the least that can count and record some calls before they run: one
// transaction, as Sluice's store is set up, with a counter's update and a row for each. Nothing is parsed, decided or hashed.
func committer(file string) (func(calls int) error, error) {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		_ = os.Remove(file + suffix) // of an earlier turn
	}
	conn, err := (&sqlite.Driver{}).Open(file)
	if err != nil {
		return nil, err
	}
	statements := map[string]driver.Stmt{}
	run := func(query string) (err error) {
		if statements[query] == nil {
			if statements[query], err = conn.Prepare(query); err != nil {
				return err
			}
		}
		_, err = statements[query].(driver.StmtExecContext).ExecContext(context.Background(), nil)
		return err
	}
	insert := "INSERT INTO log (body) VALUES ('" + strings.Repeat("x", 250) + "')"
	var mu sync.Mutex
	commit := func(calls int) error {
		mu.Lock()
		defer mu.Unlock()
		err := errors.Join(run("BEGIN IMMEDIATE"), run("UPDATE counter SET n = n + 1 WHERE id = 1"))
		for i := 0; i < calls && err == nil; i++ {
			err = run(insert)
		}
		return errors.Join(err, run("COMMIT"))
	}
	return commit, run(`PRAGMA page_size = 2048; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 4000;
		CREATE TABLE log (id INTEGER PRIMARY KEY, body TEXT); CREATE TABLE counter (id INTEGER PRIMARY KEY, n INTEGER); INSERT INTO counter VALUES (1, 0)`)
}
