package scan

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/wire"
)

// A Listing is what a server offers.
type Listing struct {
	Tools              []wire.Value
	Resources, Prompts bool // a live server has said that it has them
	Incomplete         bool // more pages follow the last
}

// ReadListing reads saved tools/list results: one or several pages, each with
// or without its JSON-RPC envelope, or a bare list of tools.
func ReadListing(data []byte) (l Listing, err error) {
	const expected = `save the result of tools/list, which is like {"tools": [{"name": …}]}`
	pages, read := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true)), 0
	for ; ; read++ {
		raw, err := pages.ReadValue()
		if errors.Is(err, io.EOF) {
			break
		} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			before := data[:min(int(syntax.ByteOffset), len(data))]
			return l, fmt.Errorf("line %d is not valid JSON (%w); %s", 1+bytes.Count(before, []byte("\n")), syntax.Err, expected)
		} else if err != nil {
			return l, err
		}
		page := wire.Value(raw.Clone())
		if result := page.Peek("result"); result != nil {
			page = result
		}
		if page.Type() == wire.Array {
			page = wire.Value(nil).With(page, "tools")
		}
		if err := l.AddPage(page); err != nil {
			return l, fmt.Errorf("%w; %s", err, expected)
		}
	}
	if read == 0 {
		return l, errors.New("it is empty; " + expected)
	}
	return l, nil
}

// AddPage takes a result of tools/list, and keeps its bytes.
func (l *Listing) AddPage(page wire.Value) error {
	tools := page.Peek("tools")
	if tools.Type() != wire.Array {
		return fmt.Errorf(`its "tools" is %s, not a list`, tools.Type())
	}
	for tool := range tools.Elements() {
		l.Tools = append(l.Tools, tool)
	}
	l.Incomplete = page.Peek("nextCursor").Text() != ""
	return nil
}
