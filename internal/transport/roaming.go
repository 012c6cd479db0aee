package transport

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/wire"
)

// A Directory keeps sessions where every node finds them. A session has parts: "" for the
// client's side, and one for each server behind it. An agent may read its errors.
type Directory interface {
	// Find returns a part; its version is 0 if there is none.
	Find(session, part string) (Part, error)
	// Replace stores p in place of its version, and returns whichever part is stored now.
	Replace(session, part string, p Part) (Part, error)
	// Touch keeps a session from idling.
	Touch(session string) error
	// Tell passes news to the other nodes that follow a session. With the last, the directory forgets it.
	Tell(session, news string, last bool) error
	// Follow has hear, which must not block, called with the other nodes' news.
	Follow(session string, hear func(news string)) (stop func())
}

// A Part is a JSON object.
type Part struct {
	Version int64
	State   wire.Value
}

// The news of a session, besides a message to pass on.
const (
	newsEnded  = "ended"
	newsPinned = "pinned"
)

// maxPartBytes bounds a handshake that the directory keeps. A session with a larger one stays on its node.
const maxPartBytes = 64 << 10

// A Roaming is this node's share in a session whose requests may reach any. A nil one is a session that stays here.
type Roaming struct {
	directory Directory
	id        string
	joined    bool // another node began it

	pinned, ended atomic.Bool

	mu        sync.Mutex
	listeners int           // the client's open GETs of the session's own stream
	changed   chan struct{} // closed when there come to be some, or none
}

func (r *Roaming) shared() bool { return r != nil && !r.pinned.Load() }

// Pin keeps the session on this node from now on: it has come to hold something that no other can reach.
func (r *Roaming) Pin() error {
	if r == nil || r.pinned.Swap(true) {
		return nil
	}
	return r.directory.Tell(r.id, newsPinned, true)
}

// end is for good, and on every node.
func (r *Roaming) end() {
	if r.shared() && !r.ended.Swap(true) {
		_ = r.directory.Tell(r.id, newsEnded, true) // then it idles out
	}
}

// goesOn reports whether the session outlives this node's share, so that the server must keep its own.
func (r *Roaming) goesOn() bool { return r.shared() && !r.ended.Load() }

// lives reports whether any node has used the session lately.
func (r *Roaming) lives(usedHere bool) bool {
	if usedHere {
		_ = r.directory.Touch(r.id) // there is time for another try
	} else if p, err := r.directory.Find(r.id, ""); err == nil && p.Version == 0 {
		r.ended.Store(true)
	}
	return !r.ended.Load()
}

// Elsewhere passes a notification to the other nodes: a cancellation for whichever has
// the request, or a change notice for whichever the client listens at.
func (r *Roaming) Elsewhere(notification wire.Value) {
	if r.shared() {
		_ = r.directory.Tell(r.id, string(notification), false) // as one that is lost on the way
	}
}

func (r *Roaming) countListener(delta int) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listeners += delta; r.changed != nil && r.listeners == max(delta, 0) {
		close(r.changed)
		r.changed = nil
	}
}

// Heard reports whether the client listens at this node. changed is closed when that is no longer so, or has become so.
func (r *Roaming) Heard() (heard bool, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	return r.listeners > 0, r.changed
}

// WhileHeard waits until the client listens at this node, and returns a context that is done when it stops, or ctx is.
func (r *Roaming) WhileHeard(ctx context.Context) (context.Context, context.CancelFunc) {
	if r == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	for ctx.Err() == nil {
		heard, changed := r.Heard()
		if heard {
			go func() {
				await(ctx, changed)
				cancel()
			}()
			break
		}
		await(ctx, changed)
	}
	return ctx, cancel
}
