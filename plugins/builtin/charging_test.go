package builtin_test

import (
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

type charges struct {
	mu       sync.Mutex
	byPlugin map[string]time.Duration
}

func (c *charges) Ran(plugin string, _, took time.Duration, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byPlugin[plugin] += took
}

func (*charges) Cached(string) {}

// A slowDisk counts what is read, and takes a time for each read.
type slowDisk struct {
	content io.ReaderAt
	delay   time.Duration
	read    atomic.Int64
}

func (d *slowDisk) ReadAt(p []byte, offset int64) (int, error) {
	time.Sleep(d.delay)
	n, err := d.content.ReadAt(p, offset)
	d.read.Add(int64(n))
	return n, err
}

func chargesFor(t *testing.T, content, contentType string, delay time.Duration, names ...string) (_ map[string]time.Duration, read int64) {
	t.Helper()
	charged, disk := &charges{byPlugin: map[string]time.Duration{}}, &slowDisk{content: strings.NewReader(content), delay: delay}
	runner, r := runnerOf(t, names...), resource(content, contentType)
	runner.Observer, r.Content, r.SHA256Time = charged, disk, time.Hour
	results, err := runner.Describe(t.Context(), r)
	testkit.Must(t, err)
	for _, result := range results {
		testkit.Must(t, result.Err)
	}
	return charged.byPlugin, disk.read.Load()
}

// The clock is a fake one, on which only reading takes time.
func TestPluginsThatShareWorkAreChargedWhatEachWouldTakeAlone(t *testing.T) {
	pdf := ownFiles(t)["application/pdf"]
	synctest.Test(t, func(t *testing.T) {
		for _, names := range [][]string{{"md5", "sha1", "sha256"}, {"file", "dc", "properties"}} {
			together, readTogether := chargesFor(t, pdf, "application/pdf", time.Millisecond, names...)
			var mostAlone int64
			for _, name := range names {
				alone, read := chargesFor(t, pdf, "application/pdf", time.Millisecond, name)
				mostAlone = max(mostAlone, read)
				if together[name] != alone[name] || alone[name] == 0 {
					t.Errorf("%s is charged %s among %s, and %s alone", name, together[name], names, alone[name])
				}
			}
			if readTogether != mostAlone {
				t.Errorf("%s read %d bytes, where one alone reads %d", names, readTogether, mostAlone)
			}
		}
	})
}
