package transport

import (
	"bytes"
	"io"
	"sync"

	"github.com/sluice/sluice/internal/wire"
)

// bufferBytes is what a Stream keeps between large messages, in each direction.
const bufferBytes = 64 << 10

// A Stream is MCP's stdio transport: one frame on each line.
//
// One goroutine at a time may call Read. Write is safe for concurrent use.
type Stream struct {
	limits wire.Limits

	in      io.Reader
	buffer  []byte // read from in; what lies before start has been returned
	start   int
	scanned int           // no line ends between start and here
	skim    *wire.Skimmer // set while an oversized line is passed over
	frames  []Frame
	readErr error

	mu     sync.Mutex
	out    io.Writer
	staged []byte
}

// NewStream returns a Stream that reads from in and writes to out.
func NewStream(in io.Reader, out io.Writer, limits wire.Limits) *Stream {
	return &Stream{in: in, out: out, limits: limits}
}

// Read waits for a frame, and returns it with all others that have arrived.
// They are valid until the next Read.
func (s *Stream) Read() ([]Frame, error) {
	clear(s.frames)
	s.frames = s.frames[:0]
	for len(s.frames) == 0 && s.readErr == nil {
		s.makeRoom()
		var n int
		n, s.readErr = s.in.Read(s.buffer[len(s.buffer):cap(s.buffer)])
		s.buffer = s.buffer[:len(s.buffer)+n]
		s.splitLines()
	}
	if len(s.frames) == 0 {
		return nil, s.readErr
	}
	return s.frames, nil
}

// makeRoom moves an unfinished line to the front of a buffer that suits its size.
func (s *Stream) makeRoom() {
	unfinished := s.buffer[s.start:]
	switch {
	case len(unfinished) == cap(s.buffer):
		size := max(min(4*len(unfinished), s.limits.Bytes+bufferBytes), bufferBytes)
		s.buffer = append(make([]byte, 0, size), unfinished...)
	case cap(s.buffer) > 64*bufferBytes && len(unfinished) < bufferBytes/2:
		s.buffer = append(make([]byte, 0, bufferBytes), unfinished...)
	case s.start > 0:
		s.buffer = s.buffer[:copy(s.buffer, unfinished)]
	}
	s.start, s.scanned = 0, len(s.buffer)
}

func (s *Stream) splitLines() {
	for {
		n := bytes.IndexByte(s.buffer[s.scanned:], '\n')
		if n < 0 {
			break
		}
		s.endLine(s.buffer[s.start : s.scanned+n])
		s.start = s.scanned + n + 1
		s.scanned = s.start
	}
	switch rest := s.buffer[s.start:]; {
	case s.readErr != nil:
		s.endLine(rest)
	case s.skim != nil || len(rest) > s.limits.Bytes+len("\r"):
		s.skimmer().Feed(rest)
		s.start = len(s.buffer)
	}
}

func (s *Stream) skimmer() *wire.Skimmer {
	if s.skim == nil {
		s.skim = wire.NewSkimmer(s.limits)
	}
	return s.skim
}

func (s *Stream) endLine(line []byte) {
	line = bytes.TrimRight(line, "\r")
	var fault *wire.Error
	switch {
	case s.skim != nil || len(line) > s.limits.Bytes:
		fault = s.limits.TooLarge()
	case len(bytes.TrimSpace(line)) == 0:
		return
	case bytes.IndexByte(line, '\r') >= 0:
		// Python and Node end a line there, and would find a message inside this one.
		fault = wire.Errorf(wire.CodeInvalidRequest, "the message has a carriage return inside its line")
	default:
		s.frames = append(s.frames, Frame{Data: line})
		return
	}
	s.skimmer().Feed(line)
	s.frames, s.skim = append(s.frames, Frame{fault: fault, skim: s.skim}), nil
}

// Write sends each message on a line of its own, in as few writes as it can.
// sent counts those of which the peer may have got any part.
func (s *Stream) Write(messages ...wire.Value) (sent int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	written := 0
	write := func(data []byte) {
		if err == nil && len(data) > 0 {
			var n int
			n, err = s.out.Write(data)
			written += n
		}
	}
	staged := s.staged[:0]
	for _, message := range messages {
		message = oneLine(message)
		if len(staged)+len(message) >= bufferBytes {
			write(staged)
			staged = staged[:0]
		}
		if len(message) >= bufferBytes {
			write(message)
			message = nil
		}
		staged = append(append(staged, message...), '\n')
	}
	write(staged)
	s.staged = staged
	for ; written > 0; sent++ {
		written -= len(messages[sent]) + 1
	}
	return sent, err
}

// Send makes a Stream a client's [Sink].
func (s *Stream) Send(deliveries ...Delivery) error {
	var room [8]wire.Value
	messages := room[:0]
	for _, d := range deliveries {
		if d.Message != nil {
			messages = append(messages, d.Message)
		}
	}
	_, err := s.Write(messages...)
	return err
}
