package harvester_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// withETag is a page of some type that answers 304 to its tag.
func withETag(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-None-Match") == `"1"` {
			serve(http.StatusNotModified, "", "Etag", `"1"`)(w, r)
			return
		}
		serve(http.StatusOK, body, "Etag", `"1"`, "Content-Type", contentType)(w, r)
	}
}

func rebuildIndex(t *testing.T, dir string) {
	t.Helper()
	a, err := archive.Rebuild(t.Context(), dir)
	testkit.Must(t, err)
	testkit.Must(t, a.Close())
}

func TestANotModifiedRevisitIsEmptyAndIts304IsOnRecord(t *testing.T) {
	w := newWeb(t, pages{"/": withETag("text/html", linksTo("/a")), "/a": echo})
	w.crawl(harvester.Options{})
	w.crawl(harvester.Options{})
	revisit, head := w.record("revisit", "/"), w.record("metadata", "/")
	if revisit.Block != "" || revisit.Get("Content-Type") != "" || revisit.Get("WARC-Refers-To-Date") != w.record("response", "/").Get("WARC-Date") {
		t.Errorf("the revisit is %+v, want an empty one of the response", revisit)
	}
	if !strings.HasPrefix(head.Block, "HTTP/1.1 304 ") || head.Get("WARC-Refers-To") != revisit.Get("WARC-Record-ID") || !strings.HasPrefix(head.Get("WARC-Target-URI"), "metadata://") {
		t.Errorf("the metadata is %+v, want the 304 of the revisit", head)
	}

	// The validators and links are found behind the empty record, also from the files alone.
	rebuildIndex(t, w.archive)
	w.crawl(harvester.Options{})
	w.wantFate("/", crawllog.FateUnchanged, "Status:304")
	w.wantAsked("/ /a")
}

func TestANotModifiedRevisitRepeatsItsHeadIfTheOriginalHasAnotherType(t *testing.T) {
	w := newWeb(t, pages{"/": html(linksTo("/source", "/page")), "/source": withETag("text/plain", "<p>same"), "/page": withETag("text/html", "<p>same")})
	w.crawl(harvester.Options{})
	w.crawl(harvester.Options{})
	w.wantFate("/page", crawllog.FateUnchanged, "Status:304")
	if head := w.record("revisit", "/page").Block; !strings.HasPrefix(head, "HTTP/1.1 200 ") || !strings.Contains(head, "text/html") {
		t.Errorf("the revisit has the head %q, want that which the 304 confirmed", head)
	}
}

func folderAliases(t *testing.T, dir string) (aliases []string) {
	t.Helper()
	for _, r := range testkit.AllRecords(t, dir) {
		if r.Get("Sheaf-Alias-Of") != "" && r.Type() == "revisit" && r.Block == "" {
			aliases = append(aliases, short(r.URL())+" "+short(r.Get("WARC-Refers-To-Target-URI")))
		}
	}
	return slices.Sorted(slices.Values(aliases))
}

func TestAPullHidesNoPageAndShowsIndexPagesAtTheirFolders(t *testing.T) {
	bothWays(t, func(o *origin, options harvester.Options) {
		o.set(func() { o.put("index.html", "home"); o.put("docs/index.htm", "docs"); o.put("myindex.html", "other") })
		o.harvest(options, "8 new")
		o.set(func() { o.put("a", "") })
		o.harvest(options, "1 deleted")
		for _, r := range testkit.AllRecords(o.t, o.archive) {
			if target := r.Get("WARC-Target-URI"); r.Type() == "metadata" && !strings.HasPrefix(target, "metadata://sheaf.invalid/"+base) {
				o.t.Errorf("a metadata record has the target %s", target)
			}
		}
		if got, want := folderAliases(o.t, o.archive), []string{"/ /index.html", "/docs/ /docs/index.htm"}; !slices.Equal(got, want) {
			o.t.Errorf("the aliases are %q, want %q", got, want)
		}
		rebuildIndex(o.t, o.archive)
		o.harvest(options, "")
		o.wantArchiveEqualsSite()
	})
}

func TestAFolderThatWasFetchedGetsNoAlias(t *testing.T) {
	w, o := cooperating(t)
	o.set(func() { o.put("index.html", "not what / answers") })
	w.crawl(harvester.Options{Mode: harvester.ModeAuto})
	w.wantFate("/index.html", crawllog.FateNew)
	if aliases := folderAliases(t, w.archive); aliases != nil {
		t.Errorf("the aliases %q hide a capture", aliases)
	}
}
