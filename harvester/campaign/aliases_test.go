package campaign_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestAnAliasIsFoundOutWhileItRunsAheadOfItsOriginal(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	const pages = 100
	var copied atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isCopy := r.Host == "copy.test"
		page, err := strconv.Atoi(r.URL.Path[1:])
		switch {
		case r.URL.Path == "/robots.txt" && isCopy:
			fmt.Fprint(w, "User-agent: *\nCrawl-delay: 0.1")
		case r.URL.Path == "/robots.txt":
			fmt.Fprint(w, "User-agent: *\nCrawl-delay: 0.5")
		// The original ends early, only to keep the test short.
		case err != nil && r.URL.Path != "/", page > pages, page > 10 && !isCopy:
			http.NotFound(w, r)
		default:
			if isCopy {
				copied.Add(1)
			}
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprintf(w, `<a href="http://copy.test/">Mirror</a> <a href="/%d">Next</a>`, page+1)
		}
	}))
	defer server.Close()

	n := &nation{t: t, dir: t.TempDir(), archive: t.TempDir()}
	text := "name: two\nstrategy: snapshot\nscope: tld:test\nseeds: http://original.test/\nmode: crawl\nmax-hops: 1000"
	n.run(n.loadWith(text, "connect-to=*="+server.Listener.Addr().String()))
	if n.wantTable("aliases", "host alias_of", "copy.test http://original.test"); copied.Load() >= pages {
		t.Errorf("all %d pages of the alias were fetched", copied.Load())
	}
}
