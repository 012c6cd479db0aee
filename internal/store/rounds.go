package store

import (
	"context"
	"time"
)

// A Round is a repeat that a server has asked a call's client for.
type Round struct {
	Number   int64
	Paid     time.Time  // as the first round's [Ticket] has it
	Terms    string     // the gate's note of how that was charged
	Approval ApprovalID // that it used
}

// ExpectRound allows one repeat of the call with that digest, for a time.
func (s *Store) ExpectRound(digest Hash, r Round, life time.Duration) error {
	var paid int64
	if !r.Paid.IsZero() {
		paid = r.Paid.UnixNano()
	}
	return s.write(func(t *tx) error {
		return t.run("INSERT INTO rounds (digest, number, paid, terms, approval, expires) VALUES (?, ?, ?, ?, ?, ?)",
			digest[:], r.Number, paid, r.Terms, int64(r.Approval), t.now.Add(life).UnixNano())
	})
}

const latestRound = "SELECT coalesce(max(id), 0) FROM rounds WHERE digest = ? AND expires > ?"

// ExpectsRound reports whether [Store.TakeRound] would find one.
func (s *Store) ExpectsRound(ctx context.Context, digest Hash) (bool, error) {
	id, err := s.number(ctx, latestRound, digest[:], s.Now().UnixNano())
	return id != 0, err
}

// TakeRound uses up an expected repeat, and returns it, or nil.
func (s *Store) TakeRound(digest Hash) (taken *Round, err error) {
	err = s.write(func(t *tx) error {
		return t.ask(func(row scanner) error {
			var paid int64
			taken = &Round{}
			err := row.Scan(&taken.Number, &paid, &taken.Terms, (*int64)(&taken.Approval))
			if paid != 0 {
				taken.Paid = fromNanos(paid)
			}
			return err
		}, "DELETE FROM rounds WHERE id = ("+latestRound+") RETURNING number, paid, terms, approval", digest[:], t.now.UnixNano())
	})
	if err != nil {
		return nil, err
	}
	return taken, nil
}
