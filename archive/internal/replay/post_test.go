package replay_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/export"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/internal/store/database"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func with(w replay.Wish, r request) replay.Wish {
	w.Method, w.ContentType, w.Body = r.Method, r.Type, []byte(r.Body)
	return w
}

func postJSON(body string) request {
	return request{Method: "POST", Type: "application/json", Body: body}
}

func postForm(body string) request {
	return request{Method: "POST", Type: "application/x-www-form-urlencoded", Body: body}
}

func postMultipart(boundary, value string) request {
	body := fmt.Sprintf("--%s\r\nContent-Disposition: form-data; name=\"q\"\r\n\r\n%s\r\n--%[1]s--\r\n", boundary, value)
	return request{Method: "POST", Type: "multipart/form-data; boundary=" + boundary, Body: body}
}

func TestEachRequestGetsItsOwnAnswerAlsoAfterExport(t *testing.T) {
	requests := []request{
		{Method: "GET"},
		{Method: "POST"},
		postJSON(`{"query":"one"}`),
		postJSON(`{"query":"two"}`),
		// A CDX key is the same for the next two as for the last.
		postJSON(`{"query":"TWO"}`),
		postJSON(`{"nested":{"query":"two"}}`),
		{Method: "PUT", Type: "application/json", Body: `{"query":"two"}`},
		postMultipart("b", "one"),
		postMultipart("b", "two"),
	}
	var pages []page
	for i, r := range requests {
		pages = append(pages, page{URL: site + "/graphql", Request: r, Body: fmt.Sprint(i)})
	}
	a := archivetest.New(t, pages...)
	var wacz bytes.Buffer
	_, err := export.WACZ(t.Context(), &wacz, a, export.Options{})
	testkit.Must(t, err)
	again := archivetest.New(t)
	_, err = again.Import(t.Context(), testkit.Files{"a.wacz": wacz.String()}.Write(t, t.TempDir())+"/a.wacz", archive.ImportOptions{})
	testkit.Must(t, err)

	for name, a := range map[string]*archive.Archive{"imported": a, "exported and imported again": again} {
		for i, r := range requests {
			if got := answer(t, replay.Finder{Archive: a}, with(wishFor(t, "/graphql", "2005"), r)); got != fmt.Sprint(i) {
				t.Errorf("%s: %+v gets %q, want %d", name, r, got, i)
			}
		}
	}
}

func TestWhichBodiesStandInForEachOther(t *testing.T) {
	other := approximate("held", replay.OtherBody)
	tests := []struct {
		held, asked request
		want        string
	}{
		{postMultipart("first", "one"), postMultipart("second", "one"), "held"},
		{postMultipart("first", "one"), postMultipart("second", "two"), "none"},
		{postForm("q=1&_=1600000000000"), postForm("q=1&_=1700000000000"), other},
		{postForm("q=1&_=1600000000000"), postForm("q=2&_=1600000000000"), "none"},
		{postForm("1600000000000"), postForm("1700000000000"), "none"},
		{postJSON(`{"q":1,"timestamp":1600000000000}`), postJSON(`{"q":1,"timestamp":1700000000000}`), other},
		{postJSON(`{"range":{"t":1600000000000}}`), postJSON(`{"range":{"t":1700000000000}}`), "none"},
		{postJSON(`{"id":1}`), postJSON(`{"id":2}`), "none"},
		{request{Method: "GET"}, request{Method: "POST"}, "none"},
		{request{Method: "GET"}, request{Method: "HEAD"}, "held"},
	}
	for _, tt := range tests {
		f := replay.Finder{Archive: archivetest.New(t, page{URL: site + "/api", Request: tt.held, Body: "held"})}
		if got := answer(t, f, with(wishFor(t, "/api", "2005"), tt.asked)); got != tt.want {
			t.Errorf("%+v, where %+v is held: %q, want %q", tt.asked, tt.held, got, tt.want)
		}
	}

	f := replay.Finder{Archive: archivetest.New(t, page{URL: site + "/api?_=1", Request: postForm("q=1"), Body: "held"})}
	if got, want := answer(t, f, with(wishFor(t, "/api?_=2", "2005"), postForm("q=1"))), approximate("held", replay.OtherCacheBuster); got != want {
		t.Errorf("a cache buster in the URL of a POST: %q, want %q", got, want)
	}
}

// releasedWith returns an archive of the first release, as if that had imported some pages.
func releasedWith(t *testing.T, pages ...page) *archive.Archive {
	t.Helper()
	const file = "warcs/default/imported/pages.warc.gz"
	current, dir := archivetest.New(t, pages...), t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS(testkit.Root(t)+"/testdata/stored/1/archive")))
	testkit.Files{file: testkit.ReadFile(t, current.Dir(), file)}.Write(t, dir)
	db, _, err := database.Open(t.Context(), filepath.Join(dir, "index.sqlite"), database.ToWrite, nil)
	testkit.Must(t, err)
	_, err = db.ExecContext(t.Context(), "ATTACH '"+current.Dir()+`/index.sqlite' AS current;
		INSERT INTO main.warcs SELECT 99, name, collection, size, imported, captures, earliest, latest FROM current.warcs;
		INSERT INTO main.records SELECT 99, offset, length, crc, id, kind, url, time, status, mime, digest, refers_to, key FROM current.records`)
	testkit.Must(t, errors.Join(err, db.Close()))
	a, err := archive.Open(t.Context(), dir)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, a.Close()) })
	return a
}

func TestTheFirstReleasesPOSTsAreNoGETs(t *testing.T) {
	a := releasedWith(t,
		page{URL: site + "/form", At: "2001", Request: request{Method: "GET"}, Body: "empty"},
		page{URL: site + "/form", Request: postForm("q=1"), Body: "result"},
		page{URL: site + "/form", At: "2004", Status: 206, Header: "Content-Range: bytes 0-1/5\r\n", Body: "em"},
		page{URL: site + "/a;jsessionid=1", Body: "a"})
	f := replay.Finder{Archive: a}
	if got := answer(t, f, wishFor(t, "/form", "2005")); got != "empty" {
		t.Errorf("before the migration a GET gets %q", got)
	}

	archivetest.Add(t, a, "", page{URL: site + "/other"})
	for want, w := range map[string]replay.Wish{
		"empty":                               wishFor(t, "/form", "2005"),
		"result":                              with(wishFor(t, "/form", "2005"), postForm("q=1")),
		approximate("a", replay.OtherSession): wishFor(t, "/a;jsessionid=2", "2005"),
	} {
		if got := answer(t, f, w); got != want {
			t.Errorf("after the migration %s %s gets %q, want %q", w.Method, w.URL, got, want)
		}
	}
}
