package browsertest

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestTheRecorderJoinsAPostToItsResponse(t *testing.T) {
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Access-Control-Allow-Origin", "*")
		pages{"/": `<link rel="icon" href="data:,">`, "/ask": r.Host + " got " + string(body)}.ServeHTTP(w, r)
	}))
	recorder := Record(t, server.Listener.Addr().String())
	recorder.Browser.Open("http://a.test/")
	recorder.Browser.Await(`fetch("http://api.test/ask", {method: "POST", body: "a question"}).then((r) => r.text())`, "api.test got a question")

	dir := testkit.Files{"warcs/recorded/a.warc.gz": recorder.TakeWARC(t)}.Write(t, t.TempDir())
	records := testkit.AllRecords(t, dir)
	var got []string
	for _, r := range records {
		got = append(got, r.Type()+" "+r.URL())
	}
	want := []string{"response http://a.test/", "request http://a.test/", "response http://api.test/ask", "request http://api.test/ask"}
	if !slices.Equal(got, want) {
		t.Fatalf("recorded %q, want %q", got, want)
	}
	response, request := records[2], records[3]
	if !strings.HasPrefix(request.Block, "POST /ask HTTP/1.1\r\n") || !strings.HasSuffix(request.Block, "\r\n\r\na question") {
		t.Errorf("the request is %q, want the POST with its body", request.Block)
	}
	if !strings.HasSuffix(response.Block, "\r\n\r\napi.test got a question") {
		t.Errorf("the response is %q, want the server's answer", response.Block)
	}
	if link, id := request.Get("WARC-Concurrent-To"), response.Get("WARC-Record-ID"); link != id {
		t.Errorf("the request is concurrent to %q, want %q", link, id)
	}
}
