// Package container reads members of ZIP and OLE files, within limits that a
// decompression bomb or a forged directory cannot get past.
package container

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/richardlehane/mscfb"

	"github.com/sheaf-archive/sheaf/internal/content/memory"
)

// The most memory that a directory may take: about 45,000 members.
const maxDirectory = 28 << 20

// What a directory takes, in bytes: for each that is read of it, and for each member.
const (
	zipMemoryPerByte, oleMemoryPerByte = 2, 5
	zipMemberMemory                    = 400
)

// ErrLargeDirectory says nothing against a file.
var ErrLargeDirectory = errors.New("the file's directory would take more than 28 MiB of memory")

// Memory returns the most that opening a file of a size takes, in bytes.
func Memory(size int64) int64 { return min(256<<10+16*size, maxDirectory) }

// A Container is an open ZIP or OLE file, for one goroutine.
type Container struct {
	names   []string
	members map[string]func() (io.ReadCloser, error)
}

// OpenZIP reads a ZIP file's directory.
func OpenZIP(content *io.SectionReader) (*Container, error) {
	metered := &meteredReader{content: content, meter: memory.NewMeter(Memory(content.Size())), cost: zipCost}
	archive, err := zip.NewReader(metered, content.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // nothing is extracted
		return nil, err
	}
	metered.meter = nil
	c := &Container{members: map[string]func() (io.ReadCloser, error){}}
	for _, member := range archive.File {
		c.add(member.Name, member.Open)
	}
	return c, nil
}

// OpenOLE reads a compound file's directory. Names are joined with slashes, and
// lose the control character that some begin with.
func OpenOLE(content *io.SectionReader) (*Container, error) {
	meter := memory.NewMeter(Memory(content.Size()))
	metered := &meteredReader{content: content, meter: meter, cost: oleCost}
	storage, err := mscfb.New(metered)
	if err != nil {
		return nil, err
	}
	metered.meter = nil
	c := &Container{members: map[string]func() (io.ReadCloser, error){}}
	for _, stream := range storage.File {
		name := strings.Join(append(slices.Clip(stream.Path), stream.Name), "/")
		if meter.Charge(int64(len(name))) != nil {
			return nil, ErrLargeDirectory
		}
		c.add(name, func() (io.ReadCloser, error) {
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

// Open returns a member as a stream, which may be far longer than the file.
func (c *Container) Open(name string) (io.ReadCloser, error) {
	if !c.Has(name) {
		return nil, fs.ErrNotExist
	}
	return c.members[name]()
}

// Read returns a member's first bytes, up to limit.
func (c *Container) Read(name string, limit int64) ([]byte, error) {
	member, err := c.Open(name)
	if err != nil {
		return nil, err
	}
	defer member.Close()
	return io.ReadAll(io.LimitReader(member, limit))
}

// A meteredReader stops a library that keeps what it reads.
type meteredReader struct {
	content io.ReaderAt
	meter   *memory.Meter
	cost    func(read []byte) int64
}

func (m *meteredReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := m.content.ReadAt(p, offset)
	if m.meter != nil && m.meter.Charge(m.cost(p[:n])) != nil {
		return 0, ErrLargeDirectory
	}
	return n, err
}

func oleCost(read []byte) int64 { return oleMemoryPerByte * int64(len(read)) }

func zipCost(read []byte) int64 {
	const memberSignature, zip64Signature, zip64Size = "PK\x01\x02", "PK\x06\x06", 56
	cost := int64(zipMemoryPerByte*len(read) + zipMemberMemory*bytes.Count(read, []byte(memberSignature)))
	// archive/zip makes room for as many members as this record states.
	if len(read) == zip64Size && bytes.HasPrefix(read, []byte(zip64Signature)) {
		cost += 8 * int64(min(binary.LittleEndian.Uint64(read[32:]), maxDirectory))
	}
	return cost
}
