package store

import (
	"context"
	"database/sql"
	"time"
)

// Ownership says whose a task is, from one grant's side.
type Ownership int

// The values of Ownership.
const (
	NobodysTask Ownership = iota // no gate saw it start
	OthersTask
	OwnTask
)

// AddTask notes that the caller's grant started a task, which the server keeps for at most ttl.
func (s *Store) AddTask(caller Caller, id string, ttl time.Duration) error {
	return s.write(func(t *tx) error {
		return t.run("INSERT OR REPLACE INTO tasks (server, id, grant_name, expires) VALUES (?, ?, ?, ?)",
			caller.Server, id, caller.Grant, t.now.Add(ttl).UnixNano())
	})
}

// TaskOwner says whose a task is.
func (s *Store) TaskOwner(ctx context.Context, caller Caller, id string) (owner Ownership, err error) {
	err = s.read(ctx, func(snapshot *sql.Tx) error {
		return snapshot.QueryRowContext(ctx,
			"SELECT coalesce(max(iif(grant_name = ?, ?, ?)), ?) FROM tasks WHERE server = ? AND id = ? AND expires > ?",
			caller.Grant, OwnTask, OthersTask, NobodysTask, caller.Server, id, s.options.Now().UnixNano()).Scan(&owner)
	})
	return owner, err
}
