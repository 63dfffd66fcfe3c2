//go:build unix

package caddymodule_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

func TestWalkLeavesOutAndNeverRequests(t *testing.T) {
	files := testkit.Files{"a.txt": "a", ".well-known/security.txt": "s", "example.py": "p", "intro.sql.html": "i", "schema.sql": "wanted"}
	for _, name := range strings.Fields(`.env .git/config .well-known/.hidden a.txt~ #a.txt# a.BAK site.old/index.html tls.key id_rsa
		dump.sql.gz data.sqlite index.php run.cgi Caddyfile drafts/deep/x.html logs/today.LOG`) {
		files[name] = "private"
	}
	s := newSite(t, files)
	s.State = s.path("var/state")
	outside := testkit.Files{"outside.txt": "private"}.Write(t, t.TempDir())
	for link, target := range map[string]string{
		"out.txt": filepath.Join(outside, "outside.txt"), "outdir": outside, "env.txt": ".env", "draft": "drafts", "state": "var/state",
		"self": "self", "up": ".", "logs/up": "..", "dangling": "nothing", "alias.txt": "a.txt",
	} {
		testkit.Must(t, os.Symlink(target, s.path(link)))
	}
	testkit.Must(t, syscall.Mkfifo(s.path("pipe.txt"), 0o644))

	var requested sync.Map
	spy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { requested.Store(r.Header.Get("X-Forwarded-Uri"), true) }))
	defer spy.Close()
	s.LoadFolder("@probe remote_ip 192.0.2.1\nforward_auth @probe "+spy.URL+" {\nuri /\n}", "exclude /drafts/** *.log\ninclude /schema.sql")

	const want = ".well-known/security.txt a.txt alias.txt example.py intro.sql.html schema.sql"
	s.awaitListed(oaipmh.Query{}, want)
	for path := range requested.Range {
		if name := fmt.Sprint(path)[1:]; !strings.HasPrefix(name, "sheaf-probe") && !slices.Contains(strings.Fields(want+" robots.txt sitemap.xml oai"), name) {
			t.Errorf("%s was requested", path)
		}
	}
	if _, seen := requested.Load("/a.txt"); !seen {
		t.Error("the spy saw no probe")
	}

	s.LoadFolder("", "exclude /drafts/** *.log\nfollow_symlinks")
	s.awaitListed(changedSince(), "out.txt outdir/outside.txt")
	s.wantNowhere("schema.sql")
}

func TestHideUnlistedRefusesVisitors(t *testing.T) {
	s := newSite(t, testkit.Files{"a.txt": "a", ".env": "x", "d/index.html": "x", "e/index.html": "e"})
	testkit.Must(t, os.Symlink(filepath.Join(testkit.Files{"x": "x"}.Write(t, t.TempDir()), "x"), s.path("out.txt")))
	s.LoadFolder("", "hide_unlisted\nexclude /d/index.html")
	for path, want := range map[string]int{"/a.txt": 200, "/e/": 200, "/.env": 404, "/%2eenv": 404, "/e/../.env": 404, "/.env/": 404, "/out.txt": 404, "/d/": 404} {
		if got := testkit.Get(t, s.URL+path).Status; got != want {
			t.Errorf("%s: status %d, want %d", path, got, want)
		}
	}
}

func TestAwkwardNamesResolveBothWays(t *testing.T) {
	files := testkit.Files{}
	for _, name := range []string{"a b", "a&b", "100%", "%41", "a#b", "a?b", "a+b", `"q'`, "café", "-rf", "new\nline", "$(x);`y`", "<a>", "{http.x}", "[a]", "bad\xff", "\uFFFE\x03", "]]>"} {
		files["d d/"+name+".txt"] = "named " + name
	}
	s := newSite(t, files)
	s.LoadFolder("", "")
	s.wantContents(files)
	records, _ := s.crates(crate.PrefixCrateRef)
	for name, record := range records {
		if got := testkit.Get(t, record.Ref).Body; got != files[name] {
			t.Errorf("GET %s gives %q, want %q", record.Ref, got, files[name])
		}
		wantIn(t, s.get("verb=GetRecord&metadataPrefix=oai_dc&identifier="+url.QueryEscape(record.Identifier)), "<GetRecord>")
	}
	testkit.ValidateXML(t, s.everything())
}

func TestFilesThatTurnBadNeverHangAList(t *testing.T) {
	s := newSite(t, testkit.Files{"a.txt": "a", "pipe.txt": "p", "loop.txt": "l", "locked.txt": "x", "dir.txt": "d"})
	s.LoadFolder("", "")
	for _, name := range []string{"pipe.txt", "loop.txt", "dir.txt"} {
		testkit.Must(t, os.Remove(s.path(name)))
	}
	testkit.Must(t, syscall.Mkfifo(s.path("pipe.txt"), 0o644))
	testkit.Must(t, os.Symlink("loop.txt", s.path("loop.txt")))
	testkit.Must(t, os.Mkdir(s.path("dir.txt"), 0o755))
	testkit.Must(t, os.Chmod(s.path("locked.txt"), 0))
	want := testkit.Files{"a.txt": "a"}
	if os.Geteuid() == 0 { // root reads anything
		want["locked.txt"] = "x"
	}
	s.wantContents(want)
}

func TestASwappedRootChangesOnlyWhatDiffers(t *testing.T) {
	s := newSite(t, testkit.Files{"v1/same.txt": "same", "v1/edited.txt": "old", "v1/gone.txt": "x"})
	testkit.Files{"v2/same.txt": "same", "v2/edited.txt": "new"}.Write(t, s.Root)
	releases := s.Root
	s.Root = filepath.Join(releases, "current")
	testkit.Must(t, os.Symlink("v1", s.Root))
	s.LoadFolder("", "")

	testkit.Must(t, os.Remove(s.Root))
	s.wantUnavailable()
	testkit.Must(t, os.Symlink("v2", s.Root))
	s.awaitListed(changedSince(), "-gone.txt edited.txt")
	s.writeOld(testkit.Files{"later.txt": "watched too"})
	s.awaitListed(changedSince(), "-gone.txt edited.txt later.txt")
}

func TestWatchingFollowsMovedFoldersAndLinks(t *testing.T) {
	s := newSite(t, testkit.Files{"a/b/x.txt": "x", "target.txt": "t"})
	testkit.Must(t, os.Symlink("target.txt", s.path("link.txt")))
	s.LoadFolder("", "rescan 1h")
	testkit.Must(t, os.Rename(s.path("a"), s.path("c")))
	s.awaitListed(changedSince(), "-a/b/x.txt c/b/x.txt")
	testkit.Files{"c/b/y.txt": "y", "target.txt": "edited"}.Write(t, s.Root)
	s.awaitListed(changedSince(), "-a/b/x.txt c/b/x.txt c/b/y.txt link.txt target.txt")
}
