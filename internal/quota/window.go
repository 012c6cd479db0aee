// Package quota is the arithmetic of limits: what a count holds, whether a call
// fits, and when quota comes back. It is pure; time is an argument.
package quota

import (
	"fmt"
	"time"
)

// Lengths of the long named windows. A calendar Month follows the calendar.
const (
	Day   = 24 * time.Hour
	Week  = 7 * Day
	Month = 30 * Day
)

// slots is the number of parts in which a rolling window gives quota back.
const slots = 60

// A Window is the span over which a limit counts.
type Window struct {
	Length   time.Duration // at least a millisecond
	Calendar bool          // resets at fixed times in UTC instead of rolling
}

// expiry returns the Unix nanosecond at which a charge made at now stops counting.
func (w Window) expiry(now time.Time) int64 {
	switch {
	case !w.Calendar:
		return now.Add(w.Length).UnixNano()
	case w.Length == Month:
		year, month, _ := now.UTC().Date()
		return time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC).UnixNano()
	default:
		// Truncate counts from the zero time, a Monday at midnight UTC.
		return now.Truncate(w.Length).Add(w.Length).UnixNano()
	}
}

// slot numbers the group of charges that come back together with one that has this expiry.
func (w Window) slot(expiry int64) int64 { return expiry / int64(w.Length/slots) }

// Units lists the named windows, longest first.
var Units = []struct {
	Name   string
	Length time.Duration
}{
	{"month", Month}, {"week", Week}, {"day", Day},
	{"hour", time.Hour}, {"minute", time.Minute}, {"second", time.Second},
}

// Per words the window as it follows a number: "a minute", "every 90 seconds".
func (w Window) Per() string {
	for _, unit := range Units {
		switch {
		case w.Length == time.Hour:
			return "an hour"
		case w.Length == unit.Length:
			return "a " + unit.Name
		case w.Length%unit.Length == 0 && unit.Length <= Day:
			return fmt.Sprintf("every %d %ss", w.Length/unit.Length, unit.Name)
		}
	}
	return "every " + w.Length.String()
}
