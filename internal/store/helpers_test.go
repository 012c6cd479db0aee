package store

import (
	"database/sql"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"go.uber.org/goleak"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/wire"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.Cleanup(func(status int) {
		for _, server := range started {
			server.Close()
		}
		os.Exit(status)
	}))
}

var local = Caller{Server: "debugger", Grant: "local", Session: "one"}

const tenAMinute = `{default: allow, tools: {step: {limits: [{counter: steps, window: minute, max: 10}]}, kill: {action: deny}}}`

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func open(tb testing.TB, dir string, options Options) *Store {
	tb.Helper()
	s := must(Open(dir, placed(tb, dir, options)))(tb)
	tb.Cleanup(func() { _ = s.Close() }) // some tests break the store
	return s
}

func load(tb testing.TB, document string) *policy.Policy {
	tb.Helper()
	return must(policy.Load("policy.yaml", []byte(document), policy.MaxBytes))(tb)
}

// ticket does what the gate does before it turns to the store.
func ticket(p *policy.Policy, caller Caller, tool, arguments string) *Ticket {
	d := p.Decide(policy.Call{Tool: tool, Arguments: wire.Value(arguments)})
	t := &Ticket{Call: Call{
		Server: caller.Server, Grant: caller.Grant, Tool: tool, Verdict: d.Verdict,
		Detail: Detail{Rule: d.Rule.ID, Method: wire.CallTool, Session: caller.Session, Arguments: []byte(arguments)},
	}}
	for _, c := range d.Charges {
		t.Charges = append(t.Charges, Charge{Counter: CounterFor(caller, c), Limit: c.Limit, Cost: c.Cost})
	}
	return t
}

// admit makes n calls and returns how many were allowed.
func admit(tb testing.TB, s *Store, p *policy.Policy, caller Caller, tool string, n int) (allowed int) {
	tb.Helper()
	for range n {
		t := ticket(p, caller, tool, "{}")
		if err := s.Admit(t); err != nil {
			tb.Error(err)
		} else if t.Call.Verdict == policy.Allowed {
			allowed++
		}
	}
	return allowed
}

func calls(tb testing.TB, s *Store, filter Filter) (all []Call) {
	tb.Helper()
	for call, err := range s.Calls(tb.Context(), filter) {
		all = append(all, must(call, err)(tb))
	}
	return all
}

func requireIntact(tb testing.TB, s *Store, earlier ...Head) Verification {
	tb.Helper()
	v := must(s.Verify(tb.Context(), earlier))(tb)
	if len(v.Problems) > 0 {
		tb.Fatalf("the log does not verify: %q", v.Problems)
	}
	return v
}

// outsider opens the database as any other program could.
func outsider(tb testing.TB, dir string) *sql.DB {
	tb.Helper()
	driver, address := "sqlite", dsn(filepath.Join(dir, fileName))
	if url := placed(tb, dir, Options{}).Postgres; url != "" {
		driver, address = "pgx", url
	}
	db := must(sql.Open(driver, address))(tb)
	db.SetMaxOpenConns(1)
	tb.Cleanup(func() { _ = db.Close() })
	return db
}

type clock struct{ nanos atomic.Int64 }

func newClock() *clock {
	c := &clock{}
	c.nanos.Store(time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC).UnixNano())
	return c
}

func (c *clock) Now() time.Time          { return time.Unix(0, c.nanos.Load()) }
func (c *clock) advance(d time.Duration) { c.nanos.Add(int64(d)) }
