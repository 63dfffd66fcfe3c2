//go:build linux

package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// startMockOrigin serves a site with a canary.
func startMockOrigin(t *testing.T, address string, site http.Handler) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	testkit.Must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{ReadHeaderTimeout: time.Minute}}
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/sheaf-canary" && r.Header.Get("X-Forwarded-For") == "192.0.2.1" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		site.ServeHTTP(w, r)
	})
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
}

// serveBeside runs a sidecar for every file of a folder, which is also the site's address.
func serveBeside(t *testing.T, root string, site http.Handler, flags ...string) served {
	t.Helper()
	origin, listen := testkit.FreeAddress(t), testkit.FreeAddress(t)
	startMockOrigin(t, origin, site)
	s := served{url: "http://" + listen}
	s.process = command(t, append([]string{"serve", root, "--list", "all", "--origin", "http://" + origin, "--base-url", s.url, "--listen", listen}, flags...)...)
	background(t, s.process, "tcp", listen)
	testkit.AwaitEndpoint(t, s.url)
	return s
}

func TestRecordsThatCannotBeReadAreCountedAsFailedAndComeLater(t *testing.T) {
	t.Parallel()
	files := testkit.Files{"sound.txt": "sound", "growing.txt": "a"}
	for i := range 61 {
		files[fmt.Sprint("bad/", i)] = fmt.Sprint(i)
	}
	root, archive := files.Write(t, t.TempDir()), t.TempDir()
	var inTrouble atomic.Bool
	var growing sync.Mutex
	s := serveBeside(t, root, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case inTrouble.Load() && strings.HasPrefix(r.URL.Path, "/bad/"):
			w.WriteHeader(http.StatusInternalServerError)
			return
		case inTrouble.Load() && r.URL.Path == "/growing.txt":
			growing.Lock()
			defer growing.Unlock()
			files["growing.txt"] += "a"
			if err := os.WriteFile(root+"/growing.txt", []byte(files["growing.txt"]), 0o644); err != nil {
				t.Error(err)
			}
		}
		http.ServeFile(w, r, root+r.URL.Path)
	}))
	inTrouble.Store(true)
	got := finish(t, command(t, harvestArgs(s.url, archive)...))
	if summary := summaryIn(t, got.stdout); summary.New != 1 || summary.Failed != 62 || !strings.Contains(got.stderr, "/bad/60: the server has postponed it") {
		t.Errorf("in trouble: %+v\n%.1000s", summary, got.stderr)
	}
	inTrouble.Store(false)
	if summary := harvestInto(t, s.url, archive); summary.New != 62 || summary.Failed != 0 {
		t.Errorf("afterwards: %+v", summary)
	}
	growing.Lock()
	defer growing.Unlock()
	wantArchived(t, archive, s.url, files)
}

// trickle sends a megabyte a second.
type trickle struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (w trickle) Write(p []byte) (int, error) {
	time.Sleep(time.Duration(len(p)) * time.Microsecond)
	w.sent.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

func writeSparse(t *testing.T, name string, size int64) {
	t.Helper()
	testkit.Must(t, os.WriteFile(name, []byte("a large file"), 0o644))
	testkit.Must(t, os.Truncate(name, size))
}

func TestALargeFileFromASlowOriginHoldsUpNoOtherRecord(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	small := testkit.Files{"a.txt": "a", "z.txt": "z"}
	root, archive := small.Write(t, t.TempDir()), t.TempDir()
	writeSparse(t, root+"/film.mp4", 130_000_000)
	var sent atomic.Int64
	s := serveBeside(t, root, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(trickle{w, &sent}, r, root+r.URL.Path)
	}))
	// The film is over the harvester's limit, which its record shows.
	if summary := harvestInto(t, s.url, archive); summary.New != 2 || summary.LeftOut != 1 || sent.Load() > 10_000_000 {
		t.Errorf("%+v, and the origin sent %d bytes", summary, sent.Load())
	}
	wantArchived(t, archive, s.url, small)
}

// traffic returns how many bytes a process has read and written.
func traffic(t *testing.T, s served) int64 {
	t.Helper()
	process, err := procfs.NewProc(s.process.Process.Pid)
	testkit.Must(t, err)
	counts, err := process.IO()
	if err != nil {
		t.Skip("this system does not count a process's reads: ", err)
	}
	return int64(counts.RChar + counts.WChar)
}

func TestAnUnchangedLargeFileIsNotReadAgain(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	root := t.TempDir()
	writeSparse(t, root+"/disk.iso", 1_000_000_000)
	s := serveFolder(t, root)
	getRecord := func() (moved int64) {
		before := traffic(t, s)
		wantPage(t, s.url+"/oai?verb=GetRecord&metadataPrefix=oai_crate&identifier="+s.url+"/disk.iso", 200, "<length>1000000000<", "<name>pronom<")
		return traffic(t, s) - before
	}
	if first, second := getRecord(), getRecord(); first > 100_000_000 || second > 200_000 {
		t.Errorf("the first record moved %d bytes, and the second %d", first, second)
	}
}

func TestAnUploadIsReadOnceItHasSettled(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	const size, pieces = 630_000_000, 63
	root := testkit.Files{"a.txt": "a"}.Write(t, t.TempDir())
	s := serveFolder(t, root)
	before := traffic(t, s)
	upload, err := os.Create(filepath.Join(root, "film.mp4"))
	testkit.Must(t, err)
	for i := range int64(pieces) {
		_, err := upload.Seek((i+1)*size/pieces-1, io.SeekStart)
		testkit.Must(t, err)
		_, err = upload.WriteString("x")
		testkit.Must(t, err)
		time.Sleep(120 * time.Millisecond)
	}
	testkit.Must(t, upload.Close())
	wantPage(t, s.url+"/oai/resourcelist.xml", 200, `length="630000000"`)
	if moved := traffic(t, s) - before; moved > size*11/10 {
		t.Errorf("the upload of %d bytes made the server move %d", size, moved)
	}
}
