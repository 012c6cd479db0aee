package bridge

import (
	"time"

	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// Some older servers ignore a method that they do not know. So that silence can be told
// from a slow start, a ping follows; once that is answered, the server has a little longer.
const (
	beforePing = 2 * time.Second
	afterPing  = 3 * time.Second
)

// A probe asks a server for server/discover.
type probe struct {
	discover, ping wire.ID
	found          chan finding // the first counts
	alive          chan struct{}

	done chan struct{}
	finding
}

// A finding has an era, or else a failure.
type finding struct {
	era     era
	failure *wire.Error
}

func newProbe() *probe {
	return &probe{discover: wire.NewID(), ping: wire.NewID(), found: make(chan finding, 1), alive: make(chan struct{}, 1), done: make(chan struct{})}
}

func discovery(id wire.ID) transport.Outgoing {
	return transport.Compose(wire.Ask(id, wire.Discover, wire.Value(nil).With(wire.OwnMeta(), "_meta")))
}

func (p *probe) run(dial transport.Dial, patience time.Duration) {
	server, err := dial(p)
	if err != nil {
		p.failure = wire.Errorf(wire.CodeServerGone, "%v", err)
		return
	}
	defer server.Stop()
	_, _ = server.Send(discovery(p.discover)) // one that is gone says so
	ping, deadline, ignored := time.After(beforePing), time.After(patience), (<-chan time.Time)(nil)
	for p.finding == (finding{}) {
		select {
		case p.finding = <-p.found:
		case <-ping:
			_, _ = server.Send(transport.Compose(wire.Ask(p.ping, wire.Ping, nil)))
		case <-p.alive:
			ignored = time.After(afterPing)
		case <-ignored:
			p.era = legacy
		case <-deadline:
			p.failure = wire.Errorf(wire.CodeServerGone, "the server is not speaking MCP: it gave no answer to the handshake within the limit of %s; check that the target is an MCP server", patience)
		}
	}
}

func offer[T any](to chan T, value T) {
	select {
	case to <- value:
	default:
	}
}

// speaksModern reads the answer to a discovery.
func speaksModern(m *wire.Message) bool {
	versions := m.Result.Peek("supportedVersions")
	if m.Error != nil {
		versions = m.Error.Peek("data", "supported")
	}
	for version := range versions.Elements() {
		if wire.Revision(version.Text()).Modern() {
			return true
		}
	}
	code := wire.ErrorOf(m.Error).Code
	return code == wire.CodeMissingCapability || code == wire.CodeHeaderMismatch
}

func (p *probe) FromServer(messages []wire.Message, from transport.Source) {
	for i := range messages {
		switch m := &messages[i]; {
		case m.Kind != wire.Response:
		case m.ID == p.ping:
			offer(p.alive, struct{}{})
		case speaksModern(m):
			offer(p.found, finding{era: modern})
		case from.Status >= 500 || from.Status == 429:
			offer(p.found, finding{failure: wire.ErrorOf(m.Error)})
		default:
			offer(p.found, finding{era: legacy})
		}
	}
}

func (p *probe) Unanswered(id wire.ID, failure transport.Failure) {
	if id == p.discover && failure.Status != 0 {
		offer(p.found, finding{era: legacy})
	} else if id == p.discover {
		offer(p.found, finding{failure: failure.Err})
	}
}

// Ended takes the server for one of those that die of the question. If it is broken, initialize will show how.
func (p *probe) Ended() { offer(p.found, finding{era: legacy}) }
