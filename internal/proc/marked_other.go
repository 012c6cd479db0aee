//go:build unix && !linux

package proc

import "time"

// marked finds nothing here: other processes' environments are not open to read.
func marked(string) []int { return nil }

// awaitUnmarked cannot see who is left, and so gives them a moment.
func awaitUnmarked(_ string, limit time.Duration) { time.Sleep(limit / 20) }
