package gate

import (
	"time"

	"github.com/sluice/sluice/internal/store"
)

// A presence tells the store, and so the console, which policy a guard enforces.
type presence struct {
	gate  *Gate
	guard store.Guard // as last told
	due   time.Time
}

// keep tells the store of a change, and now and then that the guard still runs.
func (p *presence) keep() {
	now, inForce := p.guard, p.gate.policy.Load()
	now.Digest, now.Shadow, now.Running = inForce.Digest, p.gate.shadows(inForce), true
	if now == p.guard && time.Now().Before(p.due) {
		return
	}
	if p.guard, p.due = now, time.Now().Add(store.GuardLife/3); p.gate.Store.NoteGuard(now) != nil {
		p.due = time.Now().Add(store.GuardLife / 9) // calls are being refused for the same cause, and say so
	}
}

func (p *presence) leave() {
	if p.guard.Running {
		p.guard.Running = false
		_ = p.gate.Store.NoteGuard(p.guard) // it then counts as running a little longer
	}
}
