package store

import (
	"context"
	"errors"
	"time"
)

// A SessionPart is what any node needs to go on with a client's HTTP session, or with a server's behind it.
type SessionPart struct {
	Session Hash
	Part    string // empty for the client's own
	Version int64  // 0 while there is none
	State   []byte // sealed
}

const sessionPart = "SELECT version, state FROM sessions WHERE hash = ? AND part = ? AND expires > ?"

func (p *SessionPart) scan(row scanner) error { return row.Scan(&p.Version, &p.State) }

// SessionPart returns one.
func (s *Store) SessionPart(ctx context.Context, session Hash, part string) (SessionPart, error) {
	p := SessionPart{Session: session, Part: part}
	err := s.query(ctx, p.scan, sessionPart, session[:], part, s.Now().UnixNano())
	return p, err
}

// ReplaceSessionPart stores p in place of the version that it names, and returns whichever is stored now.
func (s *Store) ReplaceSessionPart(p SessionPart, life time.Duration) (SessionPart, error) {
	stored := SessionPart{Session: p.Session, Part: p.Part}
	err := s.write(func(t *tx) error {
		if err := t.each(stored.scan, sessionPart, p.Session[:], p.Part, t.now.UnixNano()); err != nil || stored.Version > p.Version {
			return err
		}
		stored.Version, stored.State = p.Version+1, p.State
		return t.run(`INSERT INTO sessions (hash, part, version, state, expires) VALUES (?1, ?2, ?3, ?4, ?5)
			ON CONFLICT (hash, part) DO UPDATE SET version = ?3, state = ?4, expires = ?5`, p.Session[:], p.Part, stored.Version, p.State, t.now.Add(life).UnixNano())
	})
	return stored, err
}

// TouchSession has all parts of a session last from now.
func (s *Store) TouchSession(session Hash, life time.Duration) error {
	return s.write(func(t *tx) error {
		return t.run("UPDATE sessions SET expires = ? WHERE hash = ? AND expires > ?", t.now.Add(life).UnixNano(), session[:], t.now.UnixNano())
	})
}

// A Signal is what one node tells the others of a session.
type Signal struct {
	ID      int64
	Session Hash
	Body    string
}

// SendSignal also forgets the session, if it is the last.
func (s *Store) SendSignal(session Hash, body string, last bool) error {
	return s.write(func(t *tx) (err error) {
		if last {
			err = t.run("DELETE FROM sessions WHERE hash = ?", session[:])
		}
		return errors.Join(err, t.run("INSERT INTO signals (hash, body, expires) VALUES (?, ?, ?)", session[:], body, t.now.Add(time.Minute).UnixNano()))
	})
}

// Signals returns the recent ones after an id, oldest first.
func (s *Store) Signals(ctx context.Context, after int64) (signals []Signal, err error) {
	err = s.query(ctx, func(row scanner) error {
		var one Signal
		var hash []byte
		err := row.Scan(&one.ID, &hash, &one.Body)
		copy(one.Session[:], hash)
		signals = append(signals, one)
		return err
	}, "SELECT id, hash, body FROM signals WHERE id > ? AND expires > ? ORDER BY id LIMIT 1000", after, s.Now().UnixNano())
	return signals, err
}
