//go:build linux

package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/archive/export"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// manyCaptures fills the collection main of a new archive. Of ten captures, one is a page,
// one answers a POST, and one is a revisit whose original is in the collection other.
func manyCaptures(tb testing.TB, count int) (dir string) {
	tb.Helper()
	dir = tb.TempDir()
	var encoder warc.Encoder
	create := func(collection string) (add func(warc.Record), finish func()) {
		name := filepath.Join(dir, "warcs", collection, "imported", collection+".warc.gz")
		testkit.Must(tb, os.MkdirAll(filepath.Dir(name), 0o755))
		file, err := os.Create(name)
		testkit.Must(tb, err)
		out := bufio.NewWriter(file)
		add = func(r warc.Record) { testkit.Must(tb, encoder.Encode(out, r)) }
		return add, func() {
			testkit.Must(tb, out.Flush())
			testkit.Must(tb, file.Close())
		}
	}
	record := func(kind gowarc.RecordType, address, block string) warc.Record {
		r := warc.New(kind, time.Date(2020, time.May, 1, 0, 0, 0, 0, time.UTC), testkit.Section(block))
		r.Set(gowarc.WarcTargetURI, address)
		r.Set(gowarc.ContentType, gowarc.ApplicationHttp)
		return r
	}
	addMain, finishMain := create("main")
	addOther, finishOther := create("other")
	for i := range count {
		address := fmt.Sprintf("http://site%d.test/documents/%d", i%1000, i)
		head, body := "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n", fmt.Sprintf("<title>Document %d</title>", i)
		if i%10 == 0 {
			head = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"
		}
		digest := warc.Digest(sha256.Sum256([]byte(body)))
		response := record(gowarc.Response, address, head+body)
		response.Set(gowarc.WarcPayloadDigest, digest)
		switch i % 10 {
		case 1:
			request := record(gowarc.Request, address, "POST / HTTP/1.1\r\nContent-Length: 3\r\n\r\nq=1")
			request.Set(gowarc.WarcConcurrentTo, response.ID())
			addMain(request)
		case 2:
			response.Set(gowarc.WarcTargetURI, fmt.Sprintf("http://other.test/%d", i))
			addOther(response)
			response = record(gowarc.Revisit, address, head)
			response.Set(gowarc.WarcPayloadDigest, digest)
		}
		addMain(response)
	}
	finishMain()
	finishOther()
	succeed(tb, command(tb, "close", "other.test", "--reason", "a benchmark", "--archive", dir)) // it indexes the files
	return dir
}

func BenchmarkMemoryOfAnExport(b *testing.B) {
	for _, count := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			dir := manyCaptures(b, count)
			for _, format := range []string{"bagit", "wacz", "warc"} {
				b.Run(format, func(b *testing.B) { measureExport(b, dir, format, count) })
			}
		})
	}
}

func measureExport(b *testing.B, dir, format string, count int) {
	b.Helper()
	cmd := command(b, "export", filepath.Join(b.TempDir(), "out"), "--format", format, "--collection", "main", "--json", "--archive", dir)
	var summary bytes.Buffer
	cmd.Stdout = &summary
	b.ReportMetric(runForPeakMB(b, cmd), "peak-MB")
	var totals export.Exported
	testkit.Must(b, json.Unmarshal(summary.Bytes(), &totals))
	if want := (export.Exported{Captures: count, Originals: count / 10}); totals != want {
		b.Errorf("%+v, want %+v", totals, want)
	}
}
