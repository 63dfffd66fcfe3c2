package browse_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// A series is captures of the pages http://HOST.test/1000000 and up, each at a fixed interval.
// A page changes with every tenth capture.
type series struct {
	host            string
	pages, captures int
	start           time.Time
	interval        time.Duration
}

func newYear(year int) time.Time { return time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC) }

// filled returns an archive that has only an index, which is all that lists read. As in
// a harvest, each capture has a request record, and a page's captures lie far apart.
func filled(tb testing.TB, all ...series) *archive.Archive {
	tb.Helper()
	const insert = `WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < 2 * ?3 * ?4),
			made AS (SELECT n, 1000000 + n / 2 % ?3 AS page, n / 2 / ?3 AS round FROM numbers)
		INSERT INTO records (warc, "offset", length, crc, id, kind, url, time, status, mime, digest, refers_to, key)
		SELECT ?1, n * 1000, 1000, 0, format('urn:uuid:%036d', n), iif(n % 2, '', iif(round % 10, 'revisit', 'content')),
			format('http://%s.test/%d', ?2, page), ?5 + round * ?6, 200, 'text/html', format('sha256:%d%057d', page, round / 10), '',
			format('%s)/%d', ?7, page) FROM made`
	a := archivetest.New(tb)
	x, err := index.Open(tb.Context(), a.Dir())
	testkit.Must(tb, err)
	for i, s := range all {
		_, err := x.DB().ExecContext(tb.Context(), "INSERT INTO warcs (id, name, collection, size, imported) VALUES (?, ?, 'default', 0, true)", i+1, s.host+".warc.gz")
		testkit.Must(tb, err)
		_, err = x.DB().ExecContext(tb.Context(), insert, i+1, s.host, s.pages, s.captures, s.start.UnixMicro(), s.interval.Microseconds(), surt.Host(s.host+".test"))
		testkit.Must(tb, err)
	}
	testkit.Must(tb, x.Close())
	return a
}

func listHandler(tb testing.TB, a *archive.Archive, blocklist string) http.Handler {
	tb.Helper()
	dir := testkit.Files{"closed": blocklist}.Write(tb, tb.TempDir())
	handler, err := browse.New(a, browse.Options{Blocklist: dir + "/closed", Log: slog.New(slog.NewTextHandler(tb.Output(), nil))})
	testkit.Must(tb, err)
	tb.Cleanup(func() { testkit.Must(tb, handler.Close()) })
	return handler
}

// serveLists is serve without search, which would read the WARC files.
func serveLists(t *testing.T, a *archive.Archive, blocklist string) served {
	t.Helper()
	server := httptest.NewServer(listHandler(t, a, blocklist))
	t.Cleanup(server.Close)
	return served(server.URL)
}
