package quota

import (
	"encoding/binary"
	"errors"
)

// A stored Count is, for each bucket, two unsigned varints: the expiry in
// nanoseconds after the previous one, then twice the amount. An amount that is
// not a small integer has twice its length plus one there, and its text after it.

// ErrDamaged reports bytes that [Count.Encode] did not write.
var ErrDamaged = errors.New("a counter's stored state is damaged")

// Encode returns the stored form of c.
func (c *Count) Encode() []byte {
	out := make([]byte, 0, 16+8*len(c.buckets))
	var previous int64
	for _, b := range c.buckets {
		out = binary.AppendUvarint(out, uint64(b.expiry-previous))
		previous = b.expiry
		if b.amount.decimal == nil {
			out = binary.AppendUvarint(out, uint64(b.amount.whole)<<1)
			continue
		}
		text := b.amount.decimal.Text('f')
		out = append(binary.AppendUvarint(out, uint64(len(text))<<1|1), text...)
	}
	return out
}

// Decode reads what [Count.Encode] wrote.
func Decode(data []byte) (*Count, error) {
	c := &Count{buckets: make([]bucket, 0, len(data)/6+1)}
	var expiry int64
	for len(data) > 0 {
		step, n := binary.Uvarint(data)
		if n <= 0 {
			return nil, ErrDamaged
		}
		amount, rest, ok := decodeAmount(data[n:])
		if expiry += int64(step); !ok || expiry < 0 {
			return nil, ErrDamaged
		}
		c.buckets, data = append(c.buckets, bucket{expiry, amount}), rest
	}
	return c, nil
}

func decodeAmount(data []byte) (amount Amount, rest []byte, ok bool) {
	head, n := binary.Uvarint(data)
	if n <= 0 {
		return Amount{}, nil, false
	}
	rest, value := data[n:], head>>1
	if head&1 == 0 {
		return Whole(int64(value)), rest, true
	}
	if value > uint64(len(rest)) {
		return Amount{}, nil, false
	}
	amount, err := ParseAmount(string(rest[:value]))
	return amount, rest[value:], err == nil && amount.Summable() && amount.Sign() > 0
}
