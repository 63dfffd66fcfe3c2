package report_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/report"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest"
)

const hostile = "=1+1\"',\x1b[2J\u009b\u202e\n\t</td><script>document.title='taken'</script><img src=/taken>"

// sample has a first harvest of one page, and a second that was resumed.
func sample(t *testing.T) *archive.Archive {
	t.Helper()
	a, err := archive.Open(t.Context(), t.TempDir())
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, a.Close()) })
	run := func(h archivestore.RunOptions, outcome string, lines ...crawllog.Entry) {
		w, err := archivestore.Of(a).Begin(t.Context(), h)
		testkit.Must(t, err)
		for _, line := range lines {
			if line.Fate != "" {
				w.Log.Add(line)
				continue
			}
			head := fmt.Sprintf("HTTP/1.1 %d X\r\n\r\n", line.Status)
			_, err := w.Captures.Add(t.Context(), captures.Capture{URL: line.URL, Time: time.Now(), Log: line, Payload: &captures.Payload{
				ContentType: line.MIME, Size: int64(len(line.MIME)), SHA256: sha256.Sum256([]byte(line.MIME)),
				Fetch: &captures.Fetch{Request: []byte("GET / HTTP/1.1\r\n\r\n"), Response: strings.NewReader(head + line.MIME), HeadLength: int64(len(head)), Status: line.Status},
			}})
			testkit.Must(t, err)
		}
		testkit.Must(t, w.Close(t.Context(), outcome))
	}
	const home = "http://b.test/"
	leftOut := func(path string, cause crawllog.Cause, robots, pattern string) crawllog.Entry {
		return crawllog.Entry{URL: home + path, Fate: crawllog.FateLeftOut, Cause: cause, Reason: "because", Via: home, Hops: "RL", Robots: robots, Pattern: pattern}
	}
	run(archivestore.RunOptions{Collection: "old"}, "done", crawllog.Entry{URL: home, Status: 200, MIME: "text/html", Rule: crawllog.RuleSeed})
	run(archivestore.RunOptions{Settings: []crawllog.Setting{{Name: "delay", Value: "1s"}}}, "interrupted",
		crawllog.Entry{URL: "https://a.example/", Fate: crawllog.FateRetried, Rule: crawllog.RuleSeed},
		crawllog.Entry{URL: "http://a.example/", Status: 301, Rule: crawllog.RuleSeed, Redirect: home},
		crawllog.Entry{URL: hostile, Fate: crawllog.FateFailed, Rule: crawllog.RuleSeed, Reason: hostile},
		crawllog.Entry{URL: home, Status: 200, MIME: "text/html", Via: "http://a.example/", Hops: "R"})
	run(archivestore.RunOptions{Resumes: 2, Settings: []crawllog.Setting{{Name: "delay", Value: "2s"}}}, "done",
		crawllog.Entry{URL: home + "1.png", Status: 200, MIME: "image/png", Via: home, Hops: "RE", Rule: "host", Robots: "Disallow: /1"},
		crawllog.Entry{URL: home + "2.png", Status: 200, MIME: "image/png", Via: home, Hops: "RE", Robots: crawllog.RobotsAllowed},
		leftOut("no", crawllog.CauseRobots, "Disallow: /no", ""), leftOut("large", crawllog.CauseTooLarge, "", ""), leftOut("slow", crawllog.CauseTooSlow, "", ""),
		leftOut("late", crawllog.CauseQuota, "", ""), leftOut("t1", crawllog.CauseTrap, "", hostile), leftOut("t2", crawllog.CauseTrap, "", hostile))
	return a
}

func write(t *testing.T, a *archive.Archive, r report.Request) string {
	t.Helper()
	var out bytes.Buffer
	testkit.Must(t, report.Write(t.Context(), &out, a, r))
	return out.String()
}

func TestReportsCount(t *testing.T) {
	a := sample(t)
	for name, want := range map[string]string{
		"crawl":       ",2,done,2,1,2,11,4,3,2,0,1,6,0,27,finished,,3,0,1,0,0,0,1,0,0\n",
		"hosts":       "host,captured,bytes,missing,failed,left_out,outstanding\nb.test,3,27,0,0,6,0\na.example,1,0,0,0,0,0\n,0,0,0,1,0,0\n",
		"tld":         "\ntest,1,3,27,3,27,50.0,75.0,100.0\nexample,1,1,0,1,0,50.0,25.0,0.0\n",
		"mime":        "\nimage/png,2,18,50.0\napplication/octet-stream,1,0,25.0\ntext/html,1,9,25.0\n",
		"status":      "\n200,3,27,75.0\n301,1,0,25.0\n",
		"robots":      "via\nhttp://b.test/1.png,new,Disallow: /1,http://b.test/\nhttp://b.test/no,left-out,Disallow: /no,http://b.test/\n",
		"too-large":   "via\nhttp://b.test/large,left-out,because,http://b.test/\n",
		"too-slow":    "via\nhttp://b.test/slow,left-out,0,because,http://b.test/\n",
		"outstanding": "example,outstanding,left_out\nb.test,1,because,http://b.test/late,0,1\n",
		"traps":       ",2,because,http://b.test/t1\n",
		"duplicates":  fmt.Sprintf("digest\nhttp://b.test/2.png,http://b.test/1.png,9,sha256:%x\n", sha256.Sum256([]byte("image/png"))),
		"settings":    "value\n1,delay,1s\n2,delay,2s\n",
	} {
		if got := write(t, a, report.Request{Name: name, Format: report.CSV}); !strings.HasSuffix(got, want) {
			t.Errorf("%s:\n%s\nwant it to end:\n%s", name, got, want)
		}
	}
	if got := write(t, a, report.Request{Name: "seeds", Format: report.CSV}); !strings.Contains(got, "reason\nhttp://a.example/,301,new,http://b.test/,200,unchanged,\n") {
		t.Errorf("seeds:\n%s", got)
	}
	for _, earlier := range []report.Request{{Harvest: 1}, {Collection: "old"}} {
		if got := write(t, a, earlier); !strings.Contains(got, "collection        old\n") {
			t.Errorf("%+v:\n%s", earlier, got)
		}
	}
}

func TestCrawledTextStaysText(t *testing.T) {
	a, list := sample(t), testkit.Files{"list": "b.test\n" + hostile}.Write(t, t.TempDir())+"/list"
	for _, kind := range report.Kinds() {
		for _, format := range []report.Format{report.Text, report.CSV, report.JSON, report.HTML} {
			if kind.Name == report.All && format == report.CSV {
				continue
			}
			got := write(t, a, report.Request{Name: kind.Name, Format: format, Sample: list, Against: 1})
			if strings.ContainsFunc(got, func(c rune) bool { return !unicode.IsGraphic(c) && c != '\n' }) || format == report.JSON && !json.Valid([]byte(got)) {
				t.Errorf("%s as %s: %q", kind.Name, format, got)
			}
		}
	}
	rows, err := csv.NewReader(strings.NewReader(write(t, a, report.Request{Name: "failed", Format: report.CSV}))).ReadAll()
	if err != nil || len(rows) != 2 || !strings.HasPrefix(rows[1][0], `'=1+1"',\x1b`) {
		t.Errorf("as CSV: %q, %v", rows, err)
	}
	var all struct{ Failed []struct{ URL string } }
	if err := json.Unmarshal([]byte(write(t, a, report.Request{Name: report.All, Format: report.JSON})), &all); err != nil || all.Failed[0].URL != hostile {
		t.Errorf("as JSON: %q, %v", all, err)
	}
}

func TestThePageInABrowser(t *testing.T) {
	testkit.Slow(t)
	page := write(t, sample(t), report.Request{Format: report.HTML})
	var otherRequests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" && r.URL.Path != "/favicon.ico" {
			otherRequests.Add(1)
		}
		fmt.Fprint(w, page)
	}))
	t.Cleanup(server.Close)

	type sight struct {
		Title, Failed            string
		Sections, Injected       int
		Longest, Second, Overrun float64
	}
	got := browsertest.Evaluate[sight](browsertest.OnAPhone(t, server.URL), t, `({
		Title: document.title, Failed: document.querySelector("#failed td").textContent,
		Sections: document.querySelectorAll("section").length, Injected: document.querySelectorAll("script, img").length,
		Longest: document.querySelectorAll("#status rect")[0].getBoundingClientRect().width,
		Second: document.querySelectorAll("#status rect")[1].getBoundingClientRect().width,
		Overrun: document.documentElement.scrollWidth - innerWidth})`)
	if got.Title != "Harvest 2 · default" || got.Sections != len(report.Kinds())-13 || got.Injected > 0 || otherRequests.Load() > 0 || !strings.Contains(got.Failed, "<script>") {
		t.Errorf("the browser saw %+v, and made %d other requests", got, otherRequests.Load())
	}
	if ratio := got.Longest / got.Second; !(ratio > 2.9 && ratio < 3.1) || got.Overrun > 0 {
		t.Errorf("on a phone, bars for 3 and 1 and the page's width: %+v", got)
	}
}

func TestAPrintedPageHasNothingCutOff(t *testing.T) {
	testkit.Slow(t)
	a := sample(t)
	w, err := archivestore.Of(a).Begin(t.Context(), archivestore.RunOptions{Resumes: 2})
	testkit.Must(t, err)
	const failures = 1100
	long := "http://" + strings.Repeat("long", 15) + ".example.co.nz/" + strings.Repeat("path", 40)
	for i := range failures {
		w.Log.Add(crawllog.Entry{URL: fmt.Sprint(long, i), Fate: crawllog.FateFailed, Server: "192.0.2.1", Reason: long, Via: long})
	}
	w.Log.Add(crawllog.Entry{URL: long, Fate: crawllog.FateNew, MIME: "application/" + strings.Repeat("long", 40), Digest: "d", Size: 123456789})
	testkit.Must(t, w.Close(t.Context(), "done"))
	page := write(t, a, report.Request{Format: report.HTML})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }))
	t.Cleanup(server.Close)

	tab := browsertest.OnAPhone(t, server.URL)
	const a4WithinMargins = 700
	testkit.Must(t, chromedp.Do(tab, chromedp.EmulateViewport(a4WithinMargins, 1000)))
	_, err = chromedp.Call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
	testkit.Must(t, err)
	type sight struct {
		CutOff     []string
		Failures   int
		FailedLink string
	}
	got := browsertest.Evaluate[sight](tab, t, `({
		CutOff: [...document.querySelectorAll("main, section, .scroll, table, figure, figure span, dd")]
			.filter(e => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 4 || e.getBoundingClientRect().right > innerWidth + 1)
			.map(e => e.closest("section")?.id + " " + e.tagName),
		Failures: document.querySelectorAll("#failed tbody tr").length,
		FailedLink: [...document.querySelectorAll("#crawl dt")].find(e => e.textContent == "failed").nextSibling.firstChild.hash})`)
	if len(got.CutOff) > 0 || got.Failures != failures+1 || got.FailedLink != "#failed" {
		t.Errorf("in print: %+v", got)
	}
}

func TestWhatABrowserDidIsNoURLAndNoSeed(t *testing.T) {
	a := sample(t)
	before := write(t, a, report.Request{Name: "seeds"})
	w, err := archivestore.Of(a).Begin(t.Context(), archivestore.RunOptions{Resumes: 2})
	testkit.Must(t, err)
	w.Log.Add(crawllog.Entry{URL: "http://b.test/", Fate: crawllog.FateConsulted, Cause: crawllog.CauseBrowser, Rule: crawllog.RuleSeed, Reason: "it has scripts"})
	w.Log.Add(crawllog.Entry{URL: "http://a.example/", Fate: crawllog.FateLeftOut, Rule: "embed", Reason: "POST: not sent"})
	testkit.Must(t, w.Close(t.Context(), "done"))
	if got := write(t, a, report.Request{Name: "seeds"}); got != before {
		t.Errorf("seeds:\n%s\nwant\n%s", got, before)
	}
	for typed, want := range map[string]string{"b.test": "browser: it has scripts\n", "a.example": "It is a seed."} {
		var out strings.Builder
		testkit.Must(t, report.Why(t.Context(), &out, a, typed, 0))
		if !strings.Contains(out.String(), want) || !strings.Contains(out.String(), "HTTP ") {
			t.Errorf("why %s: no %q, or no status, in:\n%s", typed, want, &out)
		}
	}
}

func TestWhy(t *testing.T) {
	a := sample(t)
	for typed, wanted := range map[string][]string{
		"HTTP://b.test/1.png#x": {"new, HTTP 200, image/png, 9 B", "rule: host", "--robots obey: Disallow: /1", "(RE):\n  embedded in http://b.test/\n  a redirect from http://a.example/, a seed\n"},
		"b.test":                {"In harvest 2:", "unchanged", "In harvest 1, on "},
		"a.example":             {"http://a.example/\n", "Redirects to: http://b.test/", "It is a seed."},
		"b.test/t1":             {"left-out: because", `Suspected trap: =1+1"',\x1b`},
		"b.test/unknown":        {"no captured page links to it"},
	} {
		var out strings.Builder
		err := report.Why(t.Context(), &out, a, typed, 0)
		for _, want := range wanted {
			if !strings.Contains(out.String()+fmt.Sprint(err), want) {
				t.Errorf("%s: no %q in:\n%s%v", typed, want, &out, err)
			}
		}
	}
}
