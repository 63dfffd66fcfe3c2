// Package memory lets a parser keep within a number of bytes.
//
// Go cannot tell how much one goroutine holds, so the parser charges a [Meter]
// with an estimate before it allocates. Estimates depend only on the input, so
// the same input always stops at the same place.
package memory

import (
	"errors"
	"math"
)

// ErrLimit says nothing against the input, which may be sound.
var ErrLimit = errors.New("reading it would take more memory than is allowed")

// A Meter is for one goroutine. A nil Meter has no limit.
type Meter struct {
	left    int64
	refused bool
}

// NewMeter returns a Meter that allows a number of bytes.
func NewMeter(limit int64) *Meter { return &Meter{left: limit} }

// Left returns how many more bytes may be charged.
func (m *Meter) Left() int64 {
	if m == nil {
		return math.MaxInt64
	}
	return m.left
}

// Refused reports whether a higher limit would have let more be read.
func (m *Meter) Refused() bool { return m != nil && m.refused }

// Refuse returns ErrLimit, for a caller that has found by itself that it needs more than is left.
func (m *Meter) Refuse() error {
	if m != nil {
		m.refused = true
	}
	return ErrLimit
}

// Fits checks that there is room for bytes that are garbage by the next charge.
func (m *Meter) Fits(bytes int64) error {
	if bytes > m.Left() {
		return m.Refuse()
	}
	return nil
}

// Charge counts bytes that are kept.
func (m *Meter) Charge(bytes int64) error {
	err := m.Fits(bytes)
	if err == nil && m != nil {
		m.left -= bytes
	}
	return err
}

// Raise charges for something that is reused, such as a buffer, and so costs only
// its largest size. peak remembers that size between calls.
func (m *Meter) Raise(peak *int64, bytes int64) error {
	if bytes <= *peak {
		return nil
	}
	if err := m.Charge(bytes - *peak); err != nil {
		return err
	}
	*peak = bytes
	return nil
}
