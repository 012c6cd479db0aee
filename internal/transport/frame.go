// Package transport moves frames between peers: on stdio, streamable HTTP and
// HTTP+SSE, towards clients and towards servers. It knows nothing of policy.
package transport

import (
	"bytes"
	"errors"
	"io"

	"github.com/sluice/sluice/internal/wire"
)

// A Frame is one unit that a peer sent: a message or a batch.
type Frame struct {
	Data []byte

	// A frame that the transport refuses has these in place of Data.
	fault *wire.Error
	skim  *wire.Skimmer

	// And one that it had to parse itself, these.
	messages []wire.Message
	batch    bool
}

// Parse is [wire.Parse], also for a frame that the transport refused or has parsed.
func (f Frame) Parse(dst []wire.Message, from wire.Peer, limits wire.Limits) (messages []wire.Message, batch bool) {
	switch {
	case f.messages != nil:
		return append(dst, f.messages...), f.batch
	case f.fault != nil:
		return f.skim.Refuse(dst, f.fault)
	default:
		return wire.Parse(dst, f.Data, from, limits)
	}
}

// FrameOf returns the frame of a message that has been parsed.
func FrameOf(m wire.Message) Frame { return Frame{messages: []wire.Message{m}} }

// A collector gathers a frame that comes in parts, in bounded memory.
type collector struct {
	limits wire.Limits
	data   []byte
	skim   *wire.Skimmer // once it is too large
}

func (c *collector) Write(part []byte) (int, error) {
	if c.skim == nil && len(c.data)+len(part) > c.limits.Bytes {
		c.skim = wire.NewSkimmer(c.limits)
		c.skim.Feed(c.data)
		c.data = nil
	}
	if c.skim != nil {
		c.skim.Feed(part)
	} else {
		c.data = append(c.data, part...)
	}
	return len(part), nil
}

func (c *collector) frame() Frame {
	if c.skim != nil {
		return Frame{fault: c.limits.TooLarge(), skim: c.skim}
	}
	return Frame{Data: c.data}
}

// readFrame reads an HTTP body of the given length, -1 if it is unknown. It
// reads an oversized one only so far as its id is likely to be.
func readFrame(body io.Reader, length int64, limits wire.Limits) (Frame, error) {
	if length >= 0 && length <= int64(min(limits.Bytes, bufferBytes)) {
		data := make([]byte, length)
		_, err := io.ReadFull(body, data)
		return Frame{Data: data}, err
	}
	c := &collector{limits: limits}
	if _, err := io.CopyN(c, body, 2*int64(limits.Bytes)); err != nil && !errors.Is(err, io.EOF) {
		return Frame{}, err
	}
	return c.frame(), nil
}

// oneLine returns a message without line breaks, which in valid JSON are only space.
func oneLine(message wire.Value) wire.Value {
	if bytes.IndexByte(message, '\n') < 0 && bytes.IndexByte(message, '\r') < 0 {
		return message
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(message, []byte("\r"), []byte(" ")), []byte("\n"), []byte(" "))
}

// Detach returns m with bytes of its own. Of a response it keeps only Raw.
func (m Outgoing) Detach() Outgoing {
	raw := bytes.Clone(m.Raw)
	if start := cap(m.Raw) - cap(m.Params); m.Kind != wire.Response && m.Params != nil {
		m.Params = raw[start : start+len(m.Params)] // Params is a slice of Raw
	} else {
		m.Params = nil
	}
	m.Raw, m.Result, m.Error = raw, nil, nil
	return m
}

// Compose makes an Outgoing of a message that the gateway wrote.
func Compose(raw wire.Value) Outgoing {
	messages, _ := wire.Parse(nil, raw, wire.Server, wire.Limits{Depth: wire.MaxDepth})
	return Outgoing{Message: messages[0], Revision: messages[0].NamedRevision()}
}
