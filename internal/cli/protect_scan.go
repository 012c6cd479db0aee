package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/caller"
	"github.com/sluice/sluice/internal/clients"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/visible"
)

// A scanned is one distinct server, and what came of listing its tools.
type scanned struct {
	name   string
	target transport.Target
	report *scan.Report
	err    error
}

func (o *protectOptions) askToStart(ctx context.Context, servers []*scanned) error {
	if o.yes {
		return nil
	}
	var rows [][]string
	for _, s := range servers {
		// A variable such as NODE_OPTIONS also decides what runs, so its name is shown.
		shown := s.target.Masked()
		rows = append(rows, []string{"  " + s.name, strings.Join(append(shown.Env, clients.MaskedCommand(shown.Command)...), " ") + shown.URL})
	}
	fmt.Fprintln(o.stderr, "Sluice starts or connects to each server to list its tools. It calls none.")
	if err := writeTable(o.stderr, rows); err != nil {
		return err
	}
	return o.confirm(ctx, "Start "+visible.Count(len(servers), "server"))
}

// scanAll says on stderr as each server ends, and now and then which ones it waits for.
func (o *protectOptions) scanAll(ctx context.Context, servers []*scanned, preset scan.Preset) {
	const (
		together = 8 // more would starve each other into the time-out
		reminder = 5 * time.Second
	)
	var running sync.WaitGroup
	defer running.Wait()
	slots, ended := make(chan struct{}, together), make(chan *scanned, len(servers))
	fmt.Fprintf(o.stderr, "Starting %s…\n", visible.Count(len(servers), "server"))
	for _, s := range servers {
		running.Go(func() {
			slots <- struct{}{}
			o.scanOne(ctx, s, preset)
			<-slots
			ended <- s
		})
	}
	for done := map[*scanned]bool{}; len(done) < len(servers); {
		select {
		case s := <-ended:
			outcome := "failed"
			if done[s] = true; s.err == nil {
				outcome = visible.Count(len(s.report.Tools), "tool")
			}
			fmt.Fprintf(o.stderr, "  [%d/%d] %s: %s\n", len(done), len(servers), visible.Line(s.name), outcome)
		case <-time.After(reminder):
			var names []string
			for _, s := range servers {
				if !done[s] {
					names = append(names, s.name)
				}
			}
			fmt.Fprintf(o.stderr, "  waiting for %s\n", visible.Line(strings.Join(names, ", ")))
		}
	}
}

func (o *protectOptions) scanOne(ctx context.Context, s *scanned, preset scan.Preset) {
	if s.err = ctx.Err(); s.err != nil {
		return
	}
	listing, wantsLogin, err := o.survey(ctx, caller.Survey{Target: s.target, Timeout: o.timeout})
	if err == nil {
		s.report = scan.Scan(s.name, listing, preset)
		return
	}
	cause := s.target.Secrets().Mask(err.Error())
	if wantsLogin && !o.login {
		s.err = errors.New("it wants a sign-in, and what its entry holds is not enough; add --login")
	} else {
		s.err = errors.New("its tools could not be listed: " + cause)
	}
}
