// Package container reads members of ZIP and OLE files, within limits that a
// decompression bomb or a forged directory cannot get past.
package container

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/richardlehane/mscfb"
)

// Opening may read this much, which bounds the memory that a directory takes.
const maxDirectory = 16 << 20

var errLargeDirectory = errors.New("the file's directory is larger than 16 MiB")

// A Container is an open ZIP or OLE file, for one goroutine.
type Container struct {
	names   []string
	members map[string]func() (io.ReadCloser, error)
}

// OpenZIP reads a ZIP file's directory.
func OpenZIP(content *io.SectionReader) (*Container, error) {
	metered := &meteredReader{content: content, left: maxDirectory}
	archive, err := zip.NewReader(metered, content.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // nothing is extracted
		return nil, err
	}
	metered.left = math.MaxInt64
	c := &Container{members: map[string]func() (io.ReadCloser, error){}}
	for _, member := range archive.File {
		c.add(member.Name, member.Open)
	}
	return c, nil
}

// OpenOLE reads a compound file's directory. Names are joined with slashes, and
// lose the control character that some begin with.
func OpenOLE(content *io.SectionReader) (*Container, error) {
	metered := &meteredReader{content: content, left: maxDirectory}
	storage, err := mscfb.New(metered)
	if err != nil {
		return nil, err
	}
	metered.left = math.MaxInt64
	c := &Container{members: map[string]func() (io.ReadCloser, error){}}
	for _, stream := range storage.File {
		c.add(strings.Join(append(slices.Clip(stream.Path), stream.Name), "/"), func() (io.ReadCloser, error) {
			if stream.Size <= 0 {
				return io.NopCloser(strings.NewReader("")), nil
			}
			// A forged size and a looping chain could go on for ever.
			_, err := stream.Seek(0, io.SeekStart)
			return io.NopCloser(io.LimitReader(stream, content.Size())), err
		})
	}
	return c, nil
}

func (c *Container) add(name string, open func() (io.ReadCloser, error)) {
	if !c.Has(name) {
		c.names, c.members[name] = append(c.names, name), open
	}
}

// Names lists the members in their order in the file.
func (c *Container) Names() []string { return c.names }

// Has reports whether there is a member of a name.
func (c *Container) Has(name string) bool { return c.members[name] != nil }

// Read returns a member's first bytes, up to limit.
func (c *Container) Read(name string, limit int64) ([]byte, error) {
	if !c.Has(name) {
		return nil, fs.ErrNotExist
	}
	member, err := c.members[name]()
	if err != nil {
		return nil, err
	}
	defer member.Close()
	return io.ReadAll(io.LimitReader(member, limit))
}

type meteredReader struct {
	content io.ReaderAt
	left    int64
}

func (m *meteredReader) ReadAt(p []byte, offset int64) (int, error) {
	if m.left -= int64(len(p)); m.left < 0 {
		return 0, errLargeDirectory
	}
	return m.content.ReadAt(p, offset)
}
