package hub

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/transport"
)

// Single returns a route that stands by itself, for one target that is not
// registered. Its children get this process's environment, and write to stderr.
func Single(config gate.Config, p *policy.Policy, target transport.Target, login transport.Credentials, options Options, stderr io.Writer) (*Route, error) {
	b, err := newBackend(config.Server, &server{target: target, login: login}, options, newChildren(options))
	if err != nil {
		return nil, err
	}
	b.command.Stderr = stderr
	return newRoute(config, p, b.shared, options, new(atomic.Bool)), nil
}

// Drain is [Hub.Drain] for a route from [Single].
func (r *Route) Drain(ctx context.Context) {
	r.draining.Store(true)
	r.Gate.StopHolding()
	awaitAnswers(ctx, r.Gate.AnswersDue)
	r.close()
	r.backend.close()
}
