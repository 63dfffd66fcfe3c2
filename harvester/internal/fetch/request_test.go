package fetch

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func try(t *testing.T, f *Fetcher, req Request) (*Recording, error) {
	t.Helper()
	req.URL = parse(t, "http://site.test/form")
	r, err := f.Try(t.Context(), req)
	if err == nil {
		t.Cleanup(r.Close)
	}
	return r, err
}

func TestMethodAndBodyAreSentAndRecorded(t *testing.T) {
	const start, end = " /form HTTP/1.1\r\nHost: site.test\r\nUser-Agent: sheaf/test\r\n", "Accept: */*\r\nAccept-Encoding: identity\r\n\r\n"
	tests := []struct {
		name    string
		request Request
		want    string
	}{
		{"no method", Request{}, "GET" + start + end},
		{"a body", Request{Method: "POST", Body: []byte("q=kēa")}, "POST" + start + "Content-Length: 6\r\n" + end + "q=kēa"},
		{"an empty body", Request{Method: "POST"}, "POST" + start + "Content-Length: 0\r\n" + end},
		{
			"wrong framing in the header",
			Request{Method: "PUT", Body: []byte("x"), Header: http.Header{"content-length": {"99"}, "transfer-encoding": {"chunked"}}},
			"PUT" + start + "Content-Length: 1\r\n" + end + "x",
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			f, network := newFetcher(t, Options{}, ok)
			r, err := try(t, f, tt.request)
			testkit.Must(t, err)
			if recorded := string(r.Payload.Fetch.Request); network.requests[0] != tt.want || recorded != tt.want {
				t.Errorf("sent %q and recorded %q, want %q", network.requests[0], recorded, tt.want)
			}
		})
	}
}

func TestSecretsAreRedactedInTheHeadOnly(t *testing.T) {
	login, err := ParseHeader("http://site.test=X-Token: hunter2")
	testkit.Must(t, err)
	f, network := newFetcher(t, Options{Logins: []Login{login}}, ok)
	r, err := try(t, f, Request{Method: "POST", Body: []byte("a\r\nX-Token: part of the body\r\n")})
	testkit.Must(t, err)
	sent := network.requests[0]
	want := strings.Replace(sent, "hunter2", Blank, 1)
	if got := string(r.Payload.Fetch.Request); got != want || got == sent {
		t.Errorf("sent %q and recorded %q, want %q", sent, got, want)
	}
}

func TestAResponseToHEADHasNoBody(t *testing.T) {
	for _, framing := range []string{"Content-Length: 1000", "Transfer-Encoding: chunked"} {
		head := "HTTP/1.1 200 OK\r\n" + framing + "\r\n\r\n"
		f, network := newFetcher(t, Options{MaxSize: 10}, head, ok)
		r, err := try(t, f, Request{Method: "HEAD"})
		testkit.Must(t, err)
		body, err := io.ReadAll(r.Body())
		testkit.Must(t, err)
		if len(body) != 0 || r.Cut != nil || r.Payload.Size != 0 || r.Payload.Fetch.Response.Size() != int64(len(head)) {
			t.Errorf("%s: recorded %+v with the body %q", framing, r, body)
		}
		_, err = try(t, f, Request{})
		if err != nil || len(network.dialled) != 1 {
			t.Errorf("%s: the next request got %v after %d connections, want the first one reused", framing, err, len(network.dialled))
		}
	}
}

func TestOnlyGETAndHEADAreResentOnAStaleConnection(t *testing.T) {
	const noContent = "HTTP/1.1 204 No Content\r\n\r\n"
	for method, want := range map[string]int{"GET": 2, "HEAD": 2, "POST": 1, "PUT": 1, "DELETE": 1} {
		f, network := newFetcher(t, Options{}, ok, "<close>", noContent)
		_, err := try(t, f, Request{})
		testkit.Must(t, err)
		_, err = try(t, f, Request{Method: method})
		if sent := len(network.requests) - 1; sent != want || (err == nil) != (want == 2) {
			t.Errorf("%s was sent %d times and got %v, want %d times", method, sent, err, want)
		}
	}
}

func TestAPOSTDoesNotRiskAnIdleConnection(t *testing.T) {
	f, _ := newFetcher(t, Options{}, ok+"<close>")
	for _, method := range []string{"GET", "POST"} {
		if _, err := try(t, f, Request{Method: method}); err != nil {
			t.Errorf("%s: %v", method, err)
		}
	}
}

func TestOnlyGETAndHEADAreRetried(t *testing.T) {
	const noReply, serverError = "<close>", "HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n"
	const cutOff = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut<close>"
	tests := []struct {
		method, reply string
		want          int
	}{
		{"GET", noReply, Attempts}, {"GET", serverError, Attempts}, {"GET", cutOff, Attempts},
		{"HEAD", noReply, Attempts}, {"HEAD", serverError, Attempts},
		{"POST", noReply, 1}, {"POST", serverError, 1}, {"POST", cutOff, 1},
		{"CONNECT", ok, 0}, {"GET / HTTP/1.1\r\n", ok, 0},
	}
	for _, tt := range tests {
		f, network := newFetcher(t, Options{}, tt.reply)
		err := f.Retry(t.Context(), "", func() error {
			r, err := try(t, f, Request{Method: tt.method})
			if err != nil {
				return err
			}
			if r.Cut != nil {
				return r.Cut
			}
			return r.Fault()
		})
		if err == nil || len(network.requests) != tt.want {
			t.Errorf("%q answered with %q: sent %d times and got %v, want %d times and an error", tt.method, tt.reply, len(network.requests), err, tt.want)
		}
	}
}

func TestDoRefusesOtherMethods(t *testing.T) {
	f, network := newFetcher(t, Options{}, ok)
	_, err := f.Do(&http.Request{Method: http.MethodPost, URL: parse(t, "http://site.test/")}) //nolint:bodyclose // there is no response
	if !IsPermanent(err) || len(network.requests) != 0 {
		t.Errorf("got %v after sending %q", err, network.requests)
	}
}
