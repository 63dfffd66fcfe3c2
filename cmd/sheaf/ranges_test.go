//go:build linux

package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const rangeLength = 64 << 10

// writeVideo writes bytes that, like a video's, do not compress.
func writeVideo(tb testing.TB, file string, seed byte, size int64) {
	tb.Helper()
	out, err := os.Create(file)
	testkit.Must(tb, err)
	_, err = io.CopyN(out, rand.NewChaCha8([32]byte{seed}), size)
	testkit.Must(tb, err)
	testkit.Must(tb, out.Close())
}

// serveVideos sends a folder's files under any query, and in chunks if that says so.
func serveVideos(tb testing.TB, dir string) (url string) {
	tb.Helper()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file, err := os.OpenInRoot(dir, strings.TrimPrefix(r.URL.Path, "/"))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		defer file.Close()
		w.Header().Set("Content-Type", "video/mp4")
		if r.URL.Query().Has("chunked") {
			_, _ = io.Copy(w, file) // the harvest reports a failure
			return
		}
		http.ServeContent(w, r, "", time.Time{}, file)
	}))
	tb.Cleanup(site.Close)
	return site.URL
}

func crawlVideo(tb testing.TB, site, path, archive string) {
	tb.Helper()
	succeed(tb, command(tb, "harvest", site+path, "--archive", archive, "--delay", "0", "--mode", "crawl", "--browser", "never", "--max-file-size", "0",
		"--connect-to", "*="+strings.TrimPrefix(site, "http://")))
}

// A player asks "sheaf browse" for ranges.
type player struct {
	url     string
	process *exec.Cmd
}

func newPlayer(tb testing.TB, archive string) player {
	tb.Helper()
	succeed(tb, command(tb, "index", "--archive", archive)) // or browse would read the videos for that
	address := testkit.FreeAddress(tb)
	p := player{"http://" + address, command(tb, "browse", "--archive", archive, "--listen", address)}
	background(tb, p.process, "tcp", address)
	return p
}

// bytesRead counts all that the process has read, from any file.
func (p player) bytesRead(tb testing.TB) (read int64) {
	tb.Helper()
	_, err := fmt.Sscanf(testkit.ReadFile(tb, fmt.Sprintf("/proc/%d/io", p.process.Process.Pid)), "rchar: %d", &read)
	testkit.Must(tb, err)
	return read
}

// play wants a range of an archived URL to equal that of a file, and says how long it took.
func (p player) play(tb testing.TB, url, file string, offset int64) time.Duration {
	tb.Helper()
	original, err := os.Open(file)
	testkit.Must(tb, err)
	defer original.Close()
	info, err := original.Stat()
	testkit.Must(tb, err)
	want := make([]byte, rangeLength)
	_, err = original.ReadAt(want, offset)
	testkit.Must(tb, err)

	span := fmt.Sprintf("%d-%d", offset, offset+rangeLength-1)
	began := time.Now()
	reply := testkit.Get(tb, p.url+"/web/2999id_/"+url, "Range", "bytes="+span)
	if reply.Status == http.StatusFound {
		began = time.Now()
		reply = testkit.Get(tb, p.url+strings.TrimPrefix(reply.Header.Get("Location"), p.url), "Range", "bytes="+span)
	}
	took := time.Since(began)
	if reply.Body != string(want) || reply.Header.Get("Content-Range") != fmt.Sprintf("bytes %s/%d", span, info.Size()) {
		tb.Fatalf("bytes %s of %s: status %d, %d bytes, %v", span, url, reply.Status, len(reply.Body), reply.Header)
	}
	return took
}

func TestARangeFromTheEndOfAVideoReadsLittleOfIt(t *testing.T) {
	testkit.Slow(t)
	const size, mostRead = 8 << 20, 2 << 20
	dir, pulled, archive := t.TempDir(), t.TempDir(), t.TempDir()
	writeVideo(t, dir+"/a.mp4", 1, size)
	writeVideo(t, dir+"/b.mp4", 2, size)
	writeVideo(t, pulled+"/c.mp4", 3, size)
	site, endpoint := serveVideos(t, dir), serveFolder(t, pulled).url
	for _, path := range []string{"/a.mp4", "/b.mp4?chunked", "/b.mp4?again"} {
		crawlVideo(t, site, path, archive)
	}
	harvestInto(t, endpoint, archive)
	if types := testkit.CountTypes(t, archive); types["revisit"] == 0 {
		t.Fatalf("the archive has %v", types)
	}
	files := map[string]string{
		site + "/a.mp4": dir + "/a.mp4", site + "/b.mp4?chunked": dir + "/b.mp4", site + "/b.mp4?again": dir + "/b.mp4", endpoint + "/c.mp4": pulled + "/c.mp4",
	}
	wantShortReads := func(t *testing.T, archive string) {
		t.Helper()
		p := newPlayer(t, archive)
		for url, file := range files {
			before := p.bytesRead(t)
			p.play(t, url, file, size-rangeLength)
			if read := p.bytesRead(t) - before; read > mostRead {
				t.Errorf("the first request for the end of %s reads %d bytes, want at most %d", url, read, mostRead)
			}
		}
	}

	t.Run("from the WARC files alone", func(t *testing.T) {
		copied := t.TempDir()
		testkit.Must(t, os.CopyFS(copied+"/warcs", os.DirFS(archive+"/warcs")))
		wantShortReads(t, copied)
		succeed(t, command(t, "verify", "--archive", copied))
	})
	t.Run("after an export and an import", func(t *testing.T) {
		exported, imported := filepath.Join(t.TempDir(), "all.warc.gz"), t.TempDir()
		succeed(t, command(t, "export", exported, "--archive", archive))
		succeed(t, command(t, "import", exported, "--archive", imported))
		wantShortReads(t, imported)
	})
	t.Run("as harvested", func(t *testing.T) { wantShortReads(t, archive) })
	t.Run("warcio finds the records", func(t *testing.T) {
		warcio := testkit.Program(t, "warcio", "the npm package warcio")
		index := succeed(t, exec.CommandContext(t.Context(), warcio, append([]string{"cdx-index"}, testkit.WARCFiles(t, archive)...)...))
		for url := range files {
			if !strings.Contains(index, `"url":"`+url+`"`) {
				t.Errorf("%s is not in:\n%s", url, index)
			}
		}
	})
}

// With -short the video has 32 MB.
func BenchmarkRangesOfAVideo(b *testing.B) {
	size := int64(1e9)
	if testing.Short() {
		size = 32e6
	}
	dir := b.TempDir()
	file := filepath.Join(dir, "film.mp4")
	writeVideo(b, file, 1, size)
	site := serveVideos(b, dir)
	for _, framing := range []string{"content-length", "chunked"} {
		b.Run(framing, func(b *testing.B) {
			archive, path := b.TempDir(), "/film.mp4?"+framing
			crawlVideo(b, site, path, archive)
			p := newPlayer(b, archive)
			first := p.play(b, site+path, file, size-rangeLength)
			var starts, ends []time.Duration
			for range 101 {
				starts = append(starts, p.play(b, site+path, file, 0))
				ends = append(ends, p.play(b, site+path, file, size-rangeLength))
			}
			slices.Sort(starts)
			slices.Sort(ends)
			b.ReportMetric(first.Seconds()*1000, "first-end-ms")
			b.ReportMetric(starts[50].Seconds()*1000, "start-ms")
			b.ReportMetric(ends[50].Seconds()*1000, "end-ms")
			b.ReportMetric(ends[50].Seconds()/starts[50].Seconds(), "x-start")
		})
	}
}
