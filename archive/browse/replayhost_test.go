package browse_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const longHost = "a-bucket-with-a-very-long-name.s3.dualstack.ap-southeast-2.storage.test"

func TestAReplayHostServesOneSiteAtItsTruePaths(t *testing.T) {
	const script, font = `document.write("<a href=http://b.test/>")`, "wOF2\x00\x01<a href=http://b.test/>"
	const legacy = "<title>\x93\xFA\x96\x7B</title><p>\x82\xA0"
	a := history(t)
	archivetest.Add(t, a, "more",
		page{URL: "http://a.test/script", Body: script},
		page{URL: "http://a.test/font", Body: font},
		page{URL: "http://a.test/legacy", Body: legacy},
		page{URL: "http://a.test/part?_=1600000000000", Type: "text/plain", Body: "a part"},
		page{URL: "http://a.test/list?callback=jQuery1_1", Type: "text/javascript", Body: `/**/ jQuery1_1(["jQuery1_1"])`},
		page{URL: "https://" + longHost + "/", Body: "far away"},
	)
	s := serve(t, a, browse.Options{LoopbackOnly: true})
	site := s.frameOf(t, "/web/200503/a.test")
	other := strings.Replace(site, "-a-test.", "-b-test.", 1)
	s.check(t,
		at(site, 200, "is low", `<img src="/logo">`, `<a href="`+other+`">`, "allow-same-origin", "!allow-popups", "!Archived on", "!\nSet-Cookie").as("iframe"),
		at(site, 200, "\n\n<title>Town</title><p>The levee", `href="http://b.test/"`).as("empty"),
		at(site+"dir/?q", 302, "Location: /web/200503/http://a.test/dir/?q").asBrowser(),
		at(site+"moved", 301, "Location: "+site+"dir/#a%20b").as("iframe"),
		at(site+"script", 200, "\n\n"+script, "; sandbox").as("script"),
		at(site+"script", 200, "\n\n"+script),
		at(site+"font", 200, "\n\n"+font).as("font"),
		at(site+"font", 200, "\n\n"+font),
		at(site+"legacy", 200, "Content-Type: text/html\r\n", "<title>\x93\xFA\x96\x7B</title>", "<p>\x82\xA0").as("iframe"),
		at(site+"part?_=1700000000000", 200, "a part", "Server-Timing: sheaf;desc=\"archived with another cache buster").as("empty"),
		at(site+"list?callback=jQuery2_2", 200, `/**/ jQuery2_2(["jQuery1_1"])`).as("script"),
		at(site+"never", 404, "Not in the archive", "The crawl log does not have this address").as("iframe"),
		at(site+"never", 404, `Server-Timing: sheaf;desc="missing"`, "!crawl log").as("image"),
		at(site+"script", 403).as("serviceworker").with("Service-Worker", "script"),
		at(site+"search?q=levee", 404, "!Town"),
		at(s.frameOf(t, "/web/2005/"+longHost), 200, "far away"),
		get("/", 421, "encodes no archived site").with("Host", "a--b.replay.localhost"),
		get("/", 421).with("Host", "a--b.localhost"),
	)
	// A new server has seen none of the names.
	restarted := serve(t, a, browse.Options{})
	restarted.check(t, at(s.frameOf(t, "/web/2005/"+longHost), 200, "far away"))
}

func TestOnlyArchivedSitesOfTheSameViewMayReadAReplayHost(t *testing.T) {
	s := serve(t, history(t), browse.Options{})
	site, later := s.frameOf(t, "/web/200503/a.test"), s.frameOf(t, "/web/2007/a.test")
	other := strings.TrimSuffix(strings.Replace(site, "-a-test.", "-b-test.", 1), "/")
	const allowed = "Access-Control-Allow-Origin"
	s.check(t,
		at(site+"logo", 200, allowed+": "+other).with("Origin", other),
		at(site, 200, "!"+allowed).as("empty").with("Origin", other),
		at(site+"logo", 200, "!"+allowed).with("Origin", strings.TrimSuffix(later, "/")),
		at(site+"logo", 200, "!"+allowed).with("Origin", "https://evil.test"),
		at(site+"logo", 200, "!"+allowed).with("Origin", "null", "Sec-Fetch-Site", "cross-site"),
	)
}

func TestWithoutReplayHostsPagesRunInASandbox(t *testing.T) {
	s := serve(t, history(t), browse.Options{BaseURL: "http://archive.test"})
	site := s.frameOf(t, "/web/2005/a.test")
	pass := strings.Split(site, "/")[4]
	s.check(t,
		get("/web/2005/a.test", 200, "runs in a sandbox", "Workers, storage").asBrowser(),
		at(site, 200, "is low", `<img src="`+site+`logo">`, "; sandbox allow-scripts", "!allow-same-origin").as("iframe"),
		at(site, 302, "Location: http://archive.test/web/2005/http://a.test/").asBrowser(),
		at(strings.Replace(site, pass, "guessed", 1), 403, "!Access-Control", "!levee", "!"+pass).as("iframe").with("Origin", "null"),
	)
}

func TestAReplayDomainIsCheckedAtTheStart(t *testing.T) {
	a := history(t)
	for domain, want := range map[string]string{
		"replay.test": "", "*.Replay.test.": "", "https://replay.test": "no scheme", "replay.test:8443": "or port", "192.0.2.1": "domain name", "example.test": "own host",
	} {
		handler, err := browse.New(a, browse.Options{BaseURL: "https://archive.example.test", ReplayDomain: domain})
		if err == nil {
			testkit.Must(t, handler.Close())
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", domain, err, want)
		}
	}
}

func TestADamagedRecordIsReportedAndTheRestLoads(t *testing.T) {
	a := archivetest.New(t, page{URL: "http://a.test/", Body: `<img src="/sound"><img src="/broken">`}, page{URL: "http://a.test/sound", Type: "image/png", Body: binary})
	archivetest.Add(t, a, "other", page{URL: "http://a.test/broken", Type: "image/png", Body: binary + "!"})
	files, err := filepath.Glob(filepath.Join(a.Dir(), "warcs", "other", "*", "*"))
	testkit.Must(t, err)
	s := serve(t, a, browse.Options{})
	testkit.Must(t, os.Remove(files[0]))
	testkit.Must(t, os.WriteFile(files[0], []byte(strings.Repeat("rot ", 500)), 0o644))
	site := s.frameOf(t, "/web/2005/a.test")
	s.check(t,
		s.bannerOf(t, "/web/2005/a.test", "1 embed damaged", "http://a.test/broken: damaged", "!missing<"),
		get("/web/2005/a.test/broken", 500, "record of it is damaged").asBrowser(),
		at(site+"broken", 500, "record of it is damaged").as("iframe"),
		at(site+"broken", 500, `Server-Timing: sheaf;desc="damaged"`).as("image"),
		at(site+"sound", 200, binary).as("image"),
	)
}

func TestTheBannerTellsAPagesWholeHistory(t *testing.T) {
	s := serve(t, archivetest.New(t,
		page{URL: "http://a.test/", At: "2001", Body: "<title>The town</title>first"},
		page{URL: "http://a.test/", At: "2002", Body: "<title>The town</title>first", Revisit: true},
		page{URL: "http://a.test/", At: "2003", Status: 404},
		page{URL: "http://a.test/", At: "2004", Body: "again"},
		page{URL: "http://a.test/part?_=1600000000000", Body: "a part"},
	), browse.Options{})
	const on = `<time datetime="`
	s.check(t,
		get("/web/2001/a.test", 200, "Last confirmed "+on+"2002", "was gone by "+on+"2003", `back by <a href="/web/20040101000000/`).asBrowser(),
		get("/web/2001/a.test", 200, ">Cite<", ">The town<", `"cited-address">/web/20010101000000/http://a.test/<`).asBrowser(),
		get("/web/200306/a.test", 404, "was gone by "+on+"2003", "last capture, of 1 Jan 2002", `back by <a href="/web/20040101000000/`).asBrowser(),
		get("/web/2004/a.test", 200, "!Last confirmed", "!gone by").asBrowser(),
		get("/web/2005/a.test/part?_=1700000000000", 200, "approximate match", "cache buster").asBrowser(),
	)
}
