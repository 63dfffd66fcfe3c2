// Package spool holds bytes that must be read more than once: in memory while
// they are few, then in a temporary file.
//
// One goroutine fills a Spool. After that, any number may read it, and a
// reader that outlives Close gets an error rather than someone else's bytes.
package spool

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
)

const (
	// A multiple of 3, so that base64 carries nothing between chunks.
	chunkSize      = 96 << 10
	maxSpoolChunks = 64  // 6 MiB for one spool
	maxPoolChunks  = 342 // 32 MiB for all
)

type chunk [chunkSize]byte

// A spool begins in a scrap, since a crawl may have thousands of small responses open.
type scrap [8 << 10]byte

// A Pool makes spools that share one allowance of memory.
type Pool struct {
	dir          string
	free, scraps sync.Pool
	lent         atomic.Int64
}

// NewPool returns a Pool that spills into dir, or into the system's temporary
// folder if dir is empty.
func NewPool(dir string) *Pool { return &Pool{dir: dir} }

// New returns an empty Spool, which must be closed.
func (p *Pool) New() *Spool { return &Spool{pool: p} }

func (p *Pool) take() *chunk {
	p.lent.Add(1)
	if c, ok := p.free.Get().(*chunk); ok {
		return c
	}
	return new(chunk)
}

func (p *Pool) takeScrap() *scrap {
	if s, ok := p.scraps.Get().(*scrap); ok {
		return s
	}
	return new(scrap)
}

func (p *Pool) give(c *chunk) {
	p.lent.Add(-1)
	p.free.Put(c)
}

// A Spool has its bytes either all in a scrap, all in chunks or all in a file.
type Spool struct {
	pool *Pool

	mu     sync.RWMutex
	scrap  *scrap
	chunks []*chunk
	file   *os.File
	linked bool // the file still has a name
	size   int64
}

// Size returns the number of bytes written.
func (s *Spool) Size() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.size
}

func (s *Spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.write(p)
	if err != nil {
		err = fmt.Errorf("%w: %w", ErrWrite, err)
	}
	return n, err
}

// ErrWrite marks a fault of the temporary folder, where a copy could as well have failed at its source.
var ErrWrite = errors.New("cannot write a temporary file")

func (s *Spool) write(p []byte) (int, error) {
	if s.chunks == nil && s.file == nil && s.size+int64(len(p)) <= int64(len(scrap{})) {
		if s.scrap == nil {
			s.scrap = s.pool.takeScrap()
		}
		s.size += int64(copy(s.scrap[s.size:], p))
		return len(p), nil
	} else if s.scrap != nil {
		s.chunks = []*chunk{s.pool.take()}
		copy(s.chunks[0][:], s.scrap[:s.size])
		s.dropScrap()
	}
	rest := p
	for len(rest) > 0 && s.file == nil {
		if s.size == int64(len(s.chunks))*chunkSize {
			if err := s.grow(); err != nil {
				return len(p) - len(rest), err
			}
			continue
		}
		n := copy(s.chunks[len(s.chunks)-1][s.size%chunkSize:], rest)
		s.size, rest = s.size+int64(n), rest[n:]
	}
	if len(rest) == 0 {
		return len(p), nil
	}
	n, err := s.file.Write(rest)
	s.size += int64(n)
	return len(p) - len(rest) + n, err
}

// grow adds a chunk, or moves to a file. A first chunk is never refused, so
// small things never cost a file.
func (s *Spool) grow() error {
	if len(s.chunks) == 0 || len(s.chunks) < maxSpoolChunks && s.pool.lent.Load() < maxPoolChunks {
		s.chunks = append(s.chunks, s.pool.take())
		return nil
	}
	file, err := os.CreateTemp(s.pool.dir, "sheaf-spool-")
	if err != nil {
		return err
	}
	// Where an open file can lose its name, not even a kill leaves it behind.
	s.file, s.linked = file, os.Remove(file.Name()) != nil
	for _, c := range s.chunks {
		if _, err := file.Write(c[:]); err != nil {
			return err
		}
	}
	s.dropChunks()
	return nil
}

func (s *Spool) dropScrap() {
	if s.scrap != nil {
		s.pool.scraps.Put(s.scrap)
		s.scrap = nil
	}
}

func (s *Spool) dropChunks() {
	for _, c := range s.chunks {
		s.pool.give(c)
	}
	s.chunks = nil
}

// ReadAt implements io.ReaderAt.
func (s *Spool) ReadAt(p []byte, offset int64) (int, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	switch {
	case offset < 0:
		return 0, errors.New("spool: negative offset")
	case s.file != nil:
		return s.file.ReadAt(p, offset)
	case s.size > 0 && s.chunks == nil && s.scrap == nil:
		return 0, os.ErrClosed
	}
	n := 0
	for n < len(p) && offset < s.size {
		copied := copy(p[n:], s.filled(int(offset / chunkSize))[offset%chunkSize:])
		n, offset = n+copied, offset+int64(copied)
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (s *Spool) filled(i int) []byte {
	if s.scrap != nil {
		return s.scrap[:s.size]
	}
	return s.chunks[i][:min(chunkSize, s.size-int64(i)*chunkSize)]
}

// Reader returns a new reader of everything in s.
func (s *Spool) Reader() Reader {
	return Reader{SectionReader: io.NewSectionReader(s, 0, s.Size()), spool: s}
}

// Reader reads a Spool from its start.
type Reader struct {
	*io.SectionReader
	// BeforeWrite, if not nil, is called before each piece that WriteTo writes.
	BeforeWrite func()

	spool *Spool
}

type announcedWriter struct {
	io.Writer
	before func()
}

func (w announcedWriter) Write(p []byte) (int, error) {
	if w.before != nil {
		w.before()
	}
	return w.Writer.Write(p)
}

// WriteTo copies nothing while the spool is in memory.
func (r Reader) WriteTo(to io.Writer) (written int64, err error) {
	w := announcedWriter{to, r.BeforeWrite}
	s := r.spool
	s.mu.RLock()
	if start, _ := r.Seek(0, io.SeekCurrent); start > 0 || s.chunks == nil && s.scrap == nil {
		s.mu.RUnlock()
		buffer := s.pool.take()
		defer s.pool.give(buffer)
		return io.CopyBuffer(w, r.SectionReader, buffer[:])
	}
	defer s.mu.RUnlock()
	for i := 0; int64(i)*chunkSize < s.size && err == nil; i++ {
		var n int
		n, err = w.Write(s.filled(i))
		written += int64(n)
	}
	_, _ = r.Seek(written, io.SeekStart) // within the section, so it cannot fail
	return written, err
}

// Close frees the memory and the file. It may be called more than once.
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropScrap()
	s.dropChunks()
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted any more
		if s.linked {
			s.linked = os.Remove(s.file.Name()) != nil
		}
	}
}
