package search_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/archive/search/opensearch"
	"github.com/sheaf-archive/sheaf/internal/store/outage"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/services"
)

type engine interface {
	search.Engine
	Update(context.Context, search.UpdateOptions) (search.Progress, error)
}

// An opener gives an archive an empty index.
type opener func(*testing.T, *archive.Archive) engine

func (o opener) indexed(t *testing.T, a *archive.Archive) engine {
	t.Helper()
	x := o(t, a)
	update(t, x)
	return x
}

// conform is what every engine must pass.
func conform(t *testing.T, o opener) {
	t.Helper()
	for name, test := range map[string]func(*testing.T, opener){
		"the query language":                 theQueryLanguage,
		"both modes come from one index":     bothModesComeFromOneIndex,
		"the score is explained":             eachFieldCountsAndTheScoreIsExplained,
		"any query is answered or not":       anyQueryIsAnsweredOrPointedAt,
		"closed captures are in no count":    closedCapturesAreInNoCount,
		"a closed page's links find nothing": aClosedPagesLinksFindNothing,
		"rendered text":                      renderedTextIsFound,
		"rendered text from closed sources":  renderedTextIsClosedWithItsSources,
		"hits equal reading every page":      hitsEqualThoseOfReadingEveryPage,
		"ordinary documents":                 ordinaryDocumentsAreFoundByTextMetadataAndFormat,
		"awkward documents":                  documentsThatHangOrBloatAreSkippedAndListed,
	} {
		t.Run(name, func(t *testing.T) { test(t, o) })
	}
}

func TestTheEmbeddedIndexConforms(t *testing.T) {
	testkit.Slow(t)
	conform(t, func(t *testing.T, a *archive.Archive) engine {
		t.Helper()
		return open(t, a)
	})
}

// remote adds every file each time, as a repeated job would.
type remote struct {
	*opensearch.Index
	archive *archive.Archive
}

func (r remote) Update(ctx context.Context, options search.UpdateOptions) (progress search.Progress, _ error) {
	files, err := r.archive.Files(ctx)
	for i := 0; i < len(files) && err == nil; i++ {
		progress, _, err = r.Add(ctx, files[i].Name, options)
	}
	return progress, err
}

func openRemote(t *testing.T, a *archive.Archive, url string) remote {
	t.Helper()
	x, err := opensearch.Open(a, url)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, x.Close()) })
	return remote{x, a}
}

func TestOpenSearchConforms(t *testing.T) {
	server := services.OpenSearch(t)
	prepared := func(t *testing.T) (path string) {
		t.Helper()
		path = "/" + server.Name()
		testkit.Must(t, opensearch.PrepareFor(t.Context(), server.URL()+path, 3*opensearch.CapturesPerShard))
		return path
	}
	conform(t, func(t *testing.T, a *archive.Archive) engine {
		t.Helper()
		return openRemote(t, a, server.URL()+prepared(t))
	})

	var pages []page
	for i := range 20 {
		pages = append(pages, page{URL: fmt.Sprint("http://a.test/", i), Body: fmt.Sprint("levee ", i)})
	}
	a := archivetest.New(t, pages...)
	t.Run("a bulk that is taken in part", func(t *testing.T) {
		var bulks atomic.Int32
		x := openRemote(t, a, halvingProxy(t, server.URL(), &bulks)+prepared(t))
		if update(t, x); find(t, x, search.Request{Query: "levee"}).Captures != len(pages) || bulks.Load() < 3 {
			t.Errorf("after %d bulks: %+v", bulks.Load(), find(t, x, search.Request{Query: "levee"}))
		}
	})
	t.Run("shards change only with a rebuild", func(t *testing.T) {
		url := server.URL() + prepared(t)
		x := openRemote(t, a, url)
		want := func(when string, now, planned, captures int) {
			t.Helper()
			got, err := opensearch.ShardsOf(t.Context(), url)
			testkit.Must(t, err)
			found := find(t, x, search.Request{Query: "levee"}).Captures
			if got.Now != now || got.Planned != planned || found != captures {
				t.Errorf("%s: %+v with %d captures, want %d and %d with %d", when, got, found, now, planned, captures)
			}
		}
		update(t, x)
		testkit.Must(t, opensearch.Prepare(t.Context(), url))
		want("at first", 3, 3, len(pages))
		testkit.Must(t, opensearch.PrepareFor(t.Context(), url, opensearch.CapturesPerShard+1))
		want("with another size", 3, 2, len(pages))
		testkit.Must(t, x.Empty(t.Context()))
		want("once emptied", 2, 2, 0)
	})
	t.Run("scores do not depend on shards", func(t *testing.T) {
		var uneven []page
		for i := range 12 {
			uneven = append(uneven, page{URL: fmt.Sprint("http://a.test/", i), Body: "levee" + strings.Repeat(" river", i*i)})
		}
		a, single := archivetest.New(t, uneven...), server.URL()+"/"+server.Name()
		testkit.Must(t, opensearch.Prepare(t.Context(), single))
		var scores []string
		for _, url := range []string{single, server.URL() + prepared(t)} {
			x := openRemote(t, a, url)
			update(t, x)
			var line string
			for _, hit := range find(t, x, search.Request{Query: "levee"}).Hits {
				line += fmt.Sprintf("%s %.5f, ", hit.URL, hit.Score)
			}
			scores = append(scores, line)
		}
		if scores[0] == "" || scores[0] != scores[1] {
			t.Errorf("with one shard: %s\nwith three: %s", scores[0], scores[1])
		}
	})
	t.Run("a lost index and a lost server are named", func(t *testing.T) {
		x := openRemote(t, a, server.URL()+"/missing")
		if _, err := x.Update(t.Context(), search.UpdateOptions{}); err == nil || !strings.Contains(err.Error(), "sheaf index --rebuild") {
			t.Errorf("adding to no index: %v", err)
		}
		server.Kill()
		if _, err := x.Search(t.Context(), search.Request{Query: "levee"}); !outage.Is(err) || !strings.Contains(err.Error(), server.URL()) {
			t.Errorf("searching on no server: %v", err)
		}
	})
}

// halvingProxy passes on the first half of each bulk, and refuses the rest as a busy server would.
func halvingProxy(t *testing.T, server string, bulks *atomic.Int32) (url string) {
	t.Helper()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var refused int
		if strings.HasSuffix(r.URL.Path, "/_bulk") {
			bulks.Add(1)
			lines := bytes.SplitAfter(body, []byte("\n"))
			refused = len(lines) / 4
			body = bytes.Join(lines[:len(lines)-1-2*refused], nil)
		}
		onward, _ := http.NewRequestWithContext(r.Context(), r.Method, server+r.URL.RequestURI(), bytes.NewReader(body))
		onward.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(onward)
		if err != nil {
			t.Error(err)
			return
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		if refused > 0 {
			var bulk struct {
				Items []json.RawMessage `json:"items"`
			}
			_ = json.Unmarshal(answer, &bulk) // the client counts the items
			for range refused {
				bulk.Items = append(bulk.Items, json.RawMessage(`{"create":{"status":429,"error":{"type":"rejected_execution_exception","reason":"the queue is full"}}}`))
			}
			answer, _ = json.Marshal(bulk)
		}
		w.WriteHeader(response.StatusCode)
		_, _ = w.Write(answer)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}
