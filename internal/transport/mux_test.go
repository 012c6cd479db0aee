package transport

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/wire"
)

// A stuckChild takes a message only when the test does, as one that is not reading.
type stuckChild struct {
	Receiver
	input chan string
}

func (c *stuckChild) Send(messages ...Outgoing) (int, error) {
	c.input <- string(messages[0].Raw)
	return 1, nil
}

func (c *stuckChild) Stop() Exit { return Exit{} }

type listener struct {
	Receiver
	Upstream
	heard []string
}

func (l *listener) FromServer(messages []wire.Message, _ Source) {
	l.heard = append(l.heard, messages[0].Method)
}

func (l *listener) Ended() {}

func (l *listener) calls(t *testing.T, id int, tool string) {
	if _, err := l.Send(Compose(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q}}`, id, tool))); err != nil {
		t.Fatal(err)
	}
	synctest.Wait()
}

func TestASessionThatLeavesASharedChild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		child := &stuckChild{input: make(chan string)}
		mux := &Mux{Idle: time.Hour, Start: func(r Receiver) (Upstream, error) { child.Receiver = r; return child, nil }}
		defer mux.Close()
		a, b := &listener{}, &listener{}
		a.Upstream, _ = mux.Dial(a)
		b.Upstream, _ = mux.Dial(b)
		a.calls(t, 1, "running")
		a.calls(t, 2, "waiting")
		a.Stop()
		b.calls(t, 1, "other")

		// What had not reached the child never does.
		for _, want := range []string{
			`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"running"}}`,
			`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`,
			`{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"other"}}`,
		} {
			if got := <-child.input; got != want {
				t.Fatalf("the child got %s, want %s", got, want)
			}
		}

		// And what the child says meanwhile may be about the call that was left.
		say := func(method string) {
			child.FromServer([]wire.Message{Compose(wire.Notify(method, nil)).Message}, Source{})
		}
		say("notifications/early")
		time.Sleep(2 * time.Minute)
		say("notifications/late")
		if fmt.Sprint(a.heard, b.heard) != "[] [notifications/late]" {
			t.Errorf("the sessions heard %v and %v", a.heard, b.heard)
		}
	})
}
