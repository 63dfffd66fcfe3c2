package archivestore_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// BenchmarkALineOfTheLog writes each to the journal and to the index.
func BenchmarkALineOfTheLog(b *testing.B) {
	ctx := b.Context()
	a, err := archivestore.Open(ctx, b.TempDir())
	testkit.Must(b, err)
	defer a.Close()
	w, err := a.Begin(ctx, archivestore.RunOptions{})
	testkit.Must(b, err)
	lines := 0
	for ; b.Loop(); lines++ {
		site := fmt.Sprintf("https://www.site%d.example/", lines%500)
		url := fmt.Sprint(site, "news/2026/article-", lines, ".html")
		w.Log.Add(crawllog.Entry{
			URL: url, Fate: crawllog.FateNew, Status: 200, MIME: "text/html", Size: int64(lines % 50000), Digest: fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(url))),
			Via: site, Hops: "LL", Rule: "host", Robots: crawllog.RobotsAllowed, Server: "192.0.2.1",
		})
		testkit.Must(b, w.Checkpoint(ctx))
	}
	testkit.Must(b, w.Close(ctx, "done"))
	size := 0
	for _, content := range testkit.ReadFiles(b, a.Dir()+"/warcs") {
		size += len(content)
	}
	b.ReportMetric(float64(size)/float64(lines), "journal-B/line")
}
