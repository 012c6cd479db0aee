package store

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/quota"
)

// A Period is a run of buckets that ends with the current, unfinished one.
type Period string

// The periods.
const (
	LastHour  Period = "1h"  // 60 minutes
	LastDay   Period = "24h" // 24 hours
	LastWeek  Period = "7d"  // 7 UTC days
	LastMonth Period = "30d" // 30 UTC days
)

// Periods lists every period, shortest first.
var Periods = []Period{LastHour, LastDay, LastWeek, LastMonth}

// Step returns the length of one bucket, or 0 if p is not one of [Periods].
func (p Period) Step() time.Duration {
	step, _ := p.shape()
	return step
}

func (p Period) shape() (step time.Duration, buckets int64) {
	switch p {
	case LastHour:
		return time.Minute, 60
	case LastDay:
		return time.Hour, 24
	case LastWeek:
		return quota.Day, 7
	case LastMonth:
		return quota.Day, 30
	}
	return 0, 0
}

// A window is a period at one moment, in Unix nanoseconds. It includes from, and not until.
type window struct{ step, from, until int64 }

func (p Period) at(now time.Time) (window, error) {
	step, buckets := p.shape()
	if step == 0 {
		return window{}, fmt.Errorf("there is no period %q", p)
	}
	until := now.Truncate(step).Add(step).UnixNano()
	return window{int64(step), until - buckets*int64(step), until}, nil
}
