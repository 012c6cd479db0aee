package store

import (
	"context"
	"database/sql"
	"time"
)

// A Mark says of a grant, on every server, that it has lately made a kind of call.
type Mark struct {
	Grant   string    `json:"grant"`
	Name    string    `json:"name"`
	Shadow  bool      `json:"shadow,omitzero"`
	Expires time.Time `json:"expires"`
	Server  string    `json:"server"` // of the call that last set it
	Tool    string    `json:"tool"`
}

// mark sets the marks of a call that is forwarded. A shorter life never cuts an earlier one's.
func (t *tx) mark(ticket *Ticket) (err error) {
	call := &ticket.Call
	for i := 0; i < len(ticket.Marks) && err == nil; i++ {
		err = t.run(`INSERT INTO marks VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET expires = max(expires, ?4), server = ?5, tool = ?6`,
			call.Grant, ticket.Marks[i], call.Shadow, t.now.Add(ticket.MarkTTL).UnixNano(), call.Server, call.Tool)
	}
	return err
}

// Marks returns those in force: of one grant, or for "" of all.
func (s *Store) Marks(ctx context.Context, grant string) (marks []Mark, err error) {
	query := "SELECT grant_name, name, shadow, expires, server, tool FROM marks WHERE expires > ?1 AND grant_name = ?2"
	if grant == "" {
		query += " OR expires > ?1 ORDER BY grant_name, name"
	}
	err = s.read(ctx, func(snapshot *sql.Tx) error {
		return querierOf(ctx, snapshot)(func(row scanner) error {
			var m Mark
			var expires int64
			err := row.Scan(&m.Grant, &m.Name, &m.Shadow, &expires, &m.Server, &m.Tool)
			m.Expires = fromNanos(expires)
			marks = append(marks, m)
			return err
		}, query, s.options.Now().UnixNano(), grant)
	})
	return marks, err
}

// Unmark clears one of a grant's marks.
func (e *Edit) Unmark(grant, name string) {
	e.run("DELETE FROM marks WHERE grant_name = ? AND name = ?", grant, name)
}
