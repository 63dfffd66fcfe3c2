package archive_test

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/export"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/commit"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// requests describes each capture by its URL, method and request body, and checks the body's digest.
func requests(t *testing.T, a *archive.Archive) (lines []string) {
	t.Helper()
	for e, err := range a.Entries(t.Context(), archive.Selection{URL: site + "/form", Match: archive.MatchPrefix}) {
		testkit.Must(t, err)
		line := strings.TrimPrefix(e.URL, site) + " " + e.Method
		request, err := a.Request(t.Context(), e)
		if errors.Is(err, archive.ErrNoRequest) {
			lines = append(lines, line+" with no record")
			continue
		}
		testkit.Must(t, err)
		body, err := io.ReadAll(request.Body)
		testkit.Must(t, errors.Join(err, request.Close()))
		var want string
		if len(body) > 0 {
			want = fmt.Sprintf("sha256:%x", sha256.Sum256(body))
		}
		if e.BodyDigest != want {
			t.Errorf("%s: the body %q has the digest %q", line, body, e.BodyDigest)
		}
		lines = append(lines, strings.TrimSpace(line+" "+string(body)))
	}
	return lines
}

func TestAnIndexRowHasItsRequestHoweverItIsMade(t *testing.T) {
	live := t.TempDir()
	w, end := begin(t, live, archivestore.RunOptions{})
	beforeTheCommits := testkit.ReadFiles(t, live)
	add(t, w, fetched("form", "empty"))
	post := fetched("form", "result")
	post.Payload.Fetch.Request = []byte("POST /form HTTP/1.1\r\nContent-Length: 3\r\n\r\nq=1")
	add(t, w, post)
	crashed := beforeTheCommits.Write(t, t.TempDir())
	testkit.ReadFiles(t, live+"/warcs").Write(t, crashed+"/warcs")
	end()

	for _, tt := range []struct {
		name, dir string
		open      func(context.Context, string) (*archive.Archive, error)
	}{{"written", live, archive.OpenToRead}, {"recovered", crashed, archive.Open}, {"rebuilt", live, archive.Rebuild}} {
		a, err := tt.open(t.Context(), tt.dir)
		testkit.Must(t, err)
		if got, want := requests(t, a), []string{"/form GET", "/form POST q=1"}; !slices.Equal(got, want) {
			t.Errorf("%s: %q, want %q", tt.name, got, want)
		}
		testkit.Must(t, a.Close())
	}
}

func foreignRecord(kind, id, concurrentTo, path, block string) string {
	if concurrentTo != "" {
		concurrentTo = "WARC-Concurrent-To: <urn:test:" + concurrentTo + ">\r\n"
	}
	return fmt.Sprintf("WARC/1.0\r\nWARC-Type: %s\r\nWARC-Record-ID: <urn:test:%s>\r\n%sWARC-Date: 2005-01-01T00:00:00Z\r\nWARC-Target-URI: %s\r\n"+
		"Content-Type: application/http; msgtype=%s\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", kind, id, concurrentTo, site+path, kind, len(block), block)
}

func TestAnImportJoinsRequestsInEitherOrder(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\n\r\n"
	file := strings.Join([]string{
		foreignRecord("request", "q1", "", "/form1", "POST /form1 HTTP/1.1\r\nContent-Length: 3\r\n\r\nq=1\r\n"),
		foreignRecord("response", "r1", "q1", "/form1", ok),
		foreignRecord("response", "r2", "", "/form2", ok),
		foreignRecord("response", "r3", "", "/form2", ok),
		foreignRecord("request", "q3", "r3", "/form2", "PUT /form2 HTTP/2\r\n\r\nq=3"),
		foreignRecord("request", "q2", "r2", "/form2", "POST /form2 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nq=2\r\n0\r\n\r\n"),
		foreignRecord("request", "q4", "r4", "/form4", "GET /form4 HTTP/1.1\r\n\r\n\r\n"),
		foreignRecord("response", "r4", "", "/form4", ok),
		foreignRecord("request", "q5", "lost", "/form5", "POST /form5 HTTP/1.1\r\n\r\nq=5"),
		foreignRecord("response", "r5", "", "/form5", ok),
	}, "")
	a := archivetest.New(t)
	_, damage, err := importText(t, a, file)
	want := []string{"/form1 POST q=1", "/form2 POST q=2", "/form2 PUT q=3", "/form4 GET", "/form5 GET with no record"}
	if got := requests(t, a); err != nil || damage != nil || !slices.Equal(got, want) {
		t.Errorf("%q, %v, %v; want %q", got, damage, err, want)
	}
}

func TestARequestIsJoinedAcrossTheCommitsOfALongFile(t *testing.T) {
	testkit.Slow(t)
	var file strings.Builder
	for i := range commit.MaxChanges + 3000 {
		switch i {
		case commit.MaxChanges - 1:
			file.WriteString(foreignRecord("request", "q", "r", "/form", "POST /form HTTP/1.1\r\n\r\nq=1"))
		case commit.MaxChanges + 5:
			file.WriteString(foreignRecord("response", "r", "", "/form", "HTTP/1.1 200 OK\r\n\r\n"))
		default:
			file.WriteString(foreignRecord("request", fmt.Sprint(i), "", "/other", "GET / HTTP/1.1\r\n\r\n"))
		}
	}
	a := archivetest.New(t)
	_, _, err := importText(t, a, file.String())
	if got := requests(t, a); err != nil || !slices.Equal(got, []string{"/form POST q=1"}) {
		t.Errorf("%q, %v; want the POST", got, err)
	}
}

func TestOnlyTheAnswerToAGETIsReplayedOrExportedAsThePage(t *testing.T) {
	dir := t.TempDir()
	w, end := begin(t, dir, archivestore.RunOptions{})
	add(t, w, fetched("form", "empty"))
	post := fetched("form", "result")
	post.Payload.Fetch.Request = []byte("POST /form HTTP/1.1\r\n\r\nq=1")
	add(t, w, post)
	end()
	a, err := archive.OpenToRead(t.Context(), dir)
	testkit.Must(t, err)
	defer a.Close()

	handler, err := browse.New(a, browse.Options{})
	testkit.Must(t, err)
	defer handler.Close()
	var reply *httptest.ResponseRecorder
	address := "/web/" + post.Time.UTC().Format("20060102150405") + "id_/" + post.URL
	for range 2 { // the first may redirect to the second in which the GET was captured
		reply = httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))
		address = cmp.Or(reply.Header().Get("Location"), address)
	}
	if got := reply.Body.String(); got != "empty" {
		t.Errorf("replay shows %q, want the answer to the GET", got)
	}

	out := t.TempDir()
	_, err = export.Files(t.Context(), out, a, export.Options{})
	testkit.Must(t, err)
	if differences := testkit.ReadFiles(t, out+"/files/example.org").Diff(testkit.Files{"form": "empty", "form.POST": "result"}); differences != nil {
		t.Errorf("the export: %q", differences)
	}
}

func TestTheCDXAPIGivesTheMethodAndBodyOfAPOST(t *testing.T) {
	post := archivetest.Request{Method: "POST", Type: "application/json", Body: `{"query":"One"}`}
	handler, err := browse.New(archivetest.New(t, archivetest.Page{URL: site + "/graphql", Request: post}), browse.Options{})
	testkit.Must(t, err)
	defer handler.Close()
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/cdx?url="+site+"/graphql", nil))
	got := reply.Body.String()
	if !strings.HasPrefix(got, "org,example)/graphql?__wb_method=post&query=one ") || !strings.Contains(got, `"method":"POST","requestBody":"query=One"`) {
		t.Errorf("the line is %s", got)
	}
}
