package quota

import (
	"slices"
	"time"
)

// A Count is the use of one limit: at most 62 sums, however large the limit.
// The zero value is unused.
type Count struct {
	buckets []bucket // by expiry
}

// A bucket sums the charges of one slot, and expires with the last of them.
type bucket struct {
	expiry int64
	amount Amount
}

// A Ceiling is the most that a count may hold.
type Ceiling struct {
	Max       Amount
	Exclusive bool // the count must stay below Max
}

// Admits reports whether a count may hold total.
func (c Ceiling) Admits(total Amount) bool {
	order := total.Compare(c.Max)
	return order < 0 || order == 0 && !c.Exclusive
}

// Below reports whether c is stricter than other.
func (c Ceiling) Below(other Ceiling) bool {
	order := c.Max.Compare(other.Max)
	return order < 0 || order == 0 && c.Exclusive && !other.Exclusive
}

// A Claim is what one call asks of one count.
type Claim struct {
	Count   *Count
	Window  Window
	Ceiling Ceiling
	Cost    Amount // summable and not negative
}

// A Refusal names the claim that keeps a call waiting longest.
type Refusal struct {
	Claim int
	Wait  time.Duration
}

// Fit reports whether [Take] would succeed, and charges nothing.
func Fit(now time.Time, claims []Claim) (refusal Refusal, fits bool) {
	for i, claim := range claims {
		claim.Count.advance(now, claim.Window)
		if wait := claim.wait(now); wait > refusal.Wait {
			refusal = Refusal{Claim: i, Wait: wait}
		}
	}
	return refusal, refusal.Wait == 0
}

// Take charges every claim, or none. No two claims may share a Count.
func Take(now time.Time, claims []Claim) (refusal Refusal, taken bool) {
	if refusal, fits := Fit(now, claims); !fits {
		return refusal, false
	}
	for _, claim := range claims {
		claim.Count.add(claim.Window, claim.Window.expiry(now), claim.Cost)
	}
	return Refusal{}, true
}

// wait returns how long it is until the claim fits, 0 if it does now.
func (c Claim) wait(now time.Time) time.Duration {
	total := c.Count.Used(now).Add(c.Cost)
	if c.Ceiling.Admits(total) {
		return 0
	}
	for _, b := range c.Count.buckets {
		if total = total.Sub(b.amount); c.Ceiling.Admits(total) {
			return time.Duration(b.expiry - now.UnixNano())
		}
	}
	return c.Window.Length // it never will
}

// advance drops what has expired. Charges that a wrong clock dated far ahead
// count as made now, so that they neither vanish nor block for years.
func (c *Count) advance(now time.Time, w Window) {
	horizon := w.expiry(time.Unix(0, w.expiry(now)))
	var misdated Amount
	c.buckets = slices.DeleteFunc(c.buckets, func(b bucket) bool {
		if b.expiry > horizon {
			misdated = misdated.Add(b.amount)
		}
		return b.expiry <= now.UnixNano() || b.expiry > horizon
	})
	c.add(w, w.expiry(now), misdated)
}

func (c *Count) add(w Window, expiry int64, amount Amount) {
	if amount.Sign() == 0 {
		return
	}
	at := len(c.buckets)
	for at > 0 && w.slot(c.buckets[at-1].expiry) > w.slot(expiry) {
		at-- // the clock went back
	}
	if at > 0 && w.slot(c.buckets[at-1].expiry) == w.slot(expiry) {
		b := &c.buckets[at-1]
		b.expiry, b.amount = max(b.expiry, expiry), b.amount.Add(amount)
		return
	}
	c.buckets = slices.Insert(c.buckets, at, bucket{expiry, amount})
}

// Refund returns a cost that was taken at the given time. One that has expired
// since frees nothing.
func (c *Count) Refund(w Window, taken time.Time, cost Amount) {
	slot := w.slot(w.expiry(taken))
	at := slices.IndexFunc(c.buckets, func(b bucket) bool { return w.slot(b.expiry) == slot })
	if at < 0 {
		return
	}
	b := &c.buckets[at]
	if b.amount = b.amount.Sub(cost); b.amount.Sign() <= 0 {
		c.buckets = slices.Delete(c.buckets, at, at+1)
	}
}

// Used returns the sum of the charges that still count at now.
func (c *Count) Used(now time.Time) Amount {
	var used Amount
	for _, b := range c.live(now) {
		used = used.Add(b.amount)
	}
	return used
}

// Frees returns when the first and the last of the quota in use at now come
// back. Both are now when none is in use.
func (c *Count) Frees(now time.Time) (first, last time.Time) {
	live := c.live(now)
	if len(live) == 0 {
		return now, now
	}
	return time.Unix(0, live[0].expiry), time.Unix(0, live[len(live)-1].expiry)
}

func (c *Count) live(now time.Time) []bucket {
	live, nanos := c.buckets, now.UnixNano()
	for len(live) > 0 && live[0].expiry <= nanos {
		live = live[1:]
	}
	return live
}
