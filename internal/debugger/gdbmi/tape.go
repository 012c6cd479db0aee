package gdbmi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/debugger/session"
)

// A tape is gdb's own recording. gdb 13 crashes on loading a saved one, so
// the gdb that made it stays, with the program stopped just before its exit.
type tape struct {
	*debugger
	inUse atomic.Bool
}

const tapeLimits = "it is slow, follows one thread from main, keeps the last 200,000 instructions, and lasts while this server runs"

// tapeEnv keeps glibc from instructions that gdb cannot record, and from looking up symbols on the record.
var tapeEnv = []string{"GLIBC_TUNABLES=glibc.cpu.hwcaps=-XSAVEC,-XSAVE,-AVX_Fast_Unaligned_Load,-AVX2,-AVX512F,-AVX512VL", "LD_BIND_NOW=1"}

var errNoMain = errors.New("the program has no function main to record from; rebuild it with debug symbols (-g)")

func (d *debugger) runToMain(ctx context.Context, command string) error {
	if _, err := d.do(ctx, "-break-insert -t --qualified --function "+quote(d.mainFunction(ctx))); err != nil {
		return errors.Join(errNoMain, err)
	}
	stop, err := d.settle(ctx, command)
	if err == nil && stop.str("reason") != "breakpoint-hit" && d.engine == "" {
		return errors.New("the program has ended before main; launch it to see why")
	}
	return err
}

func recordTape(ctx context.Context, target session.Target, output func(string)) (*tape, session.Recording, error) {
	target.Env = slices.Concat(tapeEnv, target.Env)
	d, err := launch(ctx, target, outputOnly(output))
	if err != nil {
		return nil, session.Recording{}, err
	}
	recording, err := d.record(ctx)
	d.flush()
	if err == nil {
		recording.Dir, err = os.MkdirTemp("", "sluice-recording-")
	}
	if err != nil {
		d.Close()
		return nil, session.Recording{}, err
	}
	d.cleanups = append(d.cleanups, func() { _ = os.Remove(recording.Dir) })
	d.mu.Lock()
	defer d.mu.Unlock()
	d.events, d.engine, d.target.Mode, d.run.exitCode = outputOnly(func(string) {}), gdbRecord, session.Replay, recording.ExitCode
	return &tape{debugger: d}, recording, nil
}

func (d *debugger) record(ctx context.Context) (session.Recording, error) {
	if err := d.runToMain(ctx, "-exec-run"); err != nil {
		return session.Recording{}, d.launchError(err)
	}
	// A reverse run silently misses hardware watchpoints.
	_, err := d.all(ctx, "-gdb-set can-use-hw-watchpoints 0", "-gdb-set record full stop-at-limit off", cli("record full"), "-break-insert -f --function _exit")
	if err != nil {
		return session.Recording{}, fmt.Errorf("gdb cannot record here; use a machine on which rr works: %w", err)
	}
	recording := session.Recording{Engine: gdbRecord, Note: "rr does not work here, so gdb has recorded: " + tapeLimits}
	caught := d.catch()
	if err := d.proceed(ctx, session.Move{Kind: session.Resume}, "-exec-continue"); err != nil {
		return session.Recording{}, err
	}
	// gdb reads no command while it records, so only a signal to the program ends that.
	defer context.AfterFunc(ctx, func() { _ = d.Pause(context.Background()) })()
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(5*grace, cancel) })()
	stop, err := d.await(late, caught)
	if err != nil {
		return session.Recording{}, err
	}
	switch reason, signal := stop.str("reason"), stop.str("signal-name"); {
	case reason == "breakpoint-hit":
		register := map[string]string{"amd64": "$rdi", "arm64": "$x0"}[runtime.GOARCH]
		r, _ := d.do(late, "-data-evaluate-expression --language c "+quote(register+" & 255")) // elsewhere it stays unknown
		if code, err := strconv.Atoi(r.str("value")); err == nil {
			recording.ExitCode = &code
		}
	case reason == interrupted:
		recording.Note = cutShort + "; " + recording.Note
	case strings.HasPrefix(reason, "exited"):
		return session.Recording{}, errors.New("the program has ended in a way that takes gdb's recording with it; use a machine on which rr works")
	case signal != "" && signal != "0":
		recording.Note = "the recording ends at " + signal + "; " + recording.Note
	default:
		recording.Note = fmt.Sprintf("the recording ends early, in %s, at something that gdb cannot record; %s", stop.get("frame").str("func"), recording.Note)
	}
	_, err = d.do(late, cli("delete"))
	return recording, err
}

func (t *tape) replay(ctx context.Context, events session.Events) (session.Debugger, error) {
	if !t.inUse.CompareAndSwap(false, true) {
		return nil, errors.New("gdb's own recording serves one session at a time; end the other, or record again")
	}
	if err := t.rewind(ctx); err != nil {
		t.inUse.Store(false)
		return nil, fmt.Errorf("cannot go to the start of the recording; record again: %w", err)
	}
	t.tell(events)
	return replay{t.debugger, sync.OnceFunc(func() {
		t.tell(outputOnly(func(string) {}))
		t.inUse.Store(false)
	})}, nil
}

func (t *tape) tell(events session.Events) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.events = events
}

// rewind also removes what an earlier session has left.
func (t *tape) rewind(ctx context.Context) error {
	if _, err := t.halt(ctx); err != nil {
		return err
	}
	t.mu.Lock()
	commands := t.forgetVariables()
	clear(t.breakpoints)
	t.run.atEnd = false
	t.mu.Unlock()
	_, err := t.all(ctx, append(commands, cli("delete"), cli("record goto begin"))...)
	if err != nil && strings.Contains(err.Error(), "Already at") {
		return nil
	}
	return err
}
