package warc

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"golang.org/x/sync/errgroup"

	"github.com/sheaf-archive/sheaf/internal/store/counting"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/web/httpmsg"
)

const (
	// One core compresses at most this much at a time.
	maxPiece = 1 << 20
	// A piece that deflate shrinks by less than one part in so many is stored as it is.
	leastGain = 50

	// The header of a member with an extra field, and no name, time or system.
	gzipHeaderWithExtra = "\x1f\x8b\x08\x04\x00\x00\x00\x00\x00\xff"
	// An empty stored block that is marked as the last.
	finalBlock = "\x01\x00\x00\xff\xff"
)

// A piece is a part of a segment that is compressed by itself.
type piece struct {
	segment int
	plain   *io.SectionReader
	// deflated is its length in the spool, or 0 if it is stored as it is.
	deflated int64
}

// A largeMember writes a record with a seek table. The table comes first, so the record is
// compressed before any of it is written. What deflate shrinks waits in a spool. The rest,
// such as a video, is read again.
type largeMember struct {
	encoder *Encoder
	table   seekTable
	pieces  []piece
	spool   *spool.Spool
	// crc and size are gzip's, of the record before compression.
	crc, size uint32
}

// compressLarge takes the record's header as it is to be written.
func (e *Encoder) compressLarge(w io.Writer, header *io.SectionReader, r Record) error {
	spools := e.Spools
	if spools == nil {
		spools = spool.NewPool("")
	}
	m := &largeMember{encoder: e, spool: spools.New()}
	defer m.spool.Close()
	if err := m.divide(header, r); err != nil {
		return err
	}
	if err := m.compress(); err != nil {
		return err
	}
	return m.write(w)
}

// divide finds the segments by reading the block as replay will.
func (m *largeMember) divide(header *io.SectionReader, r Record) error {
	size := r.Block.Size()
	block := &counting.Reader{From: r.Open()}
	response := ReadResponse(r.Fields, block)
	m.table = seekTable{isChunked: response.Size < 0, step: stepFor(size), segments: []segment{{}}}
	m.add(header)

	var cut int64
	beginSegment := func(at, inChunk int64) {
		m.add(io.NewSectionReader(r.Block, cut, at-cut))
		m.table.segments = append(m.table.segments, segment{inChunk: uint32(min(inChunk, m.table.step))})
		cut = at
	}
	if m.table.isChunked {
		m.table.size = divideChunks(block, response, m.table.step, beginSegment)
	} else {
		m.table.size = response.Size
		for i := range segmentsFor(response.Size, m.table.step) - 1 {
			beginSegment(size-response.Size+i*m.table.step, 0)
		}
	}
	m.add(io.NewSectionReader(r.Block, cut, size-cut))
	m.add(io.NewSectionReader(strings.NewReader(recordEnd), 0, int64(len(recordEnd))))
	return block.Err
}

// divideChunks returns the payload's size. Like any reader's, it ends where the chunks break off.
func divideChunks(block *counting.Reader, response Response, step int64, beginSegment func(at, inChunk int64)) (size int64) {
	framed := response.Framed.(*bufio.Reader)
	for {
		at := block.Count - int64(framed.Buffered())
		inChunk := httpmsg.LeftInChunk(response.Body)
		n, _ := io.CopyN(io.Discard, response.Body, step)
		if n > 0 || size == 0 {
			beginSegment(at, inChunk)
		}
		size += n
		if n < step {
			return size
		}
	}
}

// add appends to the last segment.
func (m *largeMember) add(plain *io.SectionReader) {
	for at := int64(0); at < plain.Size(); at += maxPiece {
		part := io.NewSectionReader(plain, at, min(maxPiece, plain.Size()-at))
		m.pieces = append(m.pieces, piece{segment: len(m.table.segments) - 1, plain: part})
	}
}

// A workspace holds one piece, before and after deflate.
type workspace struct {
	plain    []byte
	deflated bytes.Buffer
}

func (s *workspace) read(p piece) error {
	s.plain = slices.Grow(s.plain[:0], int(p.plain.Size()))[:p.plain.Size()]
	n, err := p.plain.ReadAt(s.plain, 0)
	switch {
	case n == len(s.plain):
		return nil
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}

func (s *workspace) deflate(e *Encoder) error {
	z := packerFrom(&e.compressors, flate.DefaultCompression)
	defer e.compressors.Put(z)
	s.deflated.Reset()
	z.reset(&s.deflated)
	_, _ = z.Write(s.plain) // flush returns the error
	return z.flush()
}

// compress fills the spool and the table, with a few pieces at a time on all cores.
func (m *largeMember) compress() error {
	workspaces := make([]workspace, min(2*runtime.GOMAXPROCS(0), 16))
	for some := range slices.Chunk(m.pieces, len(workspaces)) {
		var group errgroup.Group
		for i, p := range some {
			group.Go(func() error {
				if err := workspaces[i].read(p); err != nil {
					return err
				}
				return workspaces[i].deflate(m.encoder)
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i := range some {
			if err := m.keep(&some[i], &workspaces[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *largeMember) keep(p *piece, s *workspace) error {
	m.crc = crc32.Update(m.crc, crc32.IEEETable, s.plain)
	m.size += uint32(len(s.plain))
	measured := &m.table.segments[p.segment]
	if s.deflated.Len() > len(s.plain)-len(s.plain)/leastGain {
		return writeStored(measured, s.plain)
	}
	p.deflated = int64(s.deflated.Len())
	_, err := s.deflated.WriteTo(io.MultiWriter(measured, m.spool))
	return err
}

// Write measures the segment's stored bytes.
func (s *segment) Write(p []byte) (int, error) {
	s.length += uint32(len(p))
	s.crc = crc32.Update(s.crc, crc32.IEEETable, p)
	return len(p), nil
}

func writeStored(w io.Writer, plain []byte) error {
	z := packer{to: w}
	for block := range slices.Chunk(plain, math.MaxUint16) {
		z.store(block)
	}
	return z.err
}

func (m *largeMember) write(w io.Writer) error {
	le := binary.LittleEndian
	extra := m.table.marshal()
	if _, err := w.Write(append(le.AppendUint16([]byte(gzipHeaderWithExtra), uint16(len(extra))), extra...)); err != nil {
		return err
	}
	var s workspace
	deflated := m.spool.Reader()
	for _, p := range m.pieces {
		if err := p.write(w, &s, deflated); err != nil {
			return err
		}
	}
	_, err := w.Write(le.AppendUint32(le.AppendUint32([]byte(finalBlock), m.crc), m.size))
	return err
}

func (p piece) write(w io.Writer, s *workspace, deflated io.Reader) error {
	if p.deflated > 0 {
		_, err := io.CopyN(w, deflated, p.deflated)
		return err
	}
	if err := s.read(p); err != nil {
		return err
	}
	return writeStored(w, s.plain)
}
