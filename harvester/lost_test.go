package harvester_test

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// A loss destroys the first record of a URL's payload.
type loss func(t *testing.T, dir, url string)

func firstCapture(t *testing.T, dir, url string) (e archive.Entry, file string) {
	t.Helper()
	a, err := archive.OpenToRead(t.Context(), dir)
	testkit.Must(t, err)
	defer a.Close()
	for e, err := range a.Entries(t.Context(), archive.Selection{URL: url}) {
		testkit.Must(t, err)
		return e, dir + "/warcs/" + e.WARC
	}
	t.Fatalf("%s has no capture", url)
	return e, ""
}

func removeFile(t *testing.T, dir, url string) {
	t.Helper()
	_, file := firstCapture(t, dir, url)
	testkit.Must(t, os.Remove(file))
}

func cutFile(t *testing.T, dir, url string) {
	t.Helper()
	e, file := firstCapture(t, dir, url)
	testkit.Must(t, os.Truncate(file, e.Offset+e.Length/2))
}

// flipByte moves the file's time by so much.
func flipByte(later time.Duration) loss {
	return func(t *testing.T, dir, url string) {
		t.Helper()
		e, file := firstCapture(t, dir, url)
		info, err := os.Stat(file)
		testkit.Must(t, err)
		content := []byte(testkit.ReadFile(t, file))
		content[e.Offset+e.Length-6] ^= 0xFF
		testkit.Must(t, os.WriteFile(file, content, 0o644))
		testkit.Must(t, os.Chtimes(file, time.Time{}, info.ModTime().Add(later)))
	}
}

func thenRebuild(lose loss) loss {
	return func(t *testing.T, dir, url string) {
		t.Helper()
		lose(t, dir, url)
		rebuildIndex(t, dir)
	}
}

func losses() map[string]loss {
	return map[string]loss{
		"removed": removeFile, "cut off": cutFile, "overwritten": flipByte(time.Second),
		"removed and rebuilt": thenRebuild(removeFile), "overwritten and rebuilt": thenRebuild(flipByte(time.Second)),
	}
}

func wantLatestContent(t *testing.T, dir, url, want string) {
	t.Helper()
	a, err := archive.OpenToRead(t.Context(), dir)
	testkit.Must(t, err)
	defer a.Close()
	var latest archive.Entry
	for latest, err = range a.Entries(t.Context(), archive.Selection{URL: url}) {
		testkit.Must(t, err)
	}
	response, err := a.Response(t.Context(), latest)
	testkit.Must(t, err)
	defer response.Close()
	content, err := response.Content()
	testkit.Must(t, err)
	if got, err := io.ReadAll(content); string(got) != want || err != nil {
		t.Errorf("%s is %q, %v, want %q", url, got, err, want)
	}
}

// crawlDamaged is crawl without the check that the archive is sound.
func (w *web) crawlDamaged() {
	w.t.Helper()
	_, err := harvester.Run(w.t.Context(), harvester.Options{
		URLs: []string{base + "/"}, Archive: w.archive, Mode: harvester.ModeCrawl, ConnectTo: []string{"*=" + w.server.Listener.Addr().String()},
	})
	testkit.Must(w.t, err)
}

func TestACrawlStoresLostBytesAgain(t *testing.T) {
	cases := losses()
	cases["decayed"] = flipByte(0)
	for name, lose := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := linksTo("/a", "/copy")
			w := newWeb(t, pages{"/": withETag("text/html", home), "/a": withETag("text/plain", "same"), "/copy": withETag("text/plain", "same")})
			w.crawlDamaged()
			w.crawlDamaged()
			lose(t, w.archive, base+"/a")
			w.crawlDamaged()
			for url, content := range map[string]string{"/": home, "/a": "same", "/copy": "same"} {
				wantLatestContent(t, w.archive, base+url, content)
			}
		})
	}
}

func TestAPullStoresLostBytesAgain(t *testing.T) {
	for name, lose := range losses() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOrigin(t)
			// The second collection has only revisits of the first's records.
			first, second := harvester.Options{}, harvester.Options{Collection: "second", ByReference: true}
			o.harvest(first, "5 new")
			o.harvest(second, "5 unchanged")
			lose(t, o.archive, base+"/d")
			for _, options := range []harvester.Options{second, first} {
				if got := o.run(t.Context(), options); got == "" && options.ByReference || strings.Contains(got, "error") || strings.Contains(got, "failed") {
					t.Errorf("the harvest into %q: %q", options.Collection, got)
				}
				for identifier, file := range o.files {
					wantLatestContent(t, o.archive, identifier, file.content)
				}
			}
			o.harvest(first, "")
		})
	}
}

func TestARebuildThatLosesAnEditHasItPulledAgain(t *testing.T) {
	o := newOrigin(t)
	o.harvest(harvester.Options{}, "5 new")
	o.set(func() { o.put("a", "edited"); o.put("b", ""); o.put("f", "added") })
	o.harvest(harvester.Options{}, "1 new, 1 changed, 1 deleted")
	thenRebuild(removeFile)(t, o.archive, base+"/f")
	o.harvest(harvester.Options{}, "1 new, 1 changed, 1 deleted")
	o.wantArchiveEqualsSite()
}

func TestARebuildThatFindsACRATEWithoutItsResourceHasItPulledAgain(t *testing.T) {
	o := newOrigin(t)
	o.harvest(harvester.Options{}, "5 new")
	thenRebuild(flipByte(0))(t, o.archive, base+"/c")
	o.harvest(harvester.Options{}, "1 new")
	wantLatestContent(t, o.archive, base+"/c", "content of c")
}

func TestVerifyNamesTheCapturesThatAreLost(t *testing.T) {
	o := newOrigin(t)
	o.harvest(harvester.Options{Until: on(2)}, "2 new")
	o.harvest(harvester.Options{Collection: "second"}, "3 new, 2 unchanged")
	removeFile(t, o.archive, base+"/a")
	var lost []string
	totals, err := archive.Verify(t.Context(), o.archive, func(d archive.Damage) {
		if strings.Contains(d.Reason, "is lost") {
			lost = append(lost, fmt.Sprint(short(d.URL), " revisit=", strings.Contains(d.Reason, "revisit")))
		}
	})
	want := []string{"/a revisit=false", "/a revisit=true", "/b revisit=false", "/b revisit=true"}
	if slices.Sort(lost); !slices.Equal(lost, want) || totals.Damaged != 1 || err != nil {
		t.Errorf("lost %q in %+v, %v, want %q and one problem", lost, totals, err, want)
	}
}
