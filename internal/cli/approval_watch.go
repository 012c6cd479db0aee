package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/visible"
)

const (
	inboxPoll  = 100 * time.Millisecond
	remotePoll = 500 * time.Millisecond
	// Keys that come before a call has been on the screen for this long were meant for another.
	readingTime = 500 * time.Millisecond
)

var errQuit = errors.New("the approver has left")

// An inbox shows one request at a time, on a terminal in raw mode.
type inbox struct {
	*operation
	keys    chan byte // closed at the end of input
	skipped map[store.ApprovalID]bool
	poll    time.Duration
}

func (a *app) watchCommand() *cobra.Command {
	cmd := a.operate(&cobra.Command{
		Use:   "watch",
		Short: "Show each request as it comes, and answer it with one key",
		Long:  "y approves, n denies, r denies with a reason for the agent, s skips, and q quits.",
		Args:  cobra.NoArgs,
	}, func(o *operation) error {
		if o.asJSON || !isTerminal(o.stdin) || !isTerminal(o.stdout) {
			return usagef("watch needs a terminal; in a script use `sluice approval list --json`")
		}
		before, err := term.MakeRaw(int(o.stdin.Fd()))
		if err != nil {
			return err
		}
		defer term.Restore(int(o.stdin.Fd()), before) //nolint:errcheck // the terminal has gone
		box := &inbox{o, make(chan byte), map[store.ApprovalID]bool{}, inboxPoll}
		if o.isRemote() {
			box.poll = remotePoll
		}
		go box.readKeys()
		if err := box.run(); !errors.Is(err, errQuit) {
			return err
		}
		box.say("\n")
		return nil
	})
	cmd.Flags().Lookup("json").Hidden = true
	return cmd
}

// readKeys ends with the process. It drops escape sequences, whose letters nobody typed.
func (b *inbox) readKeys() {
	defer close(b.keys)
	for in := bufio.NewReader(b.stdin); ; {
		key, err := in.ReadByte()
		if err != nil {
			return
		}
		if key == '\x1b' {
			_, _ = in.Discard(in.Buffered()) // cannot fail
		} else {
			b.keys <- key
		}
	}
}

func (b *inbox) say(text string) { fmt.Fprint(b.stdout, strings.ReplaceAll(text, "\n", "\r\n")) }

// key returns the next key, or 0 when the time is up.
func (b *inbox) key(timeUp <-chan time.Time) (byte, error) {
	const ctrlC, ctrlD = 3, 4
	select {
	case key, ok := <-b.keys:
		if ok && key != 'q' && key != ctrlC && key != ctrlD {
			return key, nil
		}
	case <-timeUp:
		return 0, nil
	case <-b.ctx.Done():
	}
	return 0, errQuit
}

// pause lets time pass, and heeds no key but those that quit.
func (b *inbox) pause(d time.Duration) error {
	for timeUp := time.After(d); ; {
		if key, err := b.key(timeUp); key == 0 {
			return err
		}
	}
}

func (b *inbox) run() error {
	for idle := false; ; {
		waiting, err := api.All(b.ctx, b.conn, api.ListApprovals, api.ApprovalQuery{Brevity: api.Brevity{Brief: true}})
		var next []*admin.Request
		for _, a := range waiting {
			if !b.skipped[a.ID] {
				next = append(next, a)
			}
		}
		switch {
		case errors.Is(err, context.Canceled):
			err = errQuit
		case err != nil:
		case len(next) > 0:
			idle, err = false, b.present(next[0].ID, len(next)-1)
		default:
			if !idle {
				b.say("Waiting for requests; q quits.\n")
			}
			idle, err = true, b.pause(b.poll)
		}
		if err != nil {
			return err
		}
	}
}

func (b *inbox) present(id store.ApprovalID, more int) error {
	r, err := api.GetApproval.Call(b.ctx, b.conn, lookup(id.String()))
	if err != nil {
		return err
	}
	if b.say("\a\n" + describeRequest(r) + "\n\n"); more > 0 {
		b.say(fmt.Sprintf("%d more after this one.\n", more))
	}
	if err := b.pause(readingTime); err != nil {
		return err
	}
	b.say(question(r) + "? [y]es  [n]o  no with a [r]eason  [s]kip  [q]uit ")
	outcome, err := b.take(r)
	if settled, ok := errors.AsType[admin.SettledError](err); ok {
		b.say("\n" + visible.Line("Too late: "+settled.Error()+".") + "\n\n")
		return b.pause(6 * readingTime) // a key may be on its way for this one
	}
	if err == nil {
		b.say("\n" + visible.Line(outcome) + "\n\n")
	}
	return err
}

// take waits for a key, or for somebody else to answer first.
func (b *inbox) take(r *admin.Request) (outcome string, err error) {
	for {
		key, err := b.key(time.After(b.poll))
		if err != nil {
			return "", err
		}
		switch key {
		case 'y', 'Y':
			if err := r.Approvable(); err != nil {
				b.skipped[r.ID] = true
				return "Not approved: " + err.Error() + ".", nil //nolint:nilerr // the inbox goes on
			}
			return b.answer(r, api.Approve, "")
		case 'n', 'N':
			return b.answer(r, api.Deny, "")
		case 'r', 'R':
			b.say("\n")
			reason, err := term.NewTerminal(keyboard{b, b.stdout}, "Reason, for the agent: ").ReadLine()
			if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
				return "", errQuit
			}
			return b.answer(r, api.Deny, visible.Short(reason, admin.MaxReason-1))
		case 's', 'S':
			b.skipped[r.ID] = true
			return "Skipped; it goes on waiting.", nil
		}
		glance := lookup(r.ID.String())
		glance.Brief = true
		if now, err := api.GetApproval.Call(b.ctx, b.conn, glance); err == nil && now.State != store.Awaiting {
			return "", admin.SettledError{Approval: &now.Approval}
		}
	}
}

func (b *inbox) answer(r *admin.Request, route *api.Route[api.Answer, *store.Approval], reason string) (string, error) {
	approval, err := route.Call(b.ctx, b.conn, answerTo(r.ID.String(), reason))
	if err != nil {
		return "", err
	}
	return describeAnswer(approval), nil
}

// A keyboard lends the inbox's keys to a line editor.
type keyboard struct {
	inbox *inbox
	io.Writer
}

func (k keyboard) Read(p []byte) (int, error) {
	select {
	case key, ok := <-k.inbox.keys:
		if ok {
			return copy(p, []byte{key}), nil
		}
	case <-k.inbox.ctx.Done():
	}
	return 0, io.EOF
}
