package harvester_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func encoded(content string) string { return base64.StdEncoding.EncodeToString([]byte(content)) }

// spoil tampers, some number of times, with the replies that carry a text.
func (o *origin) spoil(text string, times int, fault func(*httptest.ResponseRecorder)) {
	o.set(func() {
		o.tamper = func(_ string, reply *httptest.ResponseRecorder) {
			if times != 0 && strings.Contains(reply.Body.String(), text) {
				times--
				fault(reply)
			}
		}
	})
}

func TestBrokenRepliesAreRetriedThenReported(t *testing.T) {
	last := encoded("content of d") // on the second page
	for want, fault := range map[string]func(*httptest.ResponseRecorder){
		"the reply was cut off": func(r *httptest.ResponseRecorder) { r.Body.Truncate(strings.Index(r.Body.String(), last) + 4) },
		"it begins with <html>": func(r *httptest.ResponseRecorder) { r.Body = bytes.NewBufferString("<html><p>Database error") },
		"HTTP 502":              func(r *httptest.ResponseRecorder) { r.Code = http.StatusBadGateway },
	} {
		t.Run(want+", twice", func(t *testing.T) {
			o := newOrigin(t)
			o.spoil(last, 2, fault)
			o.harvest(harvester.Options{}, "5 new")
			o.wantRecords("metadata", 5)
			o.wantArchiveEqualsSite()
		})
		t.Run(want+", always", func(t *testing.T) {
			o := newOrigin(t)
			o.spoil(last, -1, fault)
			got := o.run(t.Context(), harvester.Options{})
			if !strings.Contains(got, "error: "+base+"/oai?verb=ListRecords&resumptionToken=") || !strings.Contains(got, want) {
				t.Errorf("got %q, want the URL and %q", got, want)
			}
			o.wantAsked("resumptionToken", 4)
			if held := testkit.Archived(t, o.archive, base); held["a"] == "" || held["b"] == "" || held["d"] != "" {
				t.Errorf("the archive holds %q, want the first page and nothing of d", held)
			}

			o.spoil("", 0, nil)
			o.run(t.Context(), harvester.Options{})
			if first := o.asked("ListRecords")[0]; strings.Contains(first, "from=") {
				t.Errorf("the mark advanced: %s", first)
			}
			o.wantRecords("metadata", 5)
			o.wantArchiveEqualsSite()
		})
	}
}

func TestBadBase64CostsOnlyItsRecord(t *testing.T) {
	content := encoded("content of d")
	for times, want := range map[int]string{2: "5 new", -1: "4 new, 1 failed"} {
		o := newOrigin(t)
		o.spoil(content, times, func(r *httptest.ResponseRecorder) { replaceIn(r, content, "!"+content[1:]) })
		o.harvest(harvester.Options{}, want)
	}
}

func TestBusyInMidListSendsTheSameRequest(t *testing.T) {
	o := newOrigin(t)
	o.spoil(encoded("content of c"), 1, func(r *httptest.ResponseRecorder) {
		r.Code = http.StatusServiceUnavailable
		r.Header().Set("Retry-After", "1")
	})
	o.harvest(harvester.Options{}, "5 new")
	if o.wantNotice("trying again in 1s"); o.asked("resumptionToken")[0] != o.asked("resumptionToken")[1] {
		t.Errorf("sent %q", o.asked("resumptionToken"))
	}
}

func TestAnExpiredTokenRestartsTheList(t *testing.T) {
	o := newOrigin(t)
	o.spoil(encoded("content of c"), 1, func(r *httptest.ResponseRecorder) {
		r.Body = bytes.NewBufferString(`<OAI-PMH><error code="badResumptionToken"/></OAI-PMH>`)
	})
	o.harvest(harvester.Options{}, "5 new")
	o.wantRecords("metadata", 5)
}

func TestASavedTokenThatTheServerChokesOnDoesNotBlockTheNextRun(t *testing.T) {
	o := newOrigin(t)
	fail := func(r *httptest.ResponseRecorder) { r.Code = http.StatusInternalServerError }
	o.spoil(encoded("content of c"), 8, fail) // four attempts in each of two runs
	if got := o.run(t.Context(), harvester.Options{}); !strings.Contains(got, "HTTP 500") {
		t.Fatalf("got %q, want a failure", got)
	}
	o.harvest(harvester.Options{}, "3 new, 2 unchanged")
	o.wantNotice("the list starts again")
}

func TestWrongBytesAreNotStoredAndAreAskedForLater(t *testing.T) {
	for want, wrong := range map[string]string{"SHA-256": "content of X", "bytes arrived": "short"} {
		bothWays(t, func(o *origin, options harvester.Options) {
			right, wrong := "content of b", wrong
			if !options.ByReference {
				right, wrong = encoded(right), encoded(wrong)
			}
			o.spoil(right, -1, func(r *httptest.ResponseRecorder) { replaceIn(r, right, wrong) })
			o.harvest(options, "4 new, 1 failed")
			o.wantNotice("failed: " + base + "/b: ")
			o.wantNotice(want)
			o.harvest(options, "1 failed")
			o.spoil("", 0, nil)
			o.harvest(options, "1 new")
			o.harvest(options, "")
			o.wantRecords("metadata", 5)
			o.wantArchiveEqualsSite()
		})
	}
}

func TestWhatIsTooLargeIsLeftOutAndRemembered(t *testing.T) {
	bothWays(t, func(o *origin, options harvester.Options) {
		o.set(func() { o.put("b", strings.Repeat("x", 100)) })
		limited := options
		limited.MaxFileSize = 50
		o.harvest(limited, "4 new, 1 left-out")
		o.harvest(options, "1 new")
		o.wantArchiveEqualsSite()
	})
}

func TestAServerSpeaksOnlyForItself(t *testing.T) {
	foreign := []string{"http://other.test/~me/x", "http://site.test.other.test/~me/x", "https://site.test/~me/x", base + "/~me2/x",
		base + "/~me/../x", base + "/~me/%2e%2e/x", base + "/~me/..%2fx", "http://site.test@other.test/~me/x", "oai:site.test:x"}
	bothWays(t, func(o *origin, options harvester.Options) {
		o.set(func() {
			o.endpoint, o.files = "/~me/oai", map[string]version{}
			for _, identifier := range append(foreign, base+"/~me/own") {
				o.files[identifier] = version{content: "bytes", stamp: day(1)}
			}
			o.files["http://other.test/gone"] = version{deleted: true, stamp: day(1)}
		})
		o.harvest(options, "10 new, 1 deleted")
		o.wantNotice("kept as metadata only")
		for _, r := range testkit.Records(o.t, o.archive) {
			asMetadata := r.Type() == "metadata" && strings.HasPrefix(r.URL(), base+"/~me/oai?verb=GetRecord")
			if r.Type() != "warcinfo" && r.URL() != base+"/~me/own" && !asMetadata {
				o.t.Errorf("a %s record was stored under %s", r.Type(), r.URL())
			}
		}
		if held := testkit.Archived(o.t, o.archive, base); len(held) != 1 {
			o.t.Errorf("resources: %q, want only its own", held)
		}
	})
}

func TestDIDLOfOtherSoftware(t *testing.T) {
	record := func(id, inside string) string {
		return `<record><header><identifier>oai:site.test:` + id + `</identifier><datestamp>2020-01-01</datestamp></header>` +
			`<metadata><d:DIDL><d:Item>` + inside + `</d:Item></d:DIDL></metadata></record>`
	}
	o := newOrigin(t)
	o.spoil("<ListRecords>", -1, func(r *httptest.ResponseRecorder) {
		r.Body = bytes.NewBufferString(`<OAI-PMH xmlns:d="urn:mpeg:mpeg21:2002:02-DIDL-NS"><ListRecords>` +
			record("inline", `<d:Descriptor><d:Statement><Identifier xmlns="urn:mpeg:mpeg21:2002:01-DII-NS">`+base+`/x</Identifier></d:Statement></d:Descriptor>`+
				`<d:Component><d:Resource mimeType="text/plain" encoding="base64">aW5s`+"\n"+`aW5l</d:Resource></d:Component>`) +
			record("linked", `<d:Component><d:Resource mimeType="text/plain" ref="`+base+`/a"/></d:Component>`) +
			record("nested", `<d:Item>kept one</d:Item>`) + record("malformed", "kept two \x03") + `</ListRecords></OAI-PMH>`)
	})
	o.harvest(harvester.Options{}, "4 new")
	if differences := testkit.Archived(t, o.archive, base).Diff(testkit.Files{"x": "inline", "a": "content of a"}); differences != nil {
		t.Errorf("resources: %q", differences)
	}
	if all := fmt.Sprint(testkit.Records(t, o.archive)); !strings.Contains(all, "kept one") || !strings.Contains(all, "kept two") {
		t.Errorf("the records without a resource are not kept:\n%s", all)
	}
}

func TestDiscovery(t *testing.T) {
	const profile = `; rel="describedby"; profile="http://www.openarchives.org/OAI/2.0/"`
	for name, tt := range map[string]struct{ seed, endpoint, link, want string }{
		"a link among others":      {"/", "/x/harvest", `</a,b>; title="x, <y>"; profile=other, </x/harvest>` + profile, "5 new"},
		"a link to another host":   {"/", "/harvest", "<http://oai.test/harvest>" + profile, "5 new"},
		"no link":                  {"/", "/oai", "", "5 new"},
		"a page without a link":    {"/deep/page", "/oai", "", "5 new"},
		"a pasted request":         {"/oai?verb=ListSets", "/oai", "", "5 new"},
		"an endpoint with a slash": {"/", "/", "", "5 new"},
		"none":                     {"/", "/hidden", "", "1 failed, error: no seed was reached: " + base + "/: no OAI-PMH endpoint or ResourceSync source was found"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOrigin(t)
			o.set(func() { o.endpoint, o.link = tt.endpoint, tt.link })
			if got := o.run(t.Context(), harvester.Options{URLs: []string{base + tt.seed}, Mode: harvester.ModeOAI}); !strings.HasPrefix(got, tt.want) {
				t.Fatalf("got %q, want %q", got, tt.want)
			}
			if tt.want == "5 new" {
				o.wantArchiveEqualsSite()
			}
		})
	}
}

func TestEveryURLHasAFateInTheLog(t *testing.T) {
	o := newOrigin(t)
	o.spoil("content of b", -1, func(r *httptest.ResponseRecorder) { r.Code = http.StatusForbidden })
	o.harvest(harvester.Options{ByReference: true, Until: on(2)}, "1 new, 1 failed")
	a, err := archivestore.Open(t.Context(), o.archive)
	testkit.Must(t, err)
	defer a.Close()
	var got []string
	for entry, err := range a.Log.Entries(t.Context(), 1, crawllog.ViewAll) {
		testkit.Must(t, err)
		address, _, _ := strings.Cut(strings.TrimPrefix(entry.URL, base), "&")
		got = append(got, strings.TrimSpace(string(entry.Fate)+" "+address+" "+entry.Reason))
	}
	want := `consulted /oai?verb=Identify
consulted /oai?verb=ListMetadataFormats
consulted /robots.txt
consulted /oai?verb=ListRecords
new /a
consulted /b
retried /b the server answered HTTP 403 Forbidden
consulted /oai?verb=GetRecord
consulted /b
failed /b the server answered HTTP 403 Forbidden
consulted /oai pulled from http://site.test/oai`
	if strings.Join(got, "\n") != want {
		t.Errorf("the log:\n%s\nwant:\n%s", strings.Join(got, "\n"), want)
	}
}
