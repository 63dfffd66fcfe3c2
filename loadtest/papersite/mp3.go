package papersite

import "slices"

// mp3 is a tagged MPEG-1 Layer III file of quiet noise: mono, 48 kHz, 320 kbit/s.
func (a *author) mp3(f *file) []byte {
	const frameHeader, frameSize = "\xFF\xFB\xE4\xC0", 960
	text := func(id, value string) []byte {
		return append([]byte(id+"\x00\x00\x00"), append([]byte{byte(len(value) + 1), 0, 0, 0}, value...)...)
	}
	tags := slices.Concat(text("TIT2", a.title), text("TPE1", a.creator), text("TYER", a.created.Format("2006")))
	out := append([]byte{'I', 'D', '3', 3, 0, 0, 0, 0, byte(len(tags) >> 7), byte(len(tags) & 0x7F)}, tags...)
	for len(out)+frameSize/2 < f.size {
		side := a.sideInformation()
		out = append(append(append(out, frameHeader...), side...), a.noise(frameSize-len(frameHeader)-len(side))...)
	}
	return out
}

// sideInformation makes any bits after it decode: it uses only the table for
// values of -1 to 1 in which every four bits are a code.
func (a *author) sideInformation() []byte {
	var bits bitWriter
	bits.put(9, 0)          // no data lies in earlier frames
	bits.put(5, a.IntN(32)) // private
	bits.put(4, 0)          // no scale factors are shared
	for range 2 {
		bits.put(12, 300+a.IntN(256)) // bits in this granule
		bits.put(9, 0)                // no large values
		bits.put(8, 140+a.IntN(32))   // gain
		bits.put(4, a.IntN(16))       // widths of scale factors
		bits.put(1, 0)                // long blocks
		for range 3 {
			bits.put(5, 16+a.IntN(16)) // tables for large values
		}
		bits.put(4, a.IntN(8)) // the regions of those tables
		bits.put(5, a.IntN(32))
		bits.put(1, 1) // the table for small values
	}
	return bits.bytes
}

type bitWriter struct {
	bytes []byte
	count int
}

func (w *bitWriter) put(width, value int) {
	for bit := width - 1; bit >= 0; bit, w.count = bit-1, w.count+1 {
		if w.count%8 == 0 {
			w.bytes = append(w.bytes, 0)
		}
		w.bytes[w.count/8] |= byte(value>>bit&1) << (7 - w.count%8)
	}
}
