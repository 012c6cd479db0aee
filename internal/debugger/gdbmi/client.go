package gdbmi

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/debugger/session"
	"github.com/sluice/sluice/internal/proc"
)

const (
	maxLine    = 64 << 20
	maxPrinted = 4 * session.MaxValue
	grace      = time.Second
)

// A client exchanges records with one gdb.
type client struct {
	child   *proc.Child
	outbox  chan string
	gone    chan struct{} // closed once all of gdb's output is read
	mu      sync.Mutex
	token   int
	waiting map[int]chan reply
}

// A reply is a command's result, with what gdb printed on the way.
type reply struct {
	record
	printed, logged string
}

// A refusal is gdb's own word on a command that failed.
type refusal string

func (r refusal) Error() string { return string(r) }

func newClient(child *proc.Child) *client {
	c := &client{child: child, outbox: make(chan string), gone: make(chan struct{}), waiting: map[int]chan reply{}}
	go func() {
		for {
			select {
			case lines := <-c.outbox:
				_, _ = child.Stdin.WriteString(lines) // read notices a gdb that has ended
			case <-c.gone:
				return
			}
		}
	}()
	return c
}

// read runs until gdb ends. hear sees each record first, and says whether it has used it up.
func (c *client) read(hear func(record) bool) {
	var printed, logged strings.Builder
	var going int // the token of the last command that has set the target going
	lines := bufio.NewScanner(c.child.Stdout)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	for lines.Scan() {
		r, err := parseRecord(lines.Text())
		if err != nil { // the prompt, or what a shell command wrote
			if lines.Text() == "(gdb) " {
				continue
			}
			r = record{kind: '~', value: value{text: lines.Text() + "\n"}}
		}
		switch {
		case r.kind == '^' && r.class == "running":
			going = r.token
		case r.kind == '^' && r.class == "error" && r.token == going && going != 0:
			// gdb takes its word back when it cannot insert a breakpoint, and reports no stop.
			r = record{kind: '*', class: "stopped", value: value{parts: []value{{name: "reason", text: aborted}, {name: "msg", text: logged.String() + r.str("msg")}}}}
		case r.class == "stopped" && strings.Contains(logged.String(), "Error in testing"): // gdb stops where a condition fails
			r.parts = append(r.parts, value{name: "msg", text: logged.String()})
		}
		switch {
		case hear(r):
		case r.kind == '^':
			c.mu.Lock()
			if waiter := c.waiting[r.token]; waiter != nil {
				waiter <- reply{r, printed.String(), logged.String()}
				delete(c.waiting, r.token)
			}
			c.mu.Unlock()
			fallthrough
		case r.class == "stopped":
			printed.Reset()
			logged.Reset()
		case r.kind == '&' && logged.Len() < maxPrinted:
			logged.WriteString(r.text)
		case r.kind != '&' && printed.Len() < maxPrinted:
			printed.WriteString(r.text)
		}
	}
	_ = c.child.Stdout.Close()
	c.child.Stop(grace)
	close(c.gone)
}

func (c *client) do(ctx context.Context, command string) (reply, error) {
	replies, err := c.all(ctx, command)
	return replies[0], err
}

// all sends commands in one write, so that each runs whatever becomes of the
// others or of ctx, and none of another caller's comes between them. It
// returns a reply for each, and the first error.
func (c *client) all(ctx context.Context, commands ...string) ([]reply, error) {
	replies := make([]reply, len(commands))
	waiters := make([]chan reply, len(commands))
	var lines strings.Builder
	c.mu.Lock()
	first := c.token + 1
	for i, command := range commands {
		c.token++
		waiters[i] = make(chan reply, 1)
		c.waiting[c.token] = waiters[i]
		fmt.Fprintf(&lines, "%d%s\n", c.token, command)
	}
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for i := range commands {
			delete(c.waiting, first+i)
		}
	}()

	select {
	case c.outbox <- lines.String():
	case <-c.gone:
	case <-ctx.Done():
	}
	var refused error
	for i, waiter := range waiters {
		select {
		case replies[i] = <-waiter:
		case <-c.gone:
			return replies, c.death()
		case <-ctx.Done():
			return replies, fmt.Errorf("gdb has not answered: %w; try again, or end the session", ctx.Err())
		}
		if replies[i].class == "error" && refused == nil {
			refused = refusal(replies[i].str("msg"))
		}
	}
	return replies, refused
}

// death may be called once gone is closed.
func (c *client) death() error {
	return errors.New(strings.TrimSpace(fmt.Sprintf("gdb has ended (%s); start a new session. %s", c.child.State(), c.child.StderrTail())))
}

// cli makes a command of one in gdb's own language.
func cli(command string) string { return "-interpreter-exec console " + quote(command) }

// in gives a command its thread and frame.
func in(at session.Place, command string) string {
	if at.Thread == 0 {
		return command
	}
	name, rest, _ := strings.Cut(command, " ")
	return strings.TrimSpace(fmt.Sprintf("%s --thread %d --frame %d %s", name, at.Thread, at.Frame, rest))
}
