package gate

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// A policy may need tools' definitions. The gate then lists the tools itself:
// before the first call, and before the first after each change notice. Calls
// are parked meanwhile, so that the client's other messages still flow; the
// server may be waiting for one of them.
const (
	maxListPages = 2000
	// In the stateless revision a notice comes only to those who subscribe, so there a list also ages.
	statelessListAge = 10 * time.Second
)

// A catalog is the tools that a server lists now.
type catalog struct {
	mu       sync.Mutex
	listed   map[string]digest // zero for a tool whose definition cannot be used
	complete bool
	since    time.Time
	ages     bool // in any revision: the notices may go to another node
	notices  int
}

func (c *catalog) current(revision wire.Revision) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.complete && (!revision.Modern() && !c.ages || time.Since(c.since) < statelessListAge)
}

func (c *catalog) outdate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.complete, c.notices = false, c.notices+1
}

func (c *catalog) add(listed map[string]digest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listed == nil || len(c.listed) > store.MaxPins {
		c.listed, c.complete = map[string]digest{}, false
	}
	for name, sum := range listed {
		if earlier, known := c.listed[name]; !known || earlier != (digest{}) { // only a whole listing clears a doubt
			c.listed[name] = sum
		}
	}
}

// callOf returns a call as the policy wants it.
func (s *Session) callOf(p *policy.Policy, tool string, arguments wire.Value) policy.Call {
	call := policy.Call{Tool: tool, Arguments: arguments, Files: s.Files}
	if p.NeedsDefinitions() {
		s.catalog.mu.Lock()
		listed := s.catalog.listed[tool]
		s.catalog.mu.Unlock()
		if listed != (digest{}) {
			call.Definition = s.definition(tool, listed)
		}
	}
	return call
}

// noteTools pins a page of tools. Its failure matters only to a policy that needs definitions.
func (s *Session) noteTools(p *policy.Policy, r *request, page wire.Value) error {
	if s.Store == nil {
		return nil
	}
	next := cursorKey(page.Peek("nextCursor"))
	last := next == "" || next == r.cursor
	if r.own != nil {
		last = last || r.own.cursors[next] || len(r.own.cursors) == maxListPages
		r.own.last, r.own.cursors[next] = last, true
	}
	listed, err := s.pin(p, page, last)
	if s.catalog.add(listed); r.own != nil {
		r.own.listed = listed
	}
	if err != nil {
		s.Logger.Error("the server's tools could not be pinned: " + err.Error())
		if p.NeedsDefinitions() {
			return fmt.Errorf("its tools could not be recorded: %s", store.CauseOf(err))
		}
	}
	return nil
}

// park sets aside the calls that must wait for a listing, and returns the other
// requests. The caller must start the listing, once it has forwarded those, if told so.
func (s *Session) park(p *policy.Policy, requests []*request) (others []*request, list bool) {
	if !p.NeedsDefinitions() {
		return requests, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	others = requests[:0]
	for _, r := range requests {
		waits := r.Method == wire.CallTool && r.Kind == wire.Request && (s.listing || !s.catalog.current(r.NamedRevision()))
		if r.Method == wire.Cancelled && r.Kind == wire.Notification { // it must not overtake its call
			waits = s.unparking[wire.ParseID(r.Params.Peek("requestId"))]
		}
		if waits = waits && r.Fault == nil && s.over == nil; waits && len(s.parked) >= s.Limits.InFlight {
			r.stop, waits = s.tooManyInFlight(), false
		}
		if !waits {
			others = append(others, r)
			continue
		}
		r.keep(s.Limits.Limits)
		s.parked, s.listing, list = append(s.parked, r), true, list || !s.listing
	}
	return others, list
}

// keep gives r bytes of its own.
func (r *request) keep(limits wire.Limits) {
	messages, _ := wire.Parse(nil, bytes.Clone(r.Raw), wire.Client, limits)
	r.Message = messages[0]
}

// unpark appends the answers of the parked calls that match, which is none for a nil why. It needs s.mu.
func (s *Session) unpark(out []delivery, match func(*request) bool, why *wire.Error) []delivery {
	s.parked = slices.DeleteFunc(s.parked, func(r *request) bool {
		if !match(r) || !r.wantsAnswer {
			return false
		}
		if why == nil {
			out = r.answer(out, nil)
		} else {
			out = r.answer(out, why.Answer(r.ID, r.NamedRevision()))
		}
		return true
	})
	return out
}

// listForParked lists the tools, and then takes the parked calls through the gate, in order.
func (s *Session) listForParked() {
	var meta wire.Value
	s.mu.Lock()
	if len(s.parked) > 0 {
		meta = s.parked[0].listingParams()
	}
	s.mu.Unlock()
	s.renewCatalog(meta)
	for {
		s.intake.RLock()
		s.mu.Lock()
		parked := s.parked
		s.parked, s.listing, s.unparking = nil, len(parked) > 0, map[wire.ID]bool{}
		for _, r := range parked {
			s.unparking[r.ID] = r.ID != ""
		}
		s.mu.Unlock()
		answers := s.process(s.policy.Load(), parked)
		s.intake.RUnlock()
		if s.toClient(answers...); len(parked) == 0 {
			return
		}
	}
}

// listingParams are those with which the gate lists the tools on r's behalf.
func (r *request) listingParams() (params wire.Value) {
	if r.NamedRevision().Modern() {
		params = params.With(r.Params.Peek("_meta").Without("progressToken"), "_meta")
	}
	return params
}

func (s *Session) renewCatalog(params wire.Value) {
	const tries = 3 // a server may announce a change while it lists
	for try, settled := 0, false; try < tries && !settled; try++ {
		settled = s.listTools(params)
	}
}

// listTools replaces the catalog, and reports whether another try would bring nothing better.
func (s *Session) listTools(params wire.Value) (settled bool) {
	c, listed := s.catalog, map[string]digest{}
	c.mu.Lock()
	notices := c.notices
	c.mu.Unlock()
	deadline, complete := time.After(s.Limits.Handshake), false
	for cursors := map[string]bool{}; !complete; {
		own := &ownRequest{answer: make(chan wire.Value, 1), cursors: cursors}
		answer := s.ask(own, wire.ListTools, params, deadline)
		if answer.Peek("result") == nil {
			s.Logger.Warn("calls are denied while the server does not list its tools: " + cut(answer.Peek("error", "message").Text(), loggedName))
			clear(listed)
			break
		}
		for name, sum := range own.listed {
			if earlier, twice := listed[name]; twice && earlier != sum {
				sum = digest{}
			}
			listed[name] = sum
		}
		params, complete = params.With(answer.Peek("result", "nextCursor"), "cursor"), own.last || len(listed) >= store.MaxPins
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listed, c.complete, c.since = listed, complete && notices == c.notices, time.Now()
	return notices == c.notices
}

// An ownRequest is the sink of a request that the gate makes itself.
type ownRequest struct {
	answer  chan wire.Value
	cursors map[string]bool // that the listing has met

	// Of the page that answers it.
	listed map[string]digest
	last   bool
}

func (o *ownRequest) Send(deliveries ...transport.Delivery) error {
	for _, d := range deliveries {
		if d.Last {
			o.answer <- slices.Clone(d.Message)
		}
	}
	return nil
}

// ask sends a request of the gate's own, and returns its answer, or nil.
func (s *Session) ask(own *ownRequest, method string, params wire.Value, deadline <-chan time.Time) wire.Value {
	m := transport.Compose(wire.Ask(wire.NewID(), method, params))
	r := &request{Message: m.Message, revision: m.Revision, origin: transport.Origin{Reply: own}, own: own, cursor: cursorKey(params.Peek("cursor"))}
	s.intake.RLock()
	s.mu.Lock()
	open := s.over == nil
	if open {
		s.InFlight.Add(1)
		s.pending[r.ID], r.reserved, r.started = r, true, time.Now()
	}
	s.mu.Unlock()
	if open {
		s.forward([]*request{r})
	}
	if s.intake.RUnlock(); !open {
		return nil
	}
	select {
	case answer := <-own.answer:
		return answer
	case <-deadline:
		why := wire.Errorf(wire.CodeTimeout, "it took longer than the limit of %s", s.Limits.Handshake)
		s.giveUp(func(open *request) bool { return open == r }, store.TimedOut, why)
		return why.Answer(r.ID, r.revision)
	case <-s.done:
		return nil
	}
}
