package replay_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// embedAt is what a page of some instant asks for.
func embedAt(tb testing.TB, address string, pageTime time.Time) replay.Wish {
	tb.Helper()
	w := wishFor(tb, address, "2005")
	w.When = timestamp.Instant(pageTime)
	w.Embed = true
	return w
}

func TestAnImportedPagesEmbedIsTheOneInForce(t *testing.T) {
	pageTime := time.Date(2005, 1, 1, 0, 0, 10, 0, time.UTC)
	at := func(d time.Duration) string { return timestamp.Format(pageTime.Add(d)) }
	logo := func(d time.Duration, body string) page {
		return page{URL: site + "/logo.png?v=2", At: at(d), Body: body}
	}
	status := func(d time.Duration, status int) page {
		return page{URL: site + "/logo.png?v=2", At: at(d), Status: status}
	}
	const second, year = time.Second, 365 * 24 * time.Hour
	type files = map[string][]page
	tests := []struct {
		name string
		// own is in the page's file, crawl-00000.
		own    []page
		others files
		want   string
	}{
		{"its own harvest's", []page{logo(5*second, "own")}, files{"b": {logo(-second, "earlier")}, "c": {logo(second, "later")}}, "own"},
		{"the nearest of its own", []page{logo(-3*second, "far"), logo(2*second, "near")}, nil, "near"},
		{"the latest before", nil, files{"a": {logo(-2*year, "old"), logo(-year, "in force")}, "b": {logo(second, "later")}}, "in force"},
		{"the earliest later", nil, files{"a": {logo(second, "next")}, "b": {logo(year, "last")}}, approximate("next", replay.LaterHarvest)},
		{"years apart in one file", []page{logo(-2*year, "in force"), logo(year, "later")}, nil, "in force"},
		{"the crawl's next file", nil, files{"crawl-00001": {logo(second, "own")}, "a": {logo(-year, "old")}}, "own"},
		{"another crawl's numbered file", nil, files{"other-00001": {logo(second, "later")}, "a": {logo(-year, "old")}}, "old"},
		{"deleted before", nil, files{"a": {logo(-2*year, "old"), status(-year, 404)}, "b": {logo(second, "later")}}, "gone"},
		{"deleted later", nil, files{"a": {logo(-year, "old")}, "b": {status(second, 404)}}, "old"},
		{"deleted and back", []page{logo(second, "back")}, files{"a": {logo(-2*year, "old"), status(-year, 404)}}, "back"},
		{"not found by its own harvest", []page{status(second, 404)}, files{"a": {logo(-year, "old")}}, "404 "},
		{"a failure and a retry", []page{status(second, 503), logo(9*second, "retried")}, nil, "retried"},
		{
			"another spelling, and later the very URL",
			[]page{{URL: site + "/Logo.png?v=2", At: at(second), Body: "own"}},
			files{"a": {logo(2*second, "later")}},
			approximate("own", replay.OtherSpelling),
		},
		{
			"a stand-in, and later the very URL",
			[]page{{URL: site + "/logo.png", At: at(second), Body: "own"}},
			files{"a": {logo(2*second, "later")}},
			approximate("own", replay.WithoutQuery),
		},
	}
	for _, tt := range tests {
		a := archivetest.New(t)
		texts := testkit.Files{"crawl-00000.warc": archivetest.WARC(append(tt.own, page{URL: site + "/", At: at(0)})...)}
		for name, pages := range tt.others {
			texts[name+".warc"] = archivetest.WARC(pages...)
		}
		dir := texts.Write(t, t.TempDir())
		for name := range texts {
			_, err := a.Import(t.Context(), dir+"/"+name, archive.ImportOptions{})
			testkit.Must(t, err)
		}
		if got := answer(t, replay.Finder{Archive: a}, embedAt(t, "/logo.png?v=2", pageTime)); got != tt.want {
			t.Errorf("%s: %q, want %q", tt.name, got, tt.want)
		}
	}
}

// pull stores the resources as one run, each in a file of its own. "name=" is a deletion.
// It returns the ID of its harvest and the time of the first resource.
func pull(t *testing.T, a *archive.Archive, resumes int64, resources ...string) (harvest int64, first time.Time) {
	t.Helper()
	w, err := archivestore.Of(a).Begin(t.Context(), archivestore.RunOptions{MaxWARCSize: 1, Resumes: resumes})
	testkit.Must(t, err)
	for i, resource := range resources {
		name, content, _ := strings.Cut(resource, "=")
		c := captures.Capture{
			URL: site + name, Time: time.Now().Truncate(time.Microsecond), Metadata: strings.NewReader("<record/>"),
			Item: &pulls.Item{Endpoint: site + "/oai", Identifier: name, Fingerprint: content, Datestamp: time.Unix(1, 0), Deleted: content == ""},
		}
		if content != "" {
			c.Payload = &captures.Payload{ContentType: "text/plain", Size: int64(len(content)), SHA256: sha256.Sum256([]byte(content)), Bytes: strings.NewReader(content)}
		}
		if i == 0 {
			first = c.Time
		}
		_, err := w.Captures.Add(t.Context(), c)
		testkit.Must(t, err)
	}
	testkit.Must(t, w.Close(t.Context(), "done"))
	return w.HarvestID(), first
}

func TestALaterHarvestNeverChangesAnEarlierPage(t *testing.T) {
	dir := t.TempDir()
	a, err := archive.Open(t.Context(), dir)
	testkit.Must(t, err)
	pull(t, a, 0, "/kept=old", "/changed=old", "/resumed=old", "/dropped=old", "/dropped-later=old")
	harvest, pageTime := pull(t, a, 0, "/=page", "/changed=own", "/dropped=")
	pull(t, a, harvest, "/resumed=own")
	pull(t, a, 0, "/kept=later", "/changed=later", "/resumed=later", "/dropped=later", "/dropped-later=", "/new=later")
	testkit.Must(t, a.Close())
	a, err = archive.Rebuild(t.Context(), dir)
	testkit.Must(t, err)
	defer a.Close()

	f := replay.Finder{Archive: a}
	for path, want := range map[string]string{
		"/kept": "old", "/changed": "own", "/resumed": "own", "/dropped": "gone", "/dropped-later": "old", "/new": approximate("later", replay.LaterHarvest),
	} {
		if got := answer(t, f, embedAt(t, path, pageTime)); got != want {
			t.Errorf("%s: %q, want %q", path, got, want)
		}
	}
	var same []bool
	for e, err := range a.Entries(t.Context(), archive.Selection{URL: site + "/resumed"}) {
		testkit.Must(t, err)
		isSame, err := f.SameHarvest(t.Context(), e, pageTime)
		testkit.Must(t, err)
		same = append(same, isSame)
	}
	if got := fmt.Sprint(same); got != "[false true false]" {
		t.Errorf("SameHarvest for the three versions: %s", got)
	}
}

func TestEmbedsListsWhatIsMissingOrApproximate(t *testing.T) {
	a := archivetest.New(t,
		page{URL: site + "/", Body: `<link rel=stylesheet href=a.css?v=2><img src=moved><img src=private/a><img src=to-private><img src=broken>`},
		page{URL: site + "/a.css?v=1", Type: "text/css", Body: "p{background:url(lost.png)}"},
		page{URL: site + "/moved", Status: 301, Header: "Location: /logo\r\n"},
		page{URL: site + "/logo"},
		page{URL: site + "/to-private", Status: 301, Header: "Location: /private/b\r\n"})
	archivetest.Add(t, a, "lost", page{URL: site + "/broken"})
	testkit.Files{"warcs/lost/imported/pages-2.warc.gz": "not gzip"}.Write(t, a.Dir())
	f := closing(t, a, "a.test/private/")
	found, err := f.Nearest(t.Context(), wishFor(t, "/", "2005"))
	testkit.Must(t, err)
	defer found.Close()
	embeds, err := f.Embeds(t.Context(), found)
	testkit.Must(t, err)
	got := fmt.Sprint(embeds.Checked, embeds.Missing, embeds.Damaged)
	for _, embed := range embeds.Approximate {
		got += fmt.Sprint(" ", embed.URL, " ", embed.Approximation)
	}
	if want := "4 [http://a.test/lost.png] [http://a.test/broken] http://a.test/a.css?v=2 archived with another cache buster"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// BenchmarkEmbed finds one of an embed's 20,000 captures.
func BenchmarkEmbed(b *testing.B) {
	start := time.Date(2005, 1, 1, 0, 0, 0, 0, time.UTC)
	var pages []page
	for i := range 20_000 {
		pages = append(pages, page{URL: site + "/logo.png", At: timestamp.Format(start.Add(time.Duration(i) * time.Minute)), Body: "logo"})
	}
	f := replay.Finder{Archive: archivetest.New(b, append(pages, page{URL: site + "/once.png"})...)}
	for name, path := range map[string]string{"captured often": "/logo.png", "captured once": "/once.png", "approximate": "/logo.png?v=2"} {
		w := embedAt(b, path, start.Add(time.Hour))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				found, err := f.Nearest(b.Context(), w)
				testkit.Must(b, err)
				testkit.Must(b, found.Close())
			}
		})
	}
}
