package papersite

import (
	"encoding/binary"
	"slices"
	"time"
	"unicode/utf16"

	"github.com/google/uuid"
)

// Microsoft's formats, and our Exif, are little-endian.

func u16(values ...int) (out []byte) {
	for _, v := range values {
		out = binary.LittleEndian.AppendUint16(out, uint16(v))
	}
	return out
}

func u32(values ...int) (out []byte) {
	for _, v := range values {
		out = binary.LittleEndian.AppendUint32(out, uint32(v))
	}
	return out
}

func u64(values ...int64) (out []byte) {
	for _, v := range values {
		out = binary.LittleEndian.AppendUint64(out, uint64(v))
	}
	return out
}

func wide(text string) (out []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		out = binary.LittleEndian.AppendUint16(out, unit)
	}
	return out
}

func zeros(n int) []byte { return make([]byte, n) }

// padded fills data up to a multiple of unit.
func padded(data []byte, unit int) []byte {
	return append(data, zeros((unit-len(data)%unit)%unit)...)
}

// guid takes a constant in the usual spelling.
func guid(text string) []byte {
	id := uuid.MustParse(text)
	slices.Reverse(id[:4])
	slices.Reverse(id[4:6])
	slices.Reverse(id[6:8])
	return id[:]
}

// ticks counts in Windows's unit of time.
func ticks(d time.Duration) int64 { return int64(d / 100) }

func fileTime(t time.Time) []byte {
	const secondsFrom1601To1970 = 11_644_473_600
	return u64((t.Unix() + secondsFrom1601To1970) * ticks(time.Second))
}
