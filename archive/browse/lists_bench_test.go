package browse_test

import (
	"net/http"
	"net/http/httptest"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

// A countingWriter drops the body, and notes the most live memory that it sees meanwhile.
type countingWriter struct {
	*httptest.ResponseRecorder
	bytes    int
	mostLive uint64
}

func (w *countingWriter) Write(part []byte) (int, error) {
	w.bytes += len(part)
	w.mostLive = max(w.mostLive, liveHeap())
	return len(part), nil
}

// liveHeap is what the last garbage collection found in use.
func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func BenchmarkLists(b *testing.B) {
	handler := listHandler(b, filled(b,
		series{host: "page", pages: 1, captures: 100_000, start: newYear(2010), interval: time.Hour},
		series{host: "domain", pages: 1000, captures: 1000, start: newYear(2010), interval: 24 * time.Hour},
	), "")
	const page = "http://page.test/1000000"
	for _, request := range []struct{ name, path string }{
		{"calendar", "/web/*/" + page},
		{"calendar of a day", "/web/20150601*/" + page},
		{"TimeMap", "/web/timemap/link/" + page},
		{"CDX of the URL", "/cdx?url=" + page},
		{"CDX closest", "/cdx?sort=closest&closest=20150601&limit=10&url=" + page},
		{"URL list", "/web/*/domain.test/*"},
		{"CDX limit", "/cdx?url=*.domain.test&limit=10"},
		{"CDX page count", "/cdx?url=*.domain.test&showNumPages=true"},
		{"CDX first page", "/cdx?url=*.domain.test&page=0"},
		{"CDX last full page", "/cdx?url=*.domain.test&page=32"},
		{"CDX of the domain", "/cdx?url=*.domain.test"},
	} {
		b.Run(request.name, func(b *testing.B) {
			b.ReportAllocs()
			runtime.GC()
			w := &countingWriter{}
			for b.Loop() {
				w.ResponseRecorder, w.bytes = httptest.NewRecorder(), 0
				handler.ServeHTTP(w, httptest.NewRequestWithContext(b.Context(), http.MethodGet, "http://localhost"+request.path, nil))
				if w.Code != http.StatusOK || w.bytes == 0 {
					b.Fatalf("%s: status %d with %d bytes", request.path, w.Code, w.bytes)
				}
			}
			b.ReportMetric(float64(w.bytes)/1e6, "MB-sent")
			b.ReportMetric(float64(w.mostLive)/1e6, "MB-live")
		})
	}
}
