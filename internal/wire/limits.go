package wire

import "fmt"

// Limits bound what one frame may hold.
type Limits struct {
	Bytes   int // of a frame, either way
	Depth   int // of nesting
	Members int // of one object that a client sends
	Batch   int // messages in a batch
}

// MaxDepth is the highest that Depth may be: the JSON library gives up at 10,000.
const MaxDepth = 9000

// DefaultLimits returns the limits that hold unless a flag raises them.
func DefaultLimits() Limits {
	return Limits{Bytes: 32 << 20, Depth: 256, Members: 100_000, Batch: 256}
}

// checkShape holds data, which need not be valid, to the limits on depth and
// members. It runs before validation, whose cost they bound.
func (l Limits) checkShape(data []byte, from Peer) *Error {
	if len(data) <= 2*l.Depth && len(data) <= l.Members {
		return nil // too short to be valid and past either
	}
	members := make([]int, 0, 32) // of each open container
	for at := 0; at < len(data); at++ {
		switch data[at] {
		case '"':
			at = skipString(data, at) - 1
		case '{', '[':
			if members = append(members, 0); len(members) > l.Depth {
				return Errorf(CodeInvalidRequest, "the message is nested deeper than the limit of %d levels", l.Depth)
			}
		case '}', ']':
			members = members[:max(len(members)-1, 0)]
		case ':':
			if last := len(members) - 1; last >= 0 && from == Client {
				if members[last]++; members[last] > l.Members {
					return Errorf(CodeInvalidRequest, "an object has more than the limit of %d members", l.Members)
				}
			}
		}
	}
	return nil
}

// TooLarge returns the error for a message of more than l.Bytes.
func (l Limits) TooLarge() *Error {
	size := fmt.Sprintf("%d bytes", l.Bytes)
	if l.Bytes%(1<<20) == 0 {
		size = fmt.Sprintf("%d MiB (%s)", l.Bytes>>20, size)
	}
	return Errorf(CodeInvalidRequest, "the message is larger than the limit of %s", size)
}
