package warc

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress"
	"github.com/klauspost/compress/flate"
)

// A packer writes one gzip member (RFC 1952). Most bytes of the web are compressed
// already, and gzip.Writer would search them for repeats only to store them as they
// are. A packer stores them at once.
type packer struct {
	to        io.Writer
	deflate   *flate.Writer
	deflating bool
	crc, size uint32
	block     []byte
	err       error
}

func newPacker(level int) *packer {
	deflate, _ := flate.NewWriter(nil, level) // it fails only for a bad level
	return &packer{deflate: deflate, block: make([]byte, math.MaxUint16)}
}

func packerFrom(pool *sync.Pool, level int) *packer {
	if z, ok := pool.Get().(*packer); ok {
		return z
	}
	return newPacker(level)
}

// reset begins deflate blocks that refer to nothing before them.
func (z *packer) reset(to io.Writer) {
	*z = packer{to: to, deflate: z.deflate, block: z.block}
}

func (z *packer) begin(to io.Writer) {
	z.reset(to)
	z.raw([]byte("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff")) // deflate, with no name, time or system
}

func (z *packer) Write(p []byte) (int, error) {
	z.crc = crc32.Update(z.crc, crc32.IEEETable, p)
	z.size += uint32(len(p))
	for rest := p; len(rest) > 0 && z.err == nil; {
		part := rest[:min(len(rest), math.MaxUint16)]
		rest = rest[len(part):]
		if isNoise(part) {
			z.store(part)
		} else {
			_, z.err = z.deflater().Write(part)
		}
	}
	return len(p), z.err
}

// ReadFrom spares each record a buffer of its own.
func (z *packer) ReadFrom(r io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{z}, r, z.block)
}

// deflater starts afresh after a stored block, which its distances would leave out.
func (z *packer) deflater() *flate.Writer {
	if !z.deflating {
		z.deflate.Reset(z.to)
		z.deflating = true
	}
	return z.deflate
}

// store writes a block without compression (RFC 1951, 3.2.4).
func (z *packer) store(p []byte) {
	z.err = z.flush()
	z.raw([]byte{0, byte(len(p)), byte(len(p) >> 8), ^byte(len(p)), ^byte(len(p) >> 8)})
	z.raw(p)
}

// flush ends the current block at the end of a byte.
func (z *packer) flush() error {
	if z.deflating && z.err == nil {
		z.deflating = false
		z.err = z.deflate.Flush()
	}
	return z.err
}

func (z *packer) end() error {
	if z.err == nil {
		z.err = z.deflater().Close()
	}
	z.raw(binary.LittleEndian.AppendUint64(nil, uint64(z.size)<<32|uint64(z.crc)))
	return z.err
}

func (z *packer) raw(p []byte) {
	if z.err == nil {
		_, z.err = z.to.Write(p)
	}
}

// isNoise goes by samples from all over p. Of random bytes, so few have 7.8 bits each.
func isNoise(p []byte) bool {
	const least, samples, length, bitsPerByte = 4 << 10, 32, 32, 7.75
	if len(p) < least {
		return false
	}
	sampled := make([]byte, 0, samples*length)
	for i := range samples {
		sampled = append(sampled, p[i*len(p)/samples:][:length]...)
	}
	return compress.ShannonEntropyBits(sampled) >= bitsPerByte*samples*length
}
