// Package opensearch is a [search.Engine] for an archive too large for one machine's index.
//
// Sheaf splits the text into words and supplies the scoring, so that queries mean
// what they mean to a [search.Index]. The server needs no plugin.
package opensearch

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/internal/extract"
	"github.com/sheaf-archive/sheaf/archive/search"
)

// An Index is safe for concurrent use, by many processes too.
type Index struct {
	*client
	archive  *archive.Archive
	snippets *extract.Extractor
	closures *access.Watcher
}

// Open makes no request. The user and password come from OPENSEARCH_USERNAME and OPENSEARCH_PASSWORD.
func Open(a *archive.Archive, url string) (*Index, error) {
	c, err := newClient(url)
	if err != nil {
		return nil, err
	}
	return &Index{c, a, extract.New(a), access.NewWatcher(a)}, nil
}

// Close leaves the archive open.
func (x *Index) Close() error { return cmp.Or(x.snippets.Close(), x.sdk.Close()) }

// Skipped implements search.Engine.
func (x *Index) Skipped(ctx context.Context) iter.Seq2[search.Skipped, error] {
	return func(yield func(search.Skipped, error) bool) {
		r := request{Query: is(fieldKind, kindSkipped), Size: pageSize, Source: true, Sort: []order{{fieldWARC: ascending}, {fieldOffset: ascending}}}
		for {
			page, err := x.search(ctx, r)
			if err != nil {
				yield(search.Skipped{}, err)
				return
			}
			for _, h := range page.Hits.Hits {
				d := h.Source
				if r.After = h.Sort; !yield(search.Skipped{URL: d.Address, Time: time.UnixMicro(d.Micros).UTC(), WARC: d.WARC, Offset: d.Offset, Reason: d.Problem}, nil) {
					return
				}
			}
			if len(page.Hits.Hits) < pageSize {
				return
			}
		}
	}
}
