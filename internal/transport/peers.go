package transport

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/sluice/sluice/internal/wire"
)

// A Sink is a way to the client: its stdout, or one HTTP response.
type Sink interface {
	// Send is safe for concurrent use, and keeps no message's bytes. An error
	// means that the client is gone.
	Send(...Delivery) error
}

// A Delivery is one thing for the client.
type Delivery struct {
	// Message is nil for a request that ends without an answer and, unless Last,
	// for the news that the server has opened a stream for one.
	Message wire.Value
	Last    bool // it ends the request or the batch that the Sink came with
	Status  int  // the HTTP status that belongs to an error, if one is known
}

// An Origin is where messages from the client came from.
type Origin struct {
	Reply  Sink
	Header http.Header // nil on stdio
	// Waiting, where a request has a connection of its own, is done once that has closed.
	Waiting context.Context
}

// A Session takes a client's messages. The gate provides it.
type Session interface {
	// FromClient is safe for concurrent use, and keeps none of the frames' bytes.
	// It reports whether from.Reply will get a last delivery.
	FromClient(frames []Frame, from Origin) (due bool)
	// Abort cancels the open requests that came with a sink, and answers each: with [ErrAborted], if it was forwarded.
	Abort(Sink)
	// Close ends the session, answers what is open, and returns once Done is closed.
	Close()
	Done() <-chan struct{}
}

// ErrAborted answers a request that the gateway cuts short.
var ErrAborted = wire.Errorf(wire.CodeServerGone, "the gateway ended this request, because it is stopping or the caller's access has changed; it may have run")

// SessionOptions say how a client is connected.
type SessionOptions struct {
	Unasked   Sink // gets the messages that belong to no request
	Routed    bool // requests come with sinks of their own
	Stateless bool // the session is one request of the stateless revision

	Name    string      // of a session that is not stateless, for its counts and the log
	Roaming *Roaming    // of one whose requests may reach any node
	Failure *wire.Error // if set, the server is known to be out of reach, and each request that passes gets this
}

// NewSessionName returns a [SessionOptions.Name].
func NewSessionName() string { return strings.ToLower(rand.Text()[:12]) }

// Unreachable is the way to a server that is known to be out of reach.
func Unreachable(why *wire.Error) Dial {
	return func(receiver Receiver) (Upstream, error) { return unreachable{receiver, why}, nil }
}

type unreachable struct {
	receiver Receiver
	why      *wire.Error
}

func (u unreachable) Send(messages ...Outgoing) (int, error) {
	for _, m := range messages {
		if m.Kind == wire.Request {
			u.receiver.Unanswered(m.ID, Failure{Err: u.why, Unsent: true})
		}
	}
	return len(messages), nil
}

func (unreachable) Stop() Exit { return Exit{Success: true, Status: "disconnected"} }

// An Outgoing is a message for the server.
type Outgoing struct {
	wire.Message
	Revision wire.Revision // from its _meta
	Header   http.Header   // of the client's request; nil on stdio
}

// An Upstream is a session's way to its server.
type Upstream interface {
	// Send is safe for concurrent use, and keeps no message's bytes. sent counts
	// those that it took on; an error means that the server is gone.
	Send(...Outgoing) (sent int, err error)
	// Stop ends the connection and unblocks Send. It may be called more than once.
	Stop() Exit
}

// A Receiver hears from an Upstream, on any goroutine, also from within Send.
type Receiver interface {
	// FromServer keeps none of the messages' bytes. With none, it tells of a new stream.
	FromServer(messages []wire.Message, from Source)
	// Unanswered says that one request will get no answer, while others may.
	Unanswered(wire.ID, Failure)
	// Ended says that the server has gone. It does not wait for Stop.
	Ended()
}

// Dial connects a Receiver to a server.
type Dial func(Receiver) (Upstream, error)

// A Source is what the transport knows of where messages from the server belong.
type Source struct {
	Request wire.ID // on whose stream they came
	Unasked bool    // they came on the stream that belongs to no request
	Status  int     // of an HTTP response that was not a success
}

// A Failure is why a request gets no answer from the server.
type Failure struct {
	Err    *wire.Error
	Unsent bool // it surely never reached the server
	Status int  // for a client on HTTP; 0 for the usual one
}

// An Exit says how a server ended.
type Exit struct {
	Success bool
	Status  string // such as "exit status 3"
	Stderr  string // its last lines, masked
}

func gone(unsent bool, format string, args ...any) *Failure {
	return &Failure{Err: wire.Errorf(wire.CodeServerGone, format, args...), Unsent: unsent}
}

// Tail returns what an error adds about the server's stderr.
func (e Exit) Tail() string {
	if e.Stderr == "" {
		return ""
	}
	return ". The end of its stderr:\n" + e.Stderr
}
