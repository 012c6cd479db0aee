package store

import (
	"context"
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
		err = t.run(`INSERT INTO marks VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (grant_name, name, shadow)
			DO UPDATE SET expires = CASE WHEN marks.expires > ?4 THEN marks.expires ELSE ?4 END, server = ?5, tool = ?6`,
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
	err = s.query(ctx, func(row scanner) error {
		var m Mark
		var shadow, expires int64
		err := row.Scan(&m.Grant, &m.Name, &shadow, &expires, &m.Server, &m.Tool)
		m.Shadow, m.Expires = shadow != 0, fromNanos(expires)
		marks = append(marks, m)
		return err
	}, query, s.Now().UnixNano(), grant)
	return marks, err
}

// Unmark clears one of a grant's marks.
func (e *Edit) Unmark(grant, name string) {
	e.run("DELETE FROM marks WHERE grant_name = ? AND name = ?", grant, name)
}
