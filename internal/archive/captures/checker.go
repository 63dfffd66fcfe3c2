package captures

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// A fileState is what a WARC file's size and time say about its records.
type fileState int

const (
	// fileIntact has not changed since it was written or last checked.
	fileIntact fileState = iota
	// fileUnchecked has no stamp. It is from an earlier release, or a killed run.
	fileUnchecked
	fileChanged
	fileMissing
)

// A fileStatus is what one look at a file has found.
type fileStatus struct {
	state fileState
	// size is -1 while the file is being written.
	size, modified int64
}

// stampFile notes the size and time at which a file's indexed records were sound.
func stampFile(name string, size, modifiedNanos int64) index.Change {
	return index.Exec("INSERT OR REPLACE INTO stamps VALUES (?, ?, ?)", name, size, modifiedNanos)
}

type recordPlace struct {
	warc   string
	offset int64
}

// A checker tells a run whether stored records can still be read. It looks at each
// file once. It may be shared between goroutines.
type checker struct {
	warcs   filestore.LocalWARCs
	lookups *index.Lookups
	files   *lru.Cache[string, fileStatus]
	// records has recent results, since a 304 asks before and after its request.
	records *lru.Cache[recordPlace, bool]
	buffers sync.Pool
}

func newChecker(warcs filestore.LocalWARCs, lookups *index.Lookups) *checker {
	// They fail only for a bad size.
	files, _ := lru.New[string, fileStatus](10_000)
	records, _ := lru.New[recordPlace, bool](10_000)
	c := &checker{warcs: warcs, lookups: lookups, files: files, records: records}
	c.buffers.New = func() any { return new([64 << 10]byte) }
	return c
}

// seemsReadable reads a record only if its file may have changed.
func (c *checker) seemsReadable(ctx context.Context, e *Entry) bool {
	file := c.statusOf(ctx, e.WARC)
	switch {
	case file.state == fileMissing || file.size >= 0 && file.size < e.Offset+e.Length:
		return false
	case file.state == fileIntact:
		return true
	}
	return c.matchesIndex(e)
}

// isReadable also finds damage that has left no trace on the file, except in a large
// record: reading those again would cost more than the harvest.
func (c *checker) isReadable(ctx context.Context, e *Entry) bool {
	if !c.seemsReadable(ctx, e) {
		return false
	}
	return e.Length >= warc.Large || c.matchesIndex(e)
}

// matchesIndex compares a record's checksum, without decompressing it.
func (c *checker) matchesIndex(e *Entry) bool {
	key := recordPlace{e.WARC, e.Offset}
	if matches, isKnown := c.records.Get(key); isKnown {
		return matches
	}
	file, err := c.warcs.Open(e.WARC)
	if err != nil {
		return false
	}
	defer file.Close()
	matches := c.hasRecord(file, warc.Place{Offset: e.Offset, Length: e.Length, CRC: e.crc})
	c.records.Add(key, matches)
	return matches
}

func (c *checker) hasRecord(file io.ReaderAt, place warc.Place) bool {
	buffer, _ := c.buffers.Get().(*[64 << 10]byte)
	defer c.buffers.Put(buffer)
	matches, _ := matchesPlace(file, place, buffer[:]) // what cannot be read does not match
	return matches
}

func (c *checker) statusOf(ctx context.Context, name string) fileStatus {
	status, isKnown := c.files.Get(name)
	if !isKnown {
		status = c.inspect(context.WithoutCancel(ctx), name)
		c.files.Add(name, status)
	}
	return status
}

func (c *checker) inspect(ctx context.Context, name string) fileStatus {
	file, size, unfinished, err := c.warcs.OpenLocal(name)
	if errors.Is(err, fs.ErrNotExist) && c.warcs.Published != nil {
		return c.inspectPublished(name)
	}
	if err != nil {
		return fileStatus{state: fileMissing}
	}
	defer file.Close()
	if unfinished {
		return fileStatus{state: fileIntact, size: -1}
	}
	info, err := file.Stat()
	if err != nil {
		return fileStatus{state: fileMissing}
	}

	status := fileStatus{state: fileUnchecked, size: size, modified: info.ModTime().UnixNano()}
	const query index.SharedSQL = "SELECT size = $1 AND modified = $2 FROM stamps WHERE name = $3"
	var matches bool
	isStamped, _ := c.lookups.FindLocal(ctx, index.Into(&matches), query, status.size, status.modified, name) // an error leaves it unchecked
	switch {
	case matches:
		status.state = fileIntact
	case isStamped:
		status.state = fileChanged
	}
	return status
}

// inspectPublished has only a size to go by.
func (c *checker) inspectPublished(name string) fileStatus {
	size, _, err := c.warcs.Published.Stat(name)
	if err != nil {
		return fileStatus{state: fileMissing}
	}
	return fileStatus{state: fileIntact, size: size}
}
