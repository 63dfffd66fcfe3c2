package readingroom

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func importPage(t *testing.T, a *archive.Archive, number int) {
	t.Helper()
	record := fmt.Sprintf("WARC/1.0\r\nWARC-Type: resource\r\nWARC-Record-ID: <urn:test:%d>\r\nWARC-Date: 2005-01-01T00:00:00Z\r\n"+
		"WARC-Target-URI: http://a.test/%[1]d\r\nContent-Type: text/html\r\nContent-Length: 4\r\n\r\nnews\r\n\r\n", number)
	dir := testkit.Files{"page.warc": record}.Write(t, t.TempDir())
	_, err := a.Import(t.Context(), dir+"/page.warc", archive.ImportOptions{})
	testkit.Must(t, err)
}

func TestAFollowerFindsWhatWasJustAdded(t *testing.T) {
	a, err := archive.Open(t.Context(), t.TempDir())
	testkit.Must(t, err)
	defer a.Close()
	index, err := search.Open(t.Context(), a)
	testkit.Must(t, err)
	defer index.Close()

	f := newFollower(index)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { f.Run(ctx, search.UpdateOptions{}, func(err error) { t.Error(err) }) })
	for i := range 20 {
		importPage(t, a, i)
		got, err := f.Search(ctx, search.Request{Query: "news"})
		testkit.Must(t, err)
		if got.Total != i+1 && !got.Partial {
			t.Errorf("%d hits, want %d", got.Total, i+1)
		}
	}
}
