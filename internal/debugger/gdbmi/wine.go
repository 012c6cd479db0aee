package gdbmi

import (
	"cmp"
	"context"
	"debug/pe"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"

	"github.com/sluice/sluice/internal/debugger/session"
	"github.com/sluice/sluice/internal/proc"
)

// WineOptions says what the Wine back end may do.
type WineOptions struct {
	// AllowOpenPort lets a session start where winedbg's port cannot be
	// confined. Whoever reaches that port can run any code as this user.
	AllowOpenPort bool
}

// Wine debugs Windows programs, with gdb connected to winedbg.
func Wine(options WineOptions) session.Backend {
	return &wine{options: options, enclosures: map[string]*enclosure{}}
}

type wine struct {
	options WineOptions

	mu         sync.Mutex
	enclosures map[string]*enclosure // by prefix
}

func (w *wine) Probe(ctx context.Context) session.Availability {
	found := probeWine()
	if !found.Works {
		return found
	}
	found.Version = firstLine(ctx, found.Path, "--version")
	if _, err := findConfinement(ctx); err != nil {
		found.Works, found.Note = w.options.AllowOpenPort, openPortError(err).Error()
	}
	return found
}

func probeWine() session.Availability {
	if found := probeGDB(); !found.Works {
		return found
	}
	return lookFor("wine")
}

func openPortError(cause error) error {
	return fmt.Errorf("winedbg's port would be open to the network, with no authentication, because %w; or accept that with --allow-open-port", cause)
}

func (w *wine) Open(ctx context.Context, target session.Target, events session.Events) (session.Debugger, error) {
	if found := probeWine(); !found.Works {
		return nil, found.Err()
	}
	subject, err := wineSubject(target)
	if err != nil {
		return nil, err
	}
	env := slices.Concat(os.Environ(), []string{"WINEDEBUG=" + cmp.Or(os.Getenv("WINEDEBUG"), "-all")}, target.Env)
	enter, leave, err := w.enclose(ctx, env, target.Mode == session.Launch)
	if err != nil && ctx.Err() != nil {
		return nil, err
	}
	if err != nil && !w.options.AllowOpenPort {
		return nil, openPortError(err)
	}
	d, err := start(ctx, target, events, proc.Spec{Args: enter})
	if err != nil {
		leave()
		return nil, err
	}
	d.wine = true
	d.cleanups = append(d.cleanups, leave)
	if err := d.connectWinedbg(ctx, enter, subject, env); err != nil || target.Mode != session.Launch {
		return d.opened(err)
	}
	return d.opened(d.captureOutput(ctx))
}

// wineSubject is the end of winedbg's command line.
func wineSubject(target session.Target) ([]string, error) {
	if target.Mode == session.Attach && target.PID != 0 {
		return []string{strconv.Itoa(target.PID)}, nil
	}
	if target.Mode != session.Launch {
		return nil, fmt.Errorf("%w: under Wine, launch a program or attach to a Windows pid", session.ErrUnsupported)
	}
	if err := checkFile(target.Program); err != nil {
		return nil, err
	}
	file, err := pe.Open(target.Program)
	if err != nil {
		return nil, fmt.Errorf("%q is not a Windows program; name an .exe", target.Program)
	}
	return append([]string{target.Program}, target.Args...), file.Close()
}

func (d *debugger) connectWinedbg(ctx context.Context, enter, subject, env []string) error {
	port, err := freePort(ctx)
	if err != nil {
		return err
	}
	args := slices.Concat(enter, []string{probeWine().Path, "winedbg", "--gdb", "--no-start", "--port", strconv.Itoa(port)}, subject)
	winedbg, err := proc.Start(proc.Spec{Args: args, Env: env, Dir: d.target.Dir})
	if err != nil {
		return err
	}
	d.cleanups = append(d.cleanups, func() { winedbg.Stop(grace / 4) })
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, winedbg.Stdout) // its own chatter
		_ = winedbg.Stdout.Close()
	}()
	go func() {
		<-winedbg.Done()
		cancel()
	}()
	// winedbg says that it listens only once it has a client, so gdb keeps trying.
	if _, err = d.all(ctx, "-gdb-set tcp connect-timeout unlimited", "-gdb-set remotetimeout 60", "-gdb-set sysroot /"); err == nil {
		err = d.connect(ctx, "remote", "", port)
	}
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return fmt.Errorf("winedbg has not started; check that wine runs the program, or that it has a process with that Windows pid. %s", winedbg.StderrTail())
	}
	if err != nil {
		return err
	}
	// Wine 8 garbles a write of more than 32 bytes, and a packet spends two characters on each.
	if _, err := d.do(ctx, "-gdb-set remote memory-write-packet-size 64"); err != nil {
		return err
	}
	return d.learnConvention(ctx)
}

func freePort(ctx context.Context) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, fmt.Errorf("cannot find a port for winedbg: %w", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	number, err := strconv.Atoi(port)
	return number, errors.Join(err, listener.Close())
}

// ownThread replaces the thread that Windows starts in order to interrupt a
// process: by the one that stopped last, or else the oldest.
func (d *debugger) ownThread(intruder int) int {
	threads, _ := d.Threads(context.Background()) // without them the intruder will do
	own := intruder
	for _, thread := range threads {
		if thread.ID != intruder && thread.ID == d.lastThread() {
			return thread.ID
		}
		own = min(own, thread.ID)
	}
	return own
}
