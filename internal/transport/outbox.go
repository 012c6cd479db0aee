package transport

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/wire"
)

// An outbox is the Sink of one HTTP stream. It holds messages until a response
// takes them, and the last few after that, for a client that resumes.
type outbox struct {
	number    int  // in its session; part of each event's id
	keep      int  // bytes of written messages to hold on to
	impatient bool // Send never waits: it holds more, and then fails

	mu        sync.Mutex
	messages  []wire.Value
	first     int // the sequence number of messages[0]
	next      int // and of the first that no response has taken
	untaken   int // bytes
	taken     int
	status    int
	streaming bool // the server has opened a stream, so the client gets one too
	ended     bool
	reader    *outboxReader
}

// An outboxReader is the response that is attached to an outbox.
type outboxReader struct {
	news, room chan struct{}
	replaced   chan struct{}
}

const (
	maxUntaken = 1 << 20 // beyond which a sender waits for an attached response, or old messages go
	maxBacklog = 16 << 20
	maxStall   = 10 * time.Second
)

var errStalled = errors.New("the client has stopped reading")

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (o *outbox) Send(deliveries ...Delivery) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, d := range deliveries {
		if o.impatient && o.reader != nil && o.untaken > maxBacklog {
			return errStalled
		}
		for !o.impatient && o.reader != nil && o.untaken > maxUntaken {
			if !o.awaitRoom(o.reader) {
				return errStalled
			}
		}
		for o.reader == nil && o.untaken > maxUntaken {
			o.untaken, o.taken, o.next = o.untaken-len(o.messages[o.next-o.first]), o.taken+len(o.messages[o.next-o.first]), o.next+1
			o.trim()
		}
		if d.Message != nil {
			o.messages, o.untaken = append(o.messages, slices.Clone(d.Message)), o.untaken+len(d.Message)
		}
		o.streaming, o.ended, o.status = o.streaming || d.Message == nil, o.ended || d.Last, d.Status
		if o.reader != nil {
			signal(o.reader.news)
		}
	}
	return nil
}

func (o *outbox) awaitRoom(r *outboxReader) bool {
	o.mu.Unlock()
	defer o.mu.Lock()
	select {
	case <-r.room:
	case <-r.replaced:
	case <-time.After(maxStall):
		return false
	}
	return true
}

func (o *outbox) trim() {
	for o.taken > o.keep {
		o.taken -= len(o.messages[0])
		o.messages[0], o.messages, o.first = nil, o.messages[1:], o.first+1
	}
}

// attach makes a new response the reader, from the sequence number from on, or
// with -1 from what no response has taken.
func (o *outbox) attach(from int) *outboxReader {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.reader != nil {
		close(o.reader.replaced)
	}
	for from >= 0 && o.next > max(from, o.first) {
		o.next--
		size := len(o.messages[o.next-o.first])
		o.taken, o.untaken = o.taken-size, o.untaken+size
	}
	o.reader = &outboxReader{make(chan struct{}, 1), make(chan struct{}, 1), make(chan struct{})}
	return o.reader
}

func (o *outbox) detach(r *outboxReader) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.reader == r {
		o.reader = nil
		close(r.replaced)
	}
}

// A haul is what a response takes from an outbox at one time.
type haul struct {
	messages         []wire.Value
	first, status    int
	streaming, ended bool
}

func (o *outbox) take(r *outboxReader) haul {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.reader != r {
		return haul{}
	}
	o.trim() // only now: until this call, the last haul may not have been written
	h := haul{slices.Clone(o.messages[o.next-o.first:]), o.next, o.status, o.streaming, o.ended}
	o.next, o.taken, o.untaken = o.next+len(h.messages), o.taken+o.untaken, 0
	signal(r.room)
	return h
}

// held returns the bytes that o holds, and whether its request has ended.
func (o *outbox) held() (bytes int, ended bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.taken + o.untaken, o.ended
}

// endless is the Sink of a stream that carries the answers to many requests.
type endless struct{ *outbox }

func (e endless) Send(deliveries ...Delivery) error {
	for _, d := range deliveries {
		if err := e.outbox.Send(Delivery{Message: d.Message}); err != nil {
			return err
		}
	}
	return nil
}
