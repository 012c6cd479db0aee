package merge

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/wire"
)

const (
	fresh   = 10 * time.Second // for which a list is not read again; after that it is, behind the answer
	forever = 5 * time.Minute  // for a list to be read
)

// A shelf keeps the members' lists, so that a slow server delays nobody twice. It only
// shows: each call is checked by its gate, whatever was listed.
type shelf struct {
	ctx       context.Context
	group     *Group
	ask       asker
	listeners func() []*session
	heard     func() bool   // whether the members' change notices reach it
	maxAge    time.Duration // of what is served while they do not

	mu      sync.Mutex
	entries map[shelfKey]*entry
}

type shelfKey struct {
	member string
	list   *list
}

type entry struct {
	last, next *reading // the last that ended, and one under way
	notices    int
	failures   int // in a row
	retry      *time.Timer
}

// A reading is one walk over a list.
type reading struct {
	version      string
	notices      int
	began, ended time.Time
	done         chan struct{}
	missed       bool // somebody was answered without it
	contents
}

func (e *entry) holds(r *reading, m *Member) bool {
	return r != nil && r.version == m.Version && r.notices == e.notices
}

func (e *entry) backoff() time.Duration { return time.Second << min(e.failures-1, 6) }

// entry needs sh.mu.
func (sh *shelf) entry(m *Member, l *list) *entry {
	key := shelfKey{m.Name, l}
	if sh.entries == nil {
		sh.entries = map[shelfKey]*entry{}
	}
	if sh.entries[key] == nil {
		sh.entries[key] = &entry{}
	}
	return sh.entries[key]
}

// outdate takes a member's word that its lists of a capability have changed.
func (sh *shelf) outdate(m *Member, capability string) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	for _, l := range lists {
		if l.capability == capability {
			sh.entry(m, l).notices++
		}
	}
}

// known returns what was last read, however old.
func (sh *shelf) known(m *Member, l *list) contents {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if last := sh.entry(m, l).last; last != nil && last.version == m.Version {
		return last.contents
	}
	return contents{}
}

// get returns a list of each member. For one that is being read it waits until that has taken so long.
func (sh *shelf) get(ctx context.Context, members []*Member, l *list, patience time.Duration) []contents {
	awaited, all, heard := make([]*reading, len(members)), make([]contents, len(members)), sh.heard()
	sh.mu.Lock()
	for i, m := range members {
		switch e := sh.entry(m, l); {
		case !e.holds(e.last, m), e.failures > 0 && time.Since(e.last.ended) >= e.backoff(), !heard && time.Since(e.last.ended) > sh.maxAge:
			awaited[i] = sh.read(m, l, e)
		case e.failures == 0 && time.Since(e.last.ended) > fresh:
			sh.read(m, l, e).missed = true
		}
	}
	sh.mu.Unlock()
	for _, r := range awaited {
		if r != nil && !isClosed(r.done) {
			select {
			case <-r.done:
			case <-time.After(time.Until(r.began.Add(patience))):
			case <-ctx.Done():
			}
		}
	}
	sh.mu.Lock()
	defer sh.mu.Unlock()
	for i, r := range awaited {
		if r != nil && isClosed(r.done) {
			all[i] = r.contents
			continue
		} else if r != nil {
			r.missed = true
		}
		if last := sh.entry(members[i], l).last; last != nil && last.version == members[i].Version {
			all[i] = last.contents
		}
	}
	return all
}

// read starts a reading, unless one that will do is under way. It needs sh.mu.
func (sh *shelf) read(m *Member, l *list, e *entry) *reading {
	if e.holds(e.next, m) {
		return e.next
	}
	r := &reading{version: m.Version, notices: e.notices, began: time.Now(), done: make(chan struct{})}
	if e.next != nil {
		r.missed = e.next.missed
	}
	e.next = r
	go func() {
		ctx, cancel := context.WithTimeout(sh.ctx, forever)
		defer cancel()
		if sh.store(m, l, e, r, l.read(ctx, m, sh.ask, sh.group.options.Limits.Bytes-1<<10)) {
			for _, s := range sh.listeners() {
				s.announce(l.capability)
				s.options.Roaming.Elsewhere(wire.Notify(wire.ListChanged(l.capability), nil))
			}
		}
	}()
	return r
}

// store ends a reading, and reports whether it is news to some client.
func (sh *shelf) store(m *Member, l *list, e *entry, r *reading, found contents) (news bool) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	defer close(r.done)
	if r.contents, r.ended = found, time.Now(); e.next != r {
		return r.missed
	}
	var before []byte
	if e.last != nil && e.last.version == r.version {
		before = e.last.items
	}
	if e.last, e.next, e.failures = r, nil, e.failures+1; e.retry != nil {
		e.retry.Stop()
	}
	if found.failure == nil {
		e.failures = 0
	} else if sh.ctx.Err() == nil {
		e.retry = time.AfterFunc(e.backoff(), func() { sh.tryAgain(m.prefix, l) })
	}
	return r.missed && !bytes.Equal(before, found.items)
}

// tryAgain reads the list of a server that was down, while anybody would hear that it is back.
func (sh *shelf) tryAgain(prefix string, l *list) {
	if m := sh.group.roster.Load().byPrefix[prefix]; m != nil && sh.ctx.Err() == nil && len(sh.listeners()) > 0 {
		sh.mu.Lock()
		defer sh.mu.Unlock()
		sh.read(m, l, sh.entry(m, l)).missed = true
	}
}
