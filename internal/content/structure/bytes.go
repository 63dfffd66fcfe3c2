package structure

import "bytes"

// Bytes are fields at known places.
type Bytes []byte

// Slice returns as much of a range as there is.
func (b Bytes) Slice(offset, length int) Bytes {
	if offset < 0 || offset > len(b) || length < 0 {
		return nil
	}
	return b[offset : offset+min(length, len(b)-offset)]
}

// From returns what follows an offset.
func (b Bytes) From(offset int) Bytes { return b.Slice(offset, len(b)) }

// Is reports whether text stands at an offset.
func (b Bytes) Is(offset int, text string) bool { return string(b.Slice(offset, len(text))) == text }

// Text returns what comes before the first NUL.
func (b Bytes) Text() string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}

// BE returns a big-endian number. One of 8 bytes may be negative.
func (b Bytes) BE(offset, size int) (n int64) {
	for _, c := range b.Slice(offset, size) {
		n = n<<8 | int64(c)
	}
	return n
}

// LE returns a little-endian number. One of 8 bytes may be negative.
func (b Bytes) LE(offset, size int) (n int64) {
	for i, c := range b.Slice(offset, size) {
		n |= int64(c) << (8 * i)
	}
	return n
}
