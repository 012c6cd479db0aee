package gdbmi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/debugger/session"
)

// printText reads a text in one piece. gdb's own printing goes by the character, which is far slower.
const printText = `python import json; print(json.dumps((lambda v: (lambda s: s.value().string(errors="replace", length=min(s.length, %[2]d)))` +
	`(gdb.default_visualizer(v).to_string()) if gdb.default_visualizer(v) else v.string(errors="replace"))(gdb.parse_and_eval(%[1]q))[:%[2]d]))`

// A textSource is where a long text was read.
type textSource struct {
	at         session.Place
	expression string
}

// readText keeps what it has read until something may have changed it, since each page of it is asked for anew.
func (d *debugger) readText(ctx context.Context, at session.Place, expression, cut string) string {
	source := textSource{at, expression}
	d.mu.Lock()
	text, known := d.texts[source]
	d.mu.Unlock()
	if known {
		return text
	}
	if text = d.fetchText(ctx, at, expression, cut); ctx.Err() == nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.texts[source] = text
	}
	return text
}

// pointedText reads in blocks. gdb would look for the NUL a few bytes at a time, each a round trip to a remote target.
func (d *debugger) pointedText(ctx context.Context, address uint64) string {
	const block = 32 << 10
	var text []byte
	for len(text) < session.MaxValue {
		read, _ := d.Memory(ctx, address+uint64(len(text)), block) // the text ends where memory does
		read, _, _ = bytes.Cut(read, []byte{0})
		if text = append(text, read...); len(read) < block {
			break
		}
	}
	return string(text)
}

func (d *debugger) fetchText(ctx context.Context, at session.Place, expression, cut string) string {
	before, _, _ := strings.Cut(cut, `"`)
	pointer, _, _ := strings.Cut(before, " ")
	if address, err := strconv.ParseUint(pointer, 0, 64); err == nil && strings.HasSuffix(before, " ") { // a wide text has a letter there
		return before + strconv.Quote(d.pointedText(ctx, address))
	}
	var text string
	r, err := d.do(ctx, in(at, cli(fmt.Sprintf(printText, expression, session.MaxValue))))
	if err != nil || json.Unmarshal([]byte(r.printed), &text) != nil {
		return d.wholeText(ctx, in(at, "-data-evaluate-expression "+quote(expression)), cut)
	}
	return before + strconv.Quote(text)
}

// wholeText raises the limit for one text only: for a container that is not yet initialised it would cost seconds.
func (d *debugger) wholeText(ctx context.Context, command, cut string) string {
	const limit = "-gdb-set print elements %d"
	replies, err := d.all(ctx, fmt.Sprintf(limit, session.MaxValue), command, fmt.Sprintf(limit, usualElements))
	if err != nil {
		return cut
	}
	return replies[1].str("value")
}
