package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/quota"
)

// A Counter identifies one count. What its scope does not tell apart is empty.
type Counter struct {
	Name                   string
	Scope                  policy.Scope
	Server, Grant, Session string
	Window                 quota.Window
	Per                    [sha256.Size]byte // the digest of the per value, which may be secret
	Shadow                 bool              // it counts calls in shadow mode, apart from real ones
}

// A Caller is where a call comes from and goes to.
type Caller struct{ Server, Grant, Session string }

// CounterFor returns the counter that a caller's charge goes to.
func CounterFor(caller Caller, charge policy.Charge) Counter {
	c := Counter{Name: charge.Limit.Counter, Scope: charge.Limit.Scope, Window: charge.Limit.Window}
	switch c.Scope {
	case policy.ScopeSession:
		c.Server, c.Grant, c.Session = caller.Server, caller.Grant, caller.Session
	case policy.ScopeGrant:
		c.Server, c.Grant = caller.Server, caller.Grant
	case policy.ScopeServer:
		c.Server = caller.Server
	case policy.ScopeGlobal:
	}
	if charge.Per.Path != "" {
		c.Per = sha256.Sum256([]byte(charge.Per.Value))
	}
	return c
}

func (c *Counter) key() []byte {
	var room [256]byte
	fields := appendFields(room[:0], c.Name, string(c.Scope), c.Server, c.Grant, c.Session,
		strconv.FormatInt(int64(c.Window.Length), 10), strconv.FormatBool(c.Window.Calendar), string(c.Per[:]))
	if c.Shadow {
		fields = appendFields(fields, "shadow")
	}
	digest := sha256.Sum256(fields)
	return digest[:]
}

// A heldCount is a count that the writer has read.
type heldCount struct {
	id        int64 // of its row; 0 until there is one
	count     *quota.Count
	described description // by this writer, in the stored row
	charge    *Charge     // the last in this transaction; nil if there is none
}

// A description is what [About] is made from.
type description struct {
	limit   *policy.Limit
	perText string
}

// askCount has a count read, unless it is known.
func (t *tx) askCount(counter *Counter) error {
	if t.counts[*counter] != nil {
		return nil
	}
	held := &heldCount{count: &quota.Count{}}
	t.counts[*counter] = held
	return t.ask(func(row scanner) (err error) {
		var state []byte
		if err = row.Scan(&held.id, &state); err == nil {
			held.count, err = quota.Decode(state)
		}
		return err
	}, "SELECT id, state FROM counters WHERE key = ?", counter.key())
}

// count returns the count that charge goes to. The transaction's end saves it.
func (t *tx) count(charge *Charge) *quota.Count {
	held := t.counts[charge.Counter]
	if held.charge == nil {
		t.touched = append(t.touched, held)
	}
	held.charge = charge
	return held.count
}

func (t *tx) saveCounts() error {
	for _, held := range t.touched {
		if err := t.saveCount(held); err != nil {
			return err
		}
		held.charge = nil
	}
	return nil
}

func (t *tx) saveCount(held *heldCount) error {
	state, current := held.count.Encode(), description{held.charge.Limit, held.charge.PerText}
	_, expires := held.count.Frees(t.now)
	switch {
	case len(state) == 0 && held.id == 0:
		return nil
	case held.described == current:
		return t.run("UPDATE counters SET state = ?, expires = ? WHERE id = ?", state, expires.UnixNano(), held.id)
	}
	about, err := encode(describe(held.charge))
	if err != nil {
		return err
	}
	if held.described = current; held.id != 0 {
		return t.run("UPDATE counters SET state = ?, expires = ?, about = ? WHERE id = ?", state, expires.UnixNano(), about, held.id)
	}
	delete(t.counts, held.charge.Counter) // the next transaction reads its id
	return t.putCount(storedCount{held.charge.Counter.key(), state, expires.UnixNano(), about})
}

// A storedCount is a row of counters, or its like in Redis.
type storedCount struct {
	key, state []byte
	expires    int64
	about      string
}

func (t *tx) putCount(c storedCount) error {
	return t.run("INSERT INTO counters (key, state, expires, about) VALUES (?, ?, ?, ?)", c.key, c.state, c.expires, c.about)
}

// About describes a counter, with the limit that the last call met.
type About struct {
	Counter       string       `json:"counter"`
	Scope         policy.Scope `json:"scope"`
	Server        string       `json:"server,omitzero"`
	Grant         string       `json:"grant,omitzero"`
	Session       string       `json:"session,omitzero"`
	Per           string       `json:"per,omitzero"`
	Shadow        bool         `json:"shadow,omitzero"`
	Max           quota.Amount `json:"max"`
	Exclusive     bool         `json:"exclusive,omitzero"`
	WindowSeconds float64      `json:"window_seconds"`
	Reset         string       `json:"reset"`
	Rule          string       `json:"rule"`
	Position      string       `json:"position"`
}

func describe(charge *Charge) About {
	c, limit := charge.Counter, charge.Limit
	about := About{
		Counter: c.Name, Scope: c.Scope, Server: c.Server, Grant: c.Grant, Session: c.Session, Per: charge.PerText, Shadow: c.Shadow,
		Max: limit.Ceiling.Max, Exclusive: limit.Ceiling.Exclusive, WindowSeconds: c.Window.Length.Seconds(), Reset: "rolling",
		Rule: limit.Rule.ID, Position: limit.Rule.At.String(),
	}
	if c.Window.Calendar {
		about.Reset = "calendar"
	}
	return about
}

// Usage is the state of a counter that is in use.
type Usage struct {
	About
	Used    quota.Amount `json:"used"`
	FreesAt time.Time    `json:"frees_at"` // when some quota comes back
	EmptyAt time.Time    `json:"empty_at"` // when all has
}

// Counters returns the counters that are in use, by server, grant and name.
func (s *Store) Counters(ctx context.Context) ([]Usage, error) {
	stored, now, err := s.liveCounts(ctx)
	var all []Usage
	for _, c := range stored {
		count, err := quota.Decode(c.state)
		if err != nil {
			return nil, s.explain(err)
		}
		first, last := count.Frees(now)
		all = append(all, Usage{Used: count.Used(now), FreesAt: first.UTC(), EmptyAt: last.UTC()})
		if err := decode(c.about, &all[len(all)-1].About); err != nil {
			return nil, s.explain(err)
		}
	}
	slices.SortFunc(all, func(a, b Usage) int {
		return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Grant, b.Grant), cmp.Compare(a.Counter, b.Counter),
			cmp.Compare(a.WindowSeconds, b.WindowSeconds), cmp.Compare(a.Session, b.Session), cmp.Compare(a.Per, b.Per))
	})
	return all, err
}

func (s *Store) liveCounts(ctx context.Context) (live []storedCount, now time.Time, err error) {
	if s.redis != nil {
		return s.redis.live()
	}
	now = s.Now()
	err = s.read(ctx, func(snapshot querier) error {
		return snapshot.rows("SELECT key, state, expires, about FROM counters WHERE expires > ?", now.UnixNano())(func(row scanner) error {
			var c storedCount
			err := row.Scan(&c.key, &c.state, &c.expires, &c.about)
			live = append(live, c)
			return err
		})
	})
	return live, now, err
}
