package caddymodule_test

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

func basicAuth(t *testing.T, matcher string) string {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte("password"), bcrypt.MinCost)
	testkit.Must(t, err)
	return "basic_auth " + matcher + " {\nuser " + string(hash) + "\n}"
}

func credentials() string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("user:password"))
}

func TestGuardsLeakNeitherANameNorAByte(t *testing.T) {
	testkit.Slow(t)
	const secretName, secretBytes = "staff/salaries.pdf", "CLASSIFIED-CLASSIFIED"
	guards := map[string]string{
		"basic_auth":           basicAuth(t, "/staff/*"),
		"basic_auth, soft 401": basicAuth(t, "/staff/*") + "\nhandle_errors {\nrespond Sorry 200\n}",
		"remote_ip":            "@out {\npath /staff/*\nnot remote_ip private_ranges\n}\nrespond @out 403",
		"client_ip":            "@out {\npath /staff/*\nnot client_ip 127.0.0.1\n}\nerror @out 404",
		"a header as key":      "@out {\npath /staff/*\nnot header X-Key open\n}\nrespond @out 401",
		"hide":                 "file_server /staff/* {\nhide *.pdf\n}",
		"respond":              "respond /staff/* 403",
		"respond 200":          "respond /staff/* \"Please log in\"",
		"respond 200, by stem": "respond /staff/salaries* \"Please log in\"",
		"respond 500":          "respond /staff/* 500",
		"redir":                "redir /staff/* /public.txt",
		"abort":                "abort /staff/*",
		"rewrite to a login":   "rewrite /staff/* /public.txt",
		"an empty handle":      "handle /staff/* {\nrespond 204\n}",
	}
	for name, guard := range guards {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, testkit.Files{"public.txt": "hello", secretName: secretBytes, "staff/salaries-empty.pdf": ""})
			testkit.Must(t, os.Symlink(secretName, s.path("shortcut.txt")))
			testkit.Must(t, os.Symlink("staff", s.path("door")))
			// Nor does it matter that a sitemap names it, or a page beside it.
			named := "/public.txt\n/" + secretName + "\n/staff/salaries?year=1"
			if name == "respond 200, by stem" { // which no made-up name can tell from a page
				named = "/public.txt"
			}
			sitemap := testkit.Files{"list": named}.Write(t, t.TempDir()) + "/list"
			s.LoadFolder(guard, "page_rate 1000\nsitemap_file "+sitemap)

			// This harvester could get the file itself, which must count for nothing.
			asInsider := func(query string) string {
				return testkit.Get(t, s.URL+"/oai?"+query, "Authorization", credentials(), "X-Key", "open", "X-Forwarded-For", "127.0.0.1").Body
			}
			s.wantNowhere("staff", "salaries", "shortcut", "door", "pdf", secretBytes, base64.StdEncoding.EncodeToString([]byte(secretBytes)), s.Root)
			private, absent := testkit.Get(t, s.URL+"/oai/status?url="+secretName), testkit.Get(t, s.URL+"/oai/status?url=absent")
			if private.Status != http.StatusNotFound || private.Body != absent.Body {
				t.Errorf("the viewer tells a private file from none:\n%s", private.Body)
			}
			wantIn(t, testkit.Get(t, s.URL+"/oai/status").Body, "1 public resource<")
			wantIn(t, asInsider("verb=GetRecord&metadataPrefix=oai_crate&identifier="+url.QueryEscape(s.URL+"/"+secretName)), `code="idDoesNotExist"`)
			if size := testkit.Get(t, s.URL+"/oai?verb=ListIdentifiers&metadataPrefix=oai_dc").Header.Get("Sheaf-List-Size"); size != "1" {
				t.Errorf("the list counts %s records, want 1", size)
			}
			s.wantContents(testkit.Files{"public.txt": "hello"})

			// Nor does it appear as a deletion.
			testkit.Must(t, os.RemoveAll(s.path("staff")))
			testkit.Must(t, os.Remove(s.path("public.txt")))
			s.awaitListed(oaipmh.Query{}, "-public.txt")
		})
	}
}

func TestTemplatesAreSentAsTheyAreServed(t *testing.T) {
	s := newSite(t, testkit.Files{
		"page.html": `{{/* SOURCE */}}{{upper "rendered"}} for {{.Req.Header.Get "Cookie"}}{{.RemoteIP}}`,
		"loop.html": `{{httpInclude "/oai?verb=ListRecords&metadataPrefix=oai_crate"}}`,
	})
	s.LoadFolder("templates {\nmime text/html text/xml\n}", `name "{{upper \"x\"}}"`)
	s.wantContents(testkit.Files{"page.html": "RENDERED for 192.0.2.1"})
	wantIn(t, s.get("verb=Identify"), "{{upper")
}

func TestSinglePageAppListsOnlyRealFiles(t *testing.T) {
	s := newSite(t, testkit.Files{"index.html": "app", "app.js": "code", "empty.css": "", "staff/x.txt": "secret"})
	s.LoadFolder("handle {\nrewrite /staff/* /index.html\ntry_files {path} /index.html\n}", "")
	s.wantContents(testkit.Files{"index.html": "app", "app.js": "code", "empty.css": ""})
}

func TestAGuardAddedByReloadTakesEffect(t *testing.T) {
	s := newSite(t, testkit.Files{"a.txt": "a", "b.txt": "b"})
	s.LoadFolder("", "")
	s.LoadFolder(basicAuth(t, "/b.txt"), "")
	s.wantContents(testkit.Files{"a.txt": "a"})
	s.awaitListed(changedSince(), "-b.txt")
	s.LoadFolder("", "exclude a.*")
	s.wantListed(oaipmh.Query{}, "b.txt")
}

func TestAGuardThatClosesUnnoticedHoldsAtOnce(t *testing.T) {
	s := newSite(t, testkit.Files{"a.txt": "a", "b.txt": "b"})
	s.LoadFolder("@closed {\npath /b.txt\nfile /.closed\n}\nrespond @closed \"Log in\" 403", "")
	testkit.Files{".closed": ""}.Write(t, s.Root)
	s.wantContents(testkit.Files{"a.txt": "a"})
	if got := s.listed(changedSince()); got != "-b.txt" {
		t.Errorf("changes: %q, want the deletion of b.txt", got)
	}
}

func TestBasicAuthCoversTheEndpoint(t *testing.T) {
	s := newSite(t, testkit.Files{"a.txt": "a"})
	s.LoadFolder(basicAuth(t, "/oai*"), "")
	for _, path := range []string{"/oai", "/%6fai", "//oai", "/x/../oai", "/OAI"} {
		if reply := testkit.Get(t, s.URL+path+"?verb=Identify"); reply.Status == http.StatusOK {
			t.Errorf("%s answers without credentials", path)
		}
	}
	for _, path := range documents() {
		if reply := testkit.Get(t, s.URL+path); strings.Contains(reply.Body, "a.txt") || reply.Status == http.StatusOK && strings.HasPrefix(path, "/oai") {
			t.Errorf("%s answers without credentials:\n%s", path, reply.Body)
		}
	}
	wantIn(t, testkit.Get(t, s.URL+"/oai?verb=ListIdentifiers&metadataPrefix=oai_dc", "Authorization", credentials()).Body, "/a.txt")
}

func TestProbesStayOutOfTheAccessLog(t *testing.T) {
	s := newSite(t, testkit.Files{"probed.txt": "a"})
	s.LoadFolder("log", "")
	s.wantContents(testkit.Files{"probed.txt": "a"})
	if log := s.Log(); !strings.Contains(log, "handled request") || strings.Contains(log, "probed.txt") {
		t.Errorf("want the harvester's requests in the log, and no probe:\n%s", log)
	}
}

func TestAnEndpointThatAnAccessRuleWouldLeaveOpenStaysOff(t *testing.T) {
	const outsiders = "@out {\npath /oai*\nnot remote_ip 198.51.100.0/24\n}\n"
	for _, tt := range []struct{ name, rule, advice string }{
		{"respond runs too late", outsiders + "respond @out 403", "route /oai*"},
		{"abort runs too late", outsiders + "abort @out", "route /oai*"},
		{"a password inside handle", "handle /oai* {\n" + basicAuth(t, "*") + "\n}", "route /oai*"},
		{"a password without the star", basicAuth(t, "/oai"), "access rule for /oai*"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newSite(t, testkit.Files{"index.html": "home"})
			s.Load("$URL {\nroot * $ROOT\nfile_server\n" + tt.rule + "\noai_pmh {\nstate $STATE\n}\n}")
			testkit.Eventually(t, func() string {
				if !strings.Contains(s.Log(), tt.advice) {
					return "the log does not advise " + tt.advice
				}
				return ""
			})
			for _, path := range append(documents(), "/oai?verb=ListIdentifiers&metadataPrefix=oai_dc") {
				if reply := testkit.Get(t, s.URL+path); reply.Status == http.StatusOK {
					t.Errorf("%s is open:\n%.300s", path, reply.Body)
				}
			}
			if home := testkit.Get(t, s.URL); home.Body != "home" {
				t.Errorf("the website answers %+v, want its home page", home)
			}
		})
	}
}

func TestRulesForOtherPathsLeaveTheEndpointOn(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer backend.Close()
	for name, routes := range map[string]string{
		"every unknown path is denied":  "file_server\n@unknown not file {path} {path}index.html\nrespond @unknown 403",
		"every unknown path is aborted": "file_server\n@unknown not file {path} {path}index.html\nabort @unknown",
		"only named paths are allowed":  "file_server /index.html\nfile_server /\n@other not path / /index.html /oai*\nrespond @other 403",
		"a backend denies the path":     "file_server\nrespond /staff/* 403\nreverse_proxy /oai " + backend.URL,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, testkit.Files{"index.html": "home"})
			s.Load("$URL {\nroot * $ROOT\n" + routes + "\noai_pmh {\nstate $STATE\nlist all\n}\n}")
			testkit.AwaitEndpoint(t, s.URL)
			s.wantListed(oaipmh.Query{}, "index.html")
		})
	}
}
