package search_test

import (
	"compress/gzip"
	"database/sql"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const usualWords = 600

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func readWARCs(b *testing.B, a *archive.Archive) {
	b.Helper()
	for _, name := range testkit.WARCFiles(b, a.Dir()) {
		file, err := os.Open(name)
		testkit.Must(b, err)
		unpacked, err := gzip.NewReader(file)
		testkit.Must(b, err)
		_, err = io.Copy(io.Discard, unpacked)
		testkit.Must(b, err)
		testkit.Must(b, file.Close())
	}
}

func reportIndexing(b *testing.B, a *archive.Archive, pages int, source int64, took time.Duration) {
	b.Helper()
	b.ReportMetric(float64(pages)/took.Seconds(), "pages/s")
	b.ReportMetric(float64(source)/1e6/took.Seconds(), "source-MB/s")
	b.ReportMetric(took.Seconds()/timed(func() { readWARCs(b, a) }).Seconds(), "x-reading")
	for _, name := range []string{"search", "index"} {
		b.ReportMetric(100*databaseSize(b, a.Dir()+"/"+name+".sqlite")/float64(source), name+".sqlite-%")
	}
}

// databaseSize includes the pages that are still in the write-ahead log.
func databaseSize(b *testing.B, file string) (size float64) {
	b.Helper()
	db, err := sql.Open("sqlite3", file)
	testkit.Must(b, err)
	defer db.Close()
	testkit.Must(b, db.QueryRowContext(b.Context(), "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").Scan(&size))
	return size
}

func BenchmarkIndexing(b *testing.B) {
	measure := func(b *testing.B, pages int, page func(int) string) {
		b.Helper()
		a := archivetest.New(b)
		source := fill(b, a, 0, pages, page)
		reportIndexing(b, a, pages, source, timed(func() { indexed(b, a) }))
	}
	for _, words := range []int{usualWords, 1400} {
		b.Run(fmt.Sprint(words, "-words"), func(b *testing.B) { measure(b, 30_000, func(n int) string { return htmlPage(n, words) }) })
	}
	b.Run("python-docs", func(b *testing.B) {
		pages := pythonDocsInPages(b)
		measure(b, len(pages), func(n int) string { return pages[n] })
	})
}

// pythonDocsInPages cuts real HTML, before a tag, into pages of the usual size.
func pythonDocsInPages(b *testing.B) (pages []string) {
	b.Helper()
	site := testkit.ReadFiles(b, testkit.PythonDocs(b))
	for _, name := range slices.Sorted(maps.Keys(site)) {
		for rest := site[name]; strings.HasSuffix(name, ".html") && len(rest) > pageSize; {
			end := pageSize + max(0, strings.IndexByte(rest[pageSize:], '<'))
			pages, rest = append(pages, "<!doctype html><meta charset=utf-8>"+rest[:end]), rest[end:]
		}
	}
	return pages
}

// queries draws words as the pages do, but without the 30 commonest, which few people type.
func queries(pages int) (mixed []string) {
	l := newLanguage(1 << 40)
	word := func() string {
		for {
			if rank := l.zipf.Uint64(); rank >= 30 {
				return spell(rank)
			}
		}
	}
	for range 100 {
		mixed = append(mixed,
			word(), word()+" "+word(), word()+" "+word()+" "+word(), `"`+word()+" "+word()+`"`, word()+" OR "+word(), word()+" -"+word(),
			word()+" site:"+siteOfPage(l.IntN(pages)), word()+" type:html date:2005-2006 sort:date")
	}
	return mixed
}

func percentile95(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)*95/100].Seconds() * 1000
}

func searchTimes(b *testing.B, x *search.Index, queries ...string) (times []time.Duration) {
	b.Helper()
	for _, query := range queries {
		times = append(times, timed(func() { find(b, x, search.Request{Query: query}) }))
	}
	return times
}

// lookUpTimes include opening the record.
func lookUpTimes(b *testing.B, a *archive.Archive, pages int) (times []time.Duration) {
	b.Helper()
	for l := newLanguage(3); len(times) < 2000; {
		u, err := url.Parse(urlOfPage(l.IntN(pages)))
		testkit.Must(b, err)
		times = append(times, timed(func() {
			found, err := replay.Finder{Archive: a}.Nearest(b.Context(), replay.Wish{URL: u, When: timestamp.Instant(time.Now())})
			testkit.Must(b, err)
			testkit.Must(b, found.Close())
		}))
	}
	return times
}

// With -short it is a tenth of the size.
func BenchmarkAMillionPages(b *testing.B) {
	sizes := []int{100_000, 1_000_000}
	if testing.Short() {
		sizes = []int{10_000, 100_000}
	}
	a := archivetest.New(b)
	x := open(b, a)
	var pages int
	var source int64
	var took time.Duration
	var searches, lookUps, memory []float64
	sheaf := testkit.BuildSheaf(b)
	for _, size := range sizes {
		source, pages = source+fill(b, a, pages, size, func(n int) string { return htmlPage(n, usualWords) }), size
		took += timed(func() { update(b, x) })
		b.Logf("%d pages: the first search takes %v", pages, searchTimes(b, x, "first"))
		searches, lookUps = append(searches, percentile95(searchTimes(b, x, queries(pages)...))), append(lookUps, percentile95(lookUpTimes(b, a, pages)))
		memory = append(memory, browsingMemory(b, sheaf, a, queries(pages)))
		b.Logf("%d pages: the commonest word, it and the next, and their phrase take %v", pages, searchTimes(b, x, spell(0), spell(0)+" "+spell(1), `"`+spell(0)+" "+spell(1)+`"`))
	}
	reportIndexing(b, a, pages, source, took)
	b.ReportMetric(searches[1], "search-p95-ms")
	b.ReportMetric(searches[1]/searches[0], "search-x-tenth")
	b.ReportMetric(memory[1], "browse-peak-MB")
	b.ReportMetric(memory[1]/memory[0], "browse-peak-x-tenth")
	b.ReportMetric(lookUps[1], "look-up-p95-ms")
	b.ReportMetric(lookUps[1]/lookUps[0], "look-up-x-tenth")
}
