package gate

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/transport"
)

// Relay runs one session for a client on stdio, until the client ends it, the
// server ends, or ctx is done. It then stops the server and answers every
// request that is still open. The error says how the server failed, if it did.
//
// A read from or a write to the client may outlast Relay; closing the client's
// ends finishes it.
func (g *Gate) Relay(ctx context.Context, client *transport.Stream, dial transport.Dial) error {
	s, err := g.Open(transport.SessionOptions{Unasked: client}, dial)
	if err != nil {
		return err
	}
	clientRead := start(func() {
		for frames, err := client.Read(); err == nil; frames, err = client.Read() {
			s.reader.begin()
			s.FromClient(frames, transport.Origin{Reply: client})
			s.reader.end()
		}
	})
	select {
	case <-ctx.Done():
	case <-s.done:
	case <-clientRead:
		s.drain(ctx)
	}
	s.Close()
	return s.failure
}

// drain waits for the answers that are due to a client that has sent its last:
// many servers drop their work when their stdin closes.
func (s *Session) drain(ctx context.Context) {
	s.hurried.Store(true) // it may as well have died
	s.later(s.stopHolding)
	ctx, cancel := context.WithTimeout(ctx, s.Limits.Drain)
	defer cancel()
	for s.answersDue() && ctx.Err() == nil {
		time.Sleep(2 * time.Millisecond)
	}
}

// A reader tracks the one goroutine that reads a client on stdio. While that
// waits for a server which is not reading, it sees neither a cancellation nor
// the end of input, so nobody knows whether a held call's caller still waits.
type reader struct {
	busySince, stalledUntil atomic.Int64 // by clock; 0 for never
}

const (
	stall    = 20 * time.Millisecond // for which the reader may be busy at a time
	catchUp  = 50 * time.Millisecond // after a stall, to read what has queued
	stallGap = 5 * time.Millisecond
)

var epoch = time.Now()

func clock() time.Duration { return time.Since(epoch) }

func (r *reader) begin() { r.busySince.Store(int64(clock())) }

func (r *reader) end() {
	if now := clock(); now-time.Duration(r.busySince.Load()) > stall {
		r.stalledUntil.Store(int64(now))
	}
	r.busySince.Store(0)
}

// caughtUp waits until the reader keeps up with the client, or fails when ctx is done.
func (r *reader) caughtUp(ctx context.Context) bool {
	for ; ctx.Err() == nil; time.Sleep(stallGap) {
		busy, stalled, now := time.Duration(r.busySince.Load()), time.Duration(r.stalledUntil.Load()), clock()
		if (busy == 0 || now-busy < stall) && (stalled == 0 || now-stalled > catchUp) {
			return true
		}
	}
	return false
}
