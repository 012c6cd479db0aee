package transport

import (
	"bytes"
	"io"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/proc"
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/wire"
)

// A Command starts a server as a child process that speaks on its stdio.
type Command struct {
	Target Target
	Limits wire.Limits
	Logger *slog.Logger

	// Stderr gets the child's stderr as it is. Without it, Logger gets each line, masked.
	Stderr io.Writer
	// Isolated gives the child only the target's variables and the basics, not all of this process's.
	Isolated bool
	// Dedicated gives each of the child's pipes a thread that blocks on it. That
	// is quicker than the runtime's poller, and suits a process with one server.
	Dedicated bool
}

var basicVariables = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR",
	"SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "PROGRAMFILES",
}

const (
	stopGrace = 2 * time.Second // for each step of stopping a child
	lastWords = 5 * time.Second // for the client to take a dead child's last answers
)

// Dial starts a child.
func (c Command) Dial(receiver Receiver) (Upstream, error) {
	env := os.Environ()
	if c.Isolated {
		env = slices.DeleteFunc(env, func(setting string) bool {
			name, _, _ := strings.Cut(setting, "=")
			return !slices.Contains(basicVariables, strings.ToUpper(name))
		})
	}
	ch := &child{receiver: receiver, logger: c.Logger, secrets: c.Target.Secrets().And(secret.KnownTo(nil, env)), read: make(chan struct{})}
	spec := proc.Spec{Args: c.Target.Command, Env: append(env, c.Target.Env...), Dir: c.Target.Dir, Stderr: c.Stderr}
	if c.Stderr == nil {
		spec.Stderr = &lineLogger{log: func(line []byte) { c.Logger.Info("stderr: " + ch.excerpt(line, 2000)) }}
	}
	var err error
	if ch.process, err = proc.Start(spec); err != nil {
		return nil, err
	}
	if c.Dedicated {
		// With no processor to spare, the runtime takes a blocked reader's away at every message.
		runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 4))
		_, _ = ch.process.Stdin.Fd(), ch.process.Stdout.Fd()
	}
	ch.stream = NewStream(ch.process.Stdout, ch.process.Stdin, c.Limits)
	go ch.readAll()
	go func() {
		select {
		case <-ch.read:
		case <-ch.process.Done():
		}
		receiver.Ended()
	}()
	return ch, nil
}

type child struct {
	process  *proc.Child
	stream   *Stream
	receiver Receiver
	logger   *slog.Logger
	secrets  secret.Known
	read     chan struct{} // closed at the end of its stdout
	stop     sync.Once
}

func (c *child) Send(messages ...Outgoing) (int, error) {
	var room [8]wire.Value
	raw := room[:0]
	for i := range messages {
		raw = append(raw, messages[i].Raw)
	}
	return c.stream.Write(raw...)
}

func (c *child) readAll() {
	defer close(c.read)
	var messages []wire.Message
	for {
		frames, err := c.stream.Read()
		if err != nil {
			return
		}
		for _, frame := range frames {
			messages, _ = frame.Parse(messages, wire.Server, c.stream.limits)
		}
		if messages = slices.DeleteFunc(messages, c.skip); len(messages) > 0 {
			c.receiver.FromServer(messages, Source{})
		}
		clear(messages)
		messages = messages[:0]
	}
}

func (c *child) skip(m wire.Message) bool {
	stray := m.Fault != nil && m.Kind == wire.Unknown && m.Raw != nil
	if stray {
		c.logger.Warn("skipped a line of the server's stdout that is not JSON-RPC: " + c.excerpt(m.Raw, 200))
	}
	return stray
}

func (c *child) excerpt(line []byte, limit int) string {
	return secret.Excerpt(c.secrets.Mask(string(line[:min(len(line), longestLine)])), limit)
}

// Stop ends the server as MCP prescribes.
func (c *child) Stop() Exit {
	c.stop.Do(func() {
		c.process.Stop(stopGrace)
		select {
		case <-c.read:
		case <-time.After(lastWords):
		}
		_ = c.process.Stdout.Close() // nothing was written through this end
	})
	state := c.process.State()
	return Exit{state.Success(), state.String(), c.secrets.Mask(c.process.StderrTail())}
}

const longestLine = 16 << 10

// A lineLogger hands on the start of each line that is written to it.
type lineLogger struct {
	log  func(line []byte)
	line []byte
}

func (l *lineLogger) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		l.line = append(l.line, part[:min(len(part), longestLine-len(l.line))]...)
		if part[len(part)-1] == '\n' {
			l.log(bytes.TrimSpace(l.line))
			l.line = l.line[:0]
		}
	}
	return len(p), nil
}
