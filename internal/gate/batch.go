package gate

import (
	"slices"

	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// A batch gathers the answers to requests that came as one array.
type batch struct {
	due     int
	room    int // bytes
	answers []wire.Value
}

// answer appends to out what the client gets now that r is answered, or, for a
// nil message, cancelled. It needs the session's mu.
func (r *request) answer(out []delivery, message wire.Value) []delivery {
	b := r.batch
	if b == nil {
		return append(out, delivery{r.origin.Reply, transport.Delivery{Message: message, Last: true, Status: r.status}})
	}
	if len(message) > b.room {
		message = wire.BatchTooLarge().Answer(r.ID, r.revision)
	} else {
		b.room -= len(message)
	}
	if message != nil {
		b.answers = append(b.answers, slices.Clone(message))
	}
	if b.due--; b.due > 0 {
		return out
	}
	last := delivery{r.origin.Reply, transport.Delivery{Last: true}}
	if len(b.answers) > 0 {
		last.Message = wire.Join(b.answers)
	}
	return append(out, last)
}
