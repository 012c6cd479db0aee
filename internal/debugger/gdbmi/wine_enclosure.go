package gdbmi

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/proc"
)

// An enclosure is a network namespace with a wineserver in it. It is the
// wineserver that opens a Windows program's sockets, winedbg's too, so a
// namespace confines nothing if the prefix's server runs outside it. A prefix
// has just one server, so its sessions share an enclosure.
type enclosure struct {
	keeper *proc.Child
	enter  []string // runs a command inside
	users  int
}

// keeperScript holds the namespace and the server until its stdin closes, which
// it also does if this process is killed. wineserver fails if one is running.
// wineboot makes Wine's services the keeper's, and not the first session's.
const keeperScript = `"$1" link set lo up || exit
mkdir -p -- "${WINEPREFIX:-$HOME/.wine}"
wineserver -p >&2 || { [ $? = 2 ] && echo taken; exit 1; }
trap 'wineserver -k' EXIT; trap exit TERM
wine wineboot </dev/null >&2
echo $$; read -r _`

// A confinement is the commands that make a namespace and enter it.
type confinement struct {
	create, enter []string
	ip            string
}

func findConfinement(ctx context.Context) (confinement, error) {
	ip, err := exec.LookPath("ip")
	if err != nil {
		ip = "/sbin/ip"
	}
	nsenter, _ := exec.LookPath("nsenter") // checked below
	for _, needed := range []string{ip, "unshare", "nsenter"} {
		if _, err := exec.LookPath(needed); err != nil {
			return confinement{}, fmt.Errorf("%s is missing: install iproute2 and util-linux", needed)
		}
	}
	for _, c := range []confinement{
		{[]string{"unshare", "--net"}, []string{nsenter, "--net"}, ip},
		{[]string{"unshare", "--net", "--map-current-user", "--keep-caps"}, []string{nsenter, "--net", "--user", "--preserve-credentials"}, ip},
	} {
		if exec.CommandContext(ctx, "unshare", slices.Concat(c.create[1:], []string{ip, "link", "set", "lo", "up"})...).Run() == nil {
			return c, nil
		}
	}
	return confinement{}, errors.New("no network namespace can be made here: allow unprivileged user namespaces")
}

// enclose returns the command that runs another inside the enclosure of env's prefix. leave is never nil.
func (w *wine) enclose(ctx context.Context, env []string, mayCreate bool) (enter []string, leave func(), err error) {
	var prefix string
	for _, setting := range env {
		if path, found := strings.CutPrefix(setting, "WINEPREFIX="); found {
			prefix = path
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	e := w.enclosures[prefix]
	if e == nil || ended(e.keeper) {
		if !mayCreate {
			return nil, func() {}, errors.New("the process's wineserver runs outside a session: launch the program instead")
		}
		if e, err = newEnclosure(ctx, env); err != nil {
			return nil, func() {}, err
		}
		w.enclosures[prefix] = e
	}
	e.users++
	return e.enter, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if e.users--; e.users == 0 {
			e.keeper.Stop(grace)
		}
	}, nil
}

func ended(child *proc.Child) bool {
	select {
	case <-child.Done():
		return true
	default:
		return false
	}
}

func newEnclosure(ctx context.Context, env []string) (*enclosure, error) {
	c, err := findConfinement(ctx)
	if err != nil {
		return nil, err
	}
	// The target's settings are for the program: one such as PATH must not choose what sets up its confinement.
	env = append(slices.Clone(env), "PATH="+os.Getenv("PATH"))
	keeper, err := proc.Start(proc.Spec{Args: slices.Concat(c.create, []string{"/bin/sh", "-c", keeperScript, "sluice-wine", c.ip}), Env: env, Dir: "/"})
	if err != nil {
		return nil, err
	}
	defer keeper.Stdout.Close()
	defer context.AfterFunc(ctx, func() { _ = keeper.Stdout.Close() })()
	line, err := bufio.NewReader(keeper.Stdout).ReadString('\n')
	if line = strings.TrimSpace(line); err == nil && line != "taken" {
		return &enclosure{keeper: keeper, enter: append(c.enter, "--target", line, "--")}, nil
	}
	keeper.Stop(grace)
	if line == "taken" {
		return nil, errors.New("a wineserver is already running for this prefix: close its programs, or set another WINEPREFIX in env")
	}
	return nil, fmt.Errorf("wine has not started in a network namespace (%w): check that wineboot works. %s", cmp.Or(ctx.Err(), err), keeper.StderrTail())
}
