package gate

import (
	"context"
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
			s.FromClient(frames, transport.Origin{Reply: client})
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
