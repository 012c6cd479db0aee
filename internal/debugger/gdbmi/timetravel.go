package gdbmi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/debugger/session"
)

// The engines.
const (
	rr        = "rr"
	gdbRecord = "gdb record"
)

// TimeTravel records a run and replays it both ways: with rr where that can
// record, and otherwise with gdb's own recording.
func TimeTravel() session.Recorder {
	return &timeTravel{rrOptions: sync.OnceValues(probeRR), tapes: map[string]*tape{}}
}

type timeTravel struct {
	rrOptions func() ([]string, error)

	mu     sync.Mutex
	latest string
	tapes  map[string]*tape // by trace_dir
	order  []string         // of tapes, oldest first
}

// maxTapes bounds memory: each is a gdb that holds its whole recording.
const maxTapes = 4

func (t *timeTravel) Probe(ctx context.Context) session.Availability {
	found := native{}.Probe(ctx)
	if !found.Works {
		return found
	}
	if _, err := t.rrOptions(); err != nil {
		found.Note, found.Install = fmt.Sprintf("%v, so gdb records: %s", err, tapeLimits), lookFor(rr).Install
		return found
	}
	found = lookFor(rr)
	found.Version = strings.TrimSpace(firstLine(ctx, found.Path, "--version"))
	return found
}

func (t *timeTravel) Record(ctx context.Context, target session.Target, output func(string)) (session.Recording, error) {
	if found := probeGDB(); !found.Works {
		return session.Recording{}, found.Err()
	}
	if err := checkProgram(target.Program); err != nil {
		return session.Recording{}, err
	}
	var (
		recording session.Recording
		made      *tape
	)
	options, err := t.rrOptions()
	if err == nil {
		recording, err = recordWithRR(ctx, options, target, output)
	} else {
		made, recording, err = recordTape(ctx, target, output)
	}
	if err != nil {
		return session.Recording{}, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.latest = recording.Dir
	if made != nil {
		t.tapes[recording.Dir], t.order = made, append(t.order, recording.Dir)
		t.dropOldTape()
	}
	return recording, nil
}

func (t *timeTravel) dropOldTape() {
	for i := 0; len(t.order) > maxTapes && i < len(t.order)-1; i++ {
		if old := t.tapes[t.order[i]]; old.inUse.CompareAndSwap(false, true) {
			old.Close()
			delete(t.tapes, t.order[i])
			t.order = slices.Delete(t.order, i, i+1)
		}
	}
}

func (t *timeTravel) Open(ctx context.Context, target session.Target, events session.Events) (session.Debugger, error) {
	if target.Mode != session.Replay {
		return nil, fmt.Errorf("%w: record the program, then start a replay session", session.ErrUnsupported)
	}
	t.mu.Lock()
	target.Trace = cmp.Or(target.Trace, t.latest)
	kept := t.tapes[target.Trace]
	t.mu.Unlock()
	if kept != nil {
		return kept.replay(ctx, events)
	}
	options, unusable := t.rrOptions()
	if target.Trace == "" && unusable == nil {
		target.Trace, _ = filepath.EvalSymlinks(filepath.Join(traceFolder(), "latest-trace")) // empty if there is none
	}
	if target.Trace == "" {
		return nil, errors.New("nothing has been recorded; call record first")
	}
	if _, err := os.Stat(filepath.Join(target.Trace, "version")); err != nil {
		return nil, fmt.Errorf("%q is not a recording; give the trace_dir that record returned. gdb's own last only while this server runs, and only the last %d", target.Trace, maxTapes)
	}
	if unusable != nil {
		return nil, fmt.Errorf("cannot replay %q: %w; record the program again here", target.Trace, unusable)
	}
	return replayWithRR(ctx, options, target, events)
}

func (t *timeTravel) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, kept := range t.tapes {
		kept.Close()
	}
	clear(t.tapes)
	t.order = nil
}

// A replay is a debugger on a recording.
type replay struct {
	*debugger
	end func()
}

func (r replay) Engine() string { return r.engine }
func (r replay) Close()         { r.end() }
