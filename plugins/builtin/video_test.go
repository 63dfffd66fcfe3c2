package builtin_test

import (
	"encoding/binary"
	"io"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/plugins"
)

// A padded file has a long run of zeros between its head and its tail.
type padded struct {
	head, tail string
	zeros      int64
}

func (p padded) size() int64 { return int64(len(p.head)+len(p.tail)) + p.zeros }

func (p padded) ReadAt(into []byte, offset int64) (int, error) {
	for i := range into {
		switch at := offset + int64(i); {
		case at >= p.size():
			return i, io.EOF
		case at < int64(len(p.head)):
			into[i] = p.head[at]
		case at < int64(len(p.head))+p.zeros:
			into[i] = 0
		default:
			into[i] = p.tail[at-int64(len(p.head))-p.zeros]
		}
	}
	return len(into), nil
}

func TestOnlyTheHeadersOfALargeVideoAreReadForItsProperties(t *testing.T) {
	const zeros = 2_000_000_000
	files := todaysFiles(t)
	mp4 := []byte(files["film.mp4"])
	samples, header := strings.Index(files["film.mp4"], "mdat")-4, strings.LastIndex(files["film.mp4"], "moov")-4
	binary.BigEndian.PutUint32(mp4[samples:], uint32(header-samples+zeros))
	lastPage := strings.LastIndex(files["film.ogv"], "OggS")
	for name, file := range map[string]padded{
		"film.mp4":  {string(mp4[:header]), string(mp4[header:]), zeros},
		"film.webm": {files["film.webm"], "", zeros},
		"film.ogv":  {files["film.ogv"][:lastPage], files["film.ogv"], zeros},
	} {
		disk := &slowDisk{content: file}
		results, err := runnerOf(t, "properties").Describe(t.Context(), plugins.Resource{Content: disk, Size: file.size(), ContentType: servedAs(name)})
		testkit.Must(t, err)
		got, want := said{results[0]}, describe(t, "properties", files[name], servedAs(name))
		if got.String() != want.String() || disk.read.Load() > 256<<10 {
			t.Errorf("%s: read %d bytes, and got %s, want %s", name, disk.read.Load(), got, want)
		}
		t.Logf("%s: %d bytes read", name, disk.read.Load())
	}
}
