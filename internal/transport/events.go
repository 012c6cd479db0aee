package transport

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/wire"
)

// An eventReader reads server-sent events, as the HTML standard defines them, in bounded memory.
type eventReader struct {
	in      *bufio.Reader
	limits  wire.Limits
	started bool
	afterCR bool

	lastID string // of the last whole event
	retry  time.Duration
}

type event struct {
	name  string
	frame Frame
}

// maxField bounds a line that is not data.
const maxField = 4096

// reset goes on with another body of the same stream.
func (r *eventReader) reset(body io.Reader) {
	r.in, r.started, r.afterCR = bufio.NewReaderSize(body, 2048), false, false
}

// next returns the next event that has data. An event that is cut off is dropped.
func (r *eventReader) next() (event, error) {
	name, id, data, lines := "", r.lastID, &collector{limits: r.limits}, 0
	for {
		line, ended, err := r.lineStart()
		if err != nil {
			return event{}, err
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value, rest := bytes.TrimPrefix(value, []byte(" ")), io.Discard
		switch string(field) {
		case "data":
			if lines++; lines > 1 {
				value = append([]byte("\n"), value...)
			}
			rest = data
			_, _ = data.Write(value) // never fails
		case "event":
			name = string(value)
		case "id":
			if !bytes.ContainsRune(value, 0) {
				id = string(value)
			}
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				r.retry = time.Duration(ms) * time.Millisecond
			}
		}
		for !ended {
			if value, ended, err = r.chunk(); err != nil {
				return event{}, err
			}
			_, _ = rest.Write(value)
		}
		if len(line) == 0 {
			if r.lastID = id; data.skim != nil || len(bytes.TrimSpace(data.data)) > 0 {
				return event{name, data.frame()}, nil
			}
			name, data.data, lines = "", nil, 0
		}
	}
}

// lineStart returns a whole line, or at least maxField bytes of one.
func (r *eventReader) lineStart() (line []byte, ended bool, err error) {
	for !ended && err == nil && len(line) < maxField {
		var part []byte
		part, ended, err = r.chunk()
		line = append(line, part...)
	}
	if !r.started {
		r.started, line = true, bytes.TrimPrefix(line, []byte("\ufeff"))
	}
	return line, ended, err
}

// chunk returns what has arrived of the present line. It is valid until the next call.
func (r *eventReader) chunk() (part []byte, ended bool, err error) {
	if _, err := r.in.Peek(1); err != nil {
		return nil, false, err
	}
	part, _ = r.in.Peek(r.in.Buffered())
	skip := 0
	if r.afterCR && part[0] == '\n' {
		part, skip = part[1:], 1
	}
	end := bytes.IndexAny(part, "\r\n")
	if ended, r.afterCR = end >= 0, end >= 0 && part[end] == '\r'; ended {
		part, skip = part[:end], skip+1
	}
	_, err = r.in.Discard(len(part) + skip)
	return part, ended, err
}
