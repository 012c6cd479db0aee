package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/risk"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/wire"
)

const (
	maxDefinition = 1 << 20                // bytes; a tool with a larger one has none
	pinsFresh     = 100 * time.Millisecond // how long the gate goes without looking for an operator's accept
)

type digest = [sha256.Size]byte

// A pinboard is the gate's copy of its server's pins.
type pinboard struct {
	mu     sync.Mutex
	pins   *store.Pins
	read   time.Time
	known  map[string]*pinned // made when first needed
	warned map[string]bool
}

type pinned struct {
	digest digest
	policy.Definition
}

// refreshPins needs the board's mu.
func (g *Gate) refreshPins() error {
	b := &g.board
	pins, err := g.Store.Pins(context.Background(), g.Server, b.pins)
	if err != nil {
		return err
	}
	if b.read = time.Now(); pins != b.pins {
		b.pins, b.known = pins, map[string]*pinned{}
	}
	return nil
}

// definition returns what the policy may know of a tool that the server lists with the given digest, or nil.
func (g *Gate) definition(tool string, listed digest) *policy.Definition {
	b := &g.board
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.read) > pinsFresh && g.refreshPins() != nil || b.pins.Tools[tool] == nil {
		return nil
	}
	if b.known[tool] == nil {
		pin := b.pins.Tools[tool]
		raw := wire.Value(pin.Definition)
		b.known[tool] = &pinned{sha256.Sum256(raw), policy.Definition{Category: pin.Category, Late: pin.Late, Schema: policy.NewSchema(raw.Peek("inputSchema"))}}
	}
	d := b.known[tool].Definition
	d.Changed = listed != b.known[tool].digest
	return &d
}

// canonical returns the parts of a definition that are pinned, whatever their order and spacing.
func canonical(entry wire.Value) string {
	parts := wire.Value("{}")
	for key, value := range entry.Members() {
		if name := key.Text(); value.Given() && (name == "name" || name == "description" || name == "inputSchema" || name == "annotations") {
			parts = parts.With(value, name)
		}
	}
	text, err := jsontext.AppendFormat(nil, []byte(parts), jsontext.ReorderRawObjects(true), jsontext.AllowInvalidUTF8(true))
	if err != nil || len(text) > maxDefinition {
		return ""
	}
	return string(text)
}

// pin shows the store what is new on a page of tools, and returns the digest of each tool's definition.
// last says that the page ends a listing.
func (g *Gate) pin(p *policy.Policy, page wire.Value, last bool) (map[string]digest, error) {
	b := &g.board
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := g.refreshPins(); err != nil {
		return nil, err
	}
	listed, news, spoilt := map[string]digest{}, map[string]store.Sighting{}, map[string]bool{}
	for entry := range page.Peek("tools").Elements() {
		name, text := entry.Peek("name").Text(), canonical(entry)
		sum, pin := sha256.Sum256([]byte(text)), b.pins.Tools[name]
		if earlier, twice := listed[name]; name == "" || len(name) > store.MaxPinnedName || text == "" || twice && earlier != sum { // nobody knows which of two a call would reach
			spoilt[name] = true
		}
		if listed[name] = sum; pin == nil && len(b.pins.Tools) < store.MaxPins || pin != nil && text != cmp.Or(pin.Offered.Definition, pin.Definition) {
			news[name] = store.Sighting{Definition: text, Category: risk.Assess(risk.ToolOf(entry)).Category}
		}
	}
	for name := range spoilt {
		listed[name] = digest{}
		delete(news, name)
	}
	if len(news) > 0 || last && !b.pins.Complete {
		if err := cmp.Or(g.Store.Sight(g.Server, news, last), g.refreshPins()); err != nil {
			return nil, err
		}
	}
	g.warnOfChanges(p, listed)
	return listed, nil
}

// warnOfChanges names each change once. It needs the board's mu.
func (g *Gate) warnOfChanges(p *policy.Policy, listed map[string]digest) {
	b := &g.board
	var changed, late []string
	for name := range listed {
		pin := b.pins.Tools[name]
		if pin == nil || !pin.Waits() {
			delete(b.warned, name)
			continue
		} else if b.warned[name] {
			continue
		}
		if b.warned == nil {
			b.warned = map[string]bool{}
		}
		if b.warned[name] = true; pin.Offered.Definition != "" {
			changed = append(changed, name)
		} else {
			late = append(late, name)
		}
	}
	say := func(what string, names []string) {
		if slices.Sort(names); len(names) > 0 {
			g.Logger.Warn(fmt.Sprintf("the server has %s: %.500q; see and take that with: sluice server accept %s", what, strings.Join(names, ", "), g.Server))
		}
	}
	if p.OnToolChange != policy.AllowChange {
		say("changed the definition of tools", changed)
		say("added tools", late)
	}
}
