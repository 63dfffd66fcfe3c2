package spool

import (
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func filled(t *testing.T, pool *Pool, content string) *Spool {
	t.Helper()
	s := pool.New()
	t.Cleanup(s.Close)
	_, err := io.Copy(s, iotest.HalfReader(strings.NewReader(content)))
	testkit.Must(t, err)
	return s
}

func TestBytesComeBackFromMemoryAndFromDisk(t *testing.T) {
	const limit = maxSpoolChunks * chunkSize
	for _, size := range []int{0, 1, chunkSize, chunkSize + 1, limit, limit + 1} {
		pool, content := NewPool(t.TempDir()), testkit.Noise(2, size)
		s := filled(t, pool, content)
		var whole strings.Builder
		_, err := s.Reader().WriteTo(&whole)
		testkit.Must(t, err)
		tail, err := io.ReadAll(io.NewSectionReader(s, int64(size/3), int64(size)))
		if err != nil || whole.String() != content || string(tail) != content[size/3:] || (s.file != nil) != (size > limit) {
			t.Errorf("%d bytes: read %d and %d with %v; on disk: %t", size, whole.Len(), len(tail), err, s.file != nil)
		}
		s.Close()
		left, _ := os.ReadDir(pool.dir)
		if _, err := s.Reader().WriteTo(io.Discard); size > 0 && err == nil || len(left) > 0 || pool.lent.Load() != 0 {
			t.Errorf("%d bytes, after Close: reading gives %v, %d files and %d chunks are left", size, err, len(left), pool.lent.Load())
		}
	}
}

func TestSpoolsShareOneAllowanceOfMemory(t *testing.T) {
	pool, content := NewPool(t.TempDir()), strings.Repeat("x", 5<<20)
	for range 10 {
		filled(t, pool, content)
	}
	if lent := pool.lent.Load(); lent > maxPoolChunks {
		t.Errorf("%d chunks are in memory, want at most %d", lent, maxPoolChunks)
	}
}
