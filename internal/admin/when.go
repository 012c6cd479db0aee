package admin

import (
	"strings"
	"time"

	"github.com/sluice/sluice/internal/policy"
)

// ParseWhen reads a duration before or after now, or a time, which is in now's zone unless it names one.
func ParseWhen(field, text string, now time.Time, direction time.Duration) (time.Time, error) {
	if d, ok := ParseSpan(text); ok {
		return now.Add(direction * d), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, invalid(field, "%s %.80q is neither a duration (90m, 7d) nor a time (2026-01-31, 2026-01-31T09:00:00Z)", field, text)
}

// ParseSpan reads a duration that has a unit: a bare 30 could be seconds or days.
func ParseSpan(text string) (time.Duration, bool) {
	d, ok := policy.ParseDuration(text)
	return d, ok && strings.Trim(text, "0123456789.") != ""
}
