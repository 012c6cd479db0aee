package wire

import "slices"

// A Batch gathers the answers to requests that came as one array. It is not safe for concurrent use.
type Batch struct {
	Due     int // answers
	Room    int // bytes
	answers []Value
}

// Add takes a request's answer, or nil if it was cancelled. After the last it
// returns all as one message, which is nil if there is none.
func (b *Batch) Add(id ID, revision Revision, answer Value) (all Value, complete bool) {
	if len(answer) > b.Room {
		answer = BatchTooLarge().Answer(id, revision)
	} else {
		b.Room -= len(answer)
	}
	if answer != nil {
		b.answers = append(b.answers, slices.Clone(answer))
	}
	if b.Due--; b.Due > 0 || b.answers == nil {
		return nil, b.Due <= 0
	}
	return Join(b.answers), true
}
