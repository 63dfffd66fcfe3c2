package review_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/archive/review"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/chromium"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

type page = archivetest.Page

const site = "http://a.test/"

func run(t *testing.T, a *archive.Archive, options review.Options) []review.Result {
	t.Helper()
	results, err := review.Run(t.Context(), a, options)
	testkit.Must(t, err)
	return results
}

func needBrowser(t *testing.T) {
	t.Helper()
	testkit.Slow(t)
	testkit.Program(t, "chromium", "Debian's chromium")
	t.Parallel()
}

// wantVerdicts takes a line for each page, worst first: its path, its verdict and what it lacks.
func wantVerdicts(t *testing.T, results []review.Result, want ...string) {
	t.Helper()
	var got []string
	for _, r := range results {
		line := strings.Join(append([]string{r.URL, string(r.Verdict)}, r.Missing...), " ")
		got = append(got, strings.ReplaceAll(line, site, "/"))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the results are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// screenshot is white, with a black band at its top.
func screenshot(t *testing.T, band int) []byte {
	t.Helper()
	picture := image.NewGray(image.Rect(0, 0, chromium.ViewportWidth, chromium.ViewportHeight))
	for i := band * picture.Stride; i < len(picture.Pix); i++ {
		picture.Pix[i] = 0xff
	}
	var encoded bytes.Buffer
	testkit.Must(t, png.Encode(&encoded, picture))
	return encoded.Bytes()
}

func addRenderings(t *testing.T, a *archive.Archive, renderings ...captures.Rendering) {
	t.Helper()
	w, err := archivestore.Of(a).Begin(t.Context(), archivestore.RunOptions{})
	testkit.Must(t, err)
	for _, r := range renderings {
		r.Time = time.Now()
		testkit.Must(t, w.Captures.AddRendering(t.Context(), r))
	}
	testkit.Must(t, w.Close(t.Context(), "done"))
}

func closeURL(t *testing.T, a *archive.Archive, address string) {
	t.Helper()
	target, err := access.ParseTarget(address)
	testkit.Must(t, err)
	testkit.Must(t, access.Close(t.Context(), a, access.Decision{Target: target, Reason: "a complaint"}))
}

// browser returns a function that gets a path of the archive's pages.
func browser(t *testing.T, a *archive.Archive) func(path string) (status int, body string) {
	t.Helper()
	handler, err := browse.New(a, browse.Options{})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, handler.Close()) })
	return func(path string) (int, string) {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost"+path, nil))
		return w.Code, w.Body.String()
	}
}

var imageSource = regexp.MustCompile(`<img src="(/reviews/[^"]+)"`)

func TestOnlyWhatAPageNeedsAndTheSiteHadIsMissing(t *testing.T) {
	needBrowser(t)
	const longHost = "http://a-very-long-name-for-a-content-network.example.test/"
	a := archivetest.New(t,
		page{URL: site + "lacking", Body: `<img src="` + longHost + `i.png"><iframe src="/frame"></iframe><script>
			fetch("https://b.test/" + "data?" + 6 * 7);
			fetch("/graphql", {method: "POST", body: "{}"});
		</script>`},
		page{URL: site + "whole", Body: `<img src="/gone.png"><img src="/broken.png"><link rel=prefetch href="/hint"><script src="/moved.js"></script><script>
			navigator.sendBeacon("/beacon", "x");
			fetch("/thing", {method: "DELETE"});
			new Image().src = "/count?visitor=someone-else";
			open("http://advert.test/");
		</script>`},
		page{URL: site + "onward", Body: `<script>location.replace("/nowhere")</script>`},
		page{URL: site + "gone.png", Status: http.StatusNotFound},
		page{URL: site + "broken.png", Status: http.StatusInternalServerError},
		page{URL: site + "count?visitor=harvester", Status: http.StatusNoContent},
		page{URL: site + "moved.js", Status: http.StatusFound, Header: "Location: /here.js\r\n"},
		page{URL: site + "here.js", Type: "text/javascript"})
	results := run(t, a, review.Options{})
	wantVerdicts(t, results,
		"/lacking incomplete "+longHost+"i.png /frame /graphql https://b.test/data?42",
		"/onward incomplete /nowhere",
		"/whole complete")
	if r := results[2]; r.Timestamp != "20050101000000" || r.TextDifference != nil || r.PictureDifference != nil {
		t.Errorf("%+v, want its capture's time and no comparison", r)
	}
}

func TestAReplayIsComparedWithItsCapture(t *testing.T) {
	needBrowser(t)
	const body = `<body style="margin: 0; color: #fff"><div style="height: 160px; background: #000"></div><p id=p>one two three four</p>
		<script>if (location.hash) p.append(" routed at " + new Date().toISOString().slice(11, 19))</script>`
	a := archivetest.New(t, page{URL: site + "same", Body: body}, page{URL: site + "text", Body: body}, page{URL: site + "picture", Body: body})
	addRenderings(t, a,
		captures.Rendering{URL: site + "same", Text: "one two three four", Screenshot: screenshot(t, 160)},
		captures.Rendering{URL: site + "same#/route", Text: "one two three four routed at 25:61:61", Screenshot: screenshot(t, 160)},
		captures.Rendering{URL: site + "text", Text: "one two five six", Screenshot: screenshot(t, 160)},
		captures.Rendering{URL: site + "picture", Text: "one two three four", Screenshot: screenshot(t, 320)})
	results := run(t, a, review.Options{})
	wantVerdicts(t, results, "/text differs", "/picture differs", "/same complete", "/same#/route complete")
	for i, want := range []string{"0.5 0", "0 0.2", "0 0", "0 0"} {
		if got := fmt.Sprint(*results[i].TextDifference, *results[i].PictureDifference); got != want {
			t.Errorf("text and picture of %s differ by %s, want %s", results[i].URL, got, want)
		}
	}

	get := browser(t, a)
	_, list := get("/reviews")
	if !regexp.MustCompile(`(?s)a.test/text.*text differs by 50%.*a.test/picture.*picture differs by 20%.*a.test/same`).MatchString(list) {
		t.Errorf("the list is not worst first:\n%s", list)
	}
	images := imageSource.FindAllStringSubmatch(list, -1)
	if len(images) != 8 {
		t.Fatalf("the list has %d screenshots, want two for each page", len(images))
	}
	_, captured := get(images[2][1])
	_, replayed := get(images[3][1])
	if captured != string(screenshot(t, 320)) || replayed == captured || !strings.HasPrefix(replayed, "\x89PNG") {
		t.Errorf("the screenshots begin %.10q and %.10q, want the capture's and then the replay's", captured, replayed)
	}
}

func TestWhatIsClosedIsInNoReview(t *testing.T) {
	needBrowser(t)
	a := archivetest.New(t,
		page{URL: site + "before-page", Body: "closed before the review"},
		page{URL: site + "after-page", Body: "closed after it"},
		page{URL: site + "embeds-before", Body: `<img src="/before.png">`},
		page{URL: site + "embeds-after", Body: `<script>new Image().src = "/aft" + "er.png"</script>`},
		page{URL: site + "lacks", Body: `<img src="/after-lost.png"><img src="/resize?of=http%3A%2F%2Fa.test%2Fafter.png">`},
		page{URL: site + "showed", Body: "only its capture loaded the image"},
		page{URL: site + "open", Body: "nothing to hide"},
		page{URL: site + "after.png", Type: "image/png", Body: string(screenshot(t, 9))})
	addRenderings(t, a,
		captures.Rendering{URL: site + "embeds-before", Screenshot: screenshot(t, 400)},
		captures.Rendering{URL: site + "showed", Text: "only its capture loaded the image", Screenshot: screenshot(t, 0), Sources: []captures.Source{{URL: site + "after.png"}}})
	closeURL(t, a, site+"before")
	wantVerdicts(t, run(t, a, review.Options{}),
		"/lacks incomplete /after-lost.png /resize?of=http%3A%2F%2Fa.test%2Fafter.png",
		"/showed complete", "/after-page complete", "/embeds-after complete", "/embeds-before complete", "/open complete")
	get := browser(t, a)
	_, list := get("/reviews")
	images := imageSource.FindAllStringSubmatch(list, -1)
	if len(images) != 6 {
		t.Fatalf("the list has %d screenshots, want 6:\n%s", len(images), list)
	}

	closeURL(t, a, site+"after")
	_, list = get("/reviews")
	if closed := regexp.MustCompile(`(/|%2F)(before|after)|state incomplete`).FindString(list); closed != "" || !strings.Contains(list, "a.test/embeds-after") {
		t.Errorf("the list has %q, or lacks an open page:\n%s", closed, list)
	}
	var served []string
	for id := range 10 {
		for _, name := range []string{"captured", "replayed"} {
			path := fmt.Sprintf("/reviews/%d/%s.png", id, name)
			if status, _ := get(path); status != http.StatusNotFound {
				served = append(served, path)
			}
		}
	}
	if ofOpenPage := images[len(images)-1][1]; !slices.Equal(served, []string{ofOpenPage}) {
		t.Errorf("%q are served, want only %s", served, ofOpenPage)
	}
}

func TestAnInterruptedReviewResumesAndAFinishedOneStartsAgain(t *testing.T) {
	needBrowser(t)
	// Each review of these finds another URL missing.
	const body = `<script>fetch("/" + crypto.randomUUID())</script>`
	a := archivetest.New(t, page{URL: site + "b", Body: body}, page{URL: site + "a", Body: body})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	_, err := review.Run(ctx, a, review.Options{Browsers: 1, Progress: func(int, int) { stop() }})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("the interrupted run gave %v", err)
	}
	_, afterStop := browser(t, a)("/reviews")
	isOld := func(r review.Result) bool { return strings.Contains(afterStop, r.Missing[0]) }

	var progress []string
	resumed := run(t, a, review.Options{Progress: func(done, total int) { progress = append(progress, fmt.Sprint(done, "/", total)) }})
	if len(resumed) != 2 || isOld(resumed[0]) == isOld(resumed[1]) || !slices.Equal(progress, []string{"1/2", "2/2"}) {
		t.Errorf("resumed with %+v and the progress %q, want one page kept and one new", resumed, progress)
	}
	if again := run(t, a, review.Options{}); slices.ContainsFunc(again, isOld) {
		t.Errorf("the next run has %+v, want both pages reviewed again", again)
	}
}

func TestASelectionTakesTheLatestCaptures(t *testing.T) {
	needBrowser(t)
	a := archivetest.New(t, page{URL: site + "other", Body: "in the default collection"})
	archivetest.Add(t, a, "news", page{URL: site, At: "2005", Body: `<img src="/old.png">`}, page{URL: site, At: "2006", Body: `<img src="/new.png">`})
	wantVerdicts(t, run(t, a, review.Options{Collection: "news"}), "/ incomplete /new.png")
}

func TestMistakesAreExplained(t *testing.T) {
	a := archivetest.New(t, page{URL: site, Body: "text"})
	for want, options := range map[string]review.Options{
		"no harvest 7":         {Harvest: 7},
		`no collection "nope"`: {Collection: "nope"},
		"not both":             {Harvest: 1, Collection: "default"},
		"at least 1":           {Browsers: -1},
		"install":              {BrowserPath: "/no/such/browser"},
	} {
		if _, err := review.Run(t.Context(), a, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %q", options, err, want)
		}
	}
	get := browser(t, a)
	if status, list := get("/reviews"); status != http.StatusOK || !strings.Contains(list, "No page has been reviewed") {
		t.Errorf("before any review: %d\n%s", status, list)
	}
	testkit.Files{"reviews.sqlite": testkit.Noise(1, 9000)}.Write(t, a.Dir())
	if _, err := review.Run(t.Context(), a, review.Options{BrowserPath: testkit.Program(t, "false", "coreutils")}); err == nil || !strings.Contains(err.Error(), "remove it") {
		t.Errorf("a damaged store gives %v", err)
	}
}
