package capture_test

import (
	"context"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/capture"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/enginetest"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

type oneCapture struct{ latest *captures.LatestCapture }

func (a oneCapture) ListedCapture(ctx context.Context, url string) (*captures.LatestCapture, error) {
	return a.LatestCapture(ctx, url)
}

func (a oneCapture) LatestCapture(context.Context, string) (*captures.LatestCapture, error) {
	return a.latest, nil
}

func TestWhatIsRequested(t *testing.T) {
	began := time.Now()
	earlier := &captures.LatestCapture{Time: began.Add(-time.Hour), Status: http.StatusOK, Header: http.Header{"Etag": {`"v1"`}}}
	ours := &captures.LatestCapture{Time: began.Add(time.Second), Status: http.StatusOK}
	tests := []struct {
		name   string
		latest *captures.LatestCapture
		via    string
		mark   frontier.Mark
		full   bool
		want   string
	}{
		{name: "a new URL", want: "etag= referer="},
		{name: "a known URL", latest: earlier, want: `etag="v1" referer=`},
		{name: "a full harvest", latest: earlier, full: true, want: "etag= referer="},
		{name: "a link on the site", via: "http://site.test/from", want: "etag= referer=http://site.test/from"},
		{name: "a link on another site", via: "http://other.test/from", want: "etag= referer=http://other.test/"},
		{name: "a link on a secure page", via: "https://site.test/from", want: "etag= referer="},
		{name: "a listed URL", latest: earlier, mark: frontier.Listed, want: "reused"},
		{name: "a capture just before an interruption", latest: ours, want: "reused"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got := "reused"
			client := enginetest.Fetcher(t, func(r *http.Request) string {
				got = "etag=" + r.Header.Get("If-None-Match") + " referer=" + r.Referer()
				return "HTTP/1.0 200 OK\r\n\r\n"
			})
			plain := &capture.Plain{Client: client, Archive: oneCapture{tt.latest}, Full: tt.full, Harvest: job.Harvest{Began: began, IsResumed: true}}
			result, err := plain.Capture(t.Context(), enginetest.Job(job.Entry{URL: "http://site.test/", Via: tt.via}, tt.mark))
			testkit.Must(t, err)
			if got != tt.want || result.IsReused != (tt.want == "reused") {
				t.Errorf("request %s with IsReused %t, want %s", got, result.IsReused, tt.want)
			}
		})
	}
}

func TestWhatFollowsAnAttempt(t *testing.T) {
	const last = fetch.Attempts - 1
	tests := []struct {
		name     string
		entry    job.Entry
		failures int
		response string
		err      error
		want     capture.Outcome
		givenUp  bool
	}{
		{name: "a 404", response: "404 Not Found", want: capture.Keep},
		{name: "a 404 for a guess", entry: job.Entry{IsGuess: true}, response: "404 Not Found", want: capture.Drop},
		{name: "a 503", response: "503 Busy", want: capture.Retry},
		{name: "a last 503", entry: job.Entry{Attempts: last}, response: "503 Busy", want: capture.Keep},
		{name: "a pause of a day", response: "503 Busy\r\nRetry-After: 86400", want: capture.Keep, givenUp: true},
		{name: "no connection", err: fetch.ErrUnreachable, want: capture.Retry},
		{name: "no connection at last", entry: job.Entry{Attempts: last}, err: fetch.ErrUnreachable, want: capture.Fail},
		{name: "no connection for long", failures: 11, err: fetch.ErrUnreachable, want: capture.Retry, givenUp: true},
		{name: "a permanent error", err: fetch.Permanent(fetch.ErrTooLarge), want: capture.Fail},
	}
	for _, tt := range tests {
		result := capture.Result{Err: tt.err}
		if tt.response != "" {
			result.Response = enginetest.Response(t, "HTTP/1.0 "+tt.response+"\r\n\r\n")
		}
		site := host.State{ConnectFailures: tt.failures}
		got, _ := capture.Assess(enginetest.Job(tt.entry, 0), &site, result)
		if got != tt.want || (site.GivenUp != "") != tt.givenUp {
			t.Errorf("%s: outcome %d and GivenUp %q, want %d and %t", tt.name, got, site.GivenUp, tt.want, tt.givenUp)
		}
	}
}

func TestRobotsIsFollowedThroughItsRedirects(t *testing.T) {
	tests := []struct {
		name, moved, wantText string
		wantRequests          int
		wantErr               bool
	}{
		{"rules", "200 OK\r\n\r\nDisallow: /", "Disallow: /", 2, false},
		{"none", "404 Not Found\r\n\r\nDisallow: /", "", 2, false},
		{"a server error", "500 Error\r\n\r\n", "", 2, true},
		{"a loop", "302 Found\r\nLocation: /moved\r\n\r\n", "", 6, false},
	}
	for _, tt := range tests {
		client := enginetest.Fetcher(t, func(r *http.Request) string {
			if r.URL.Path == capture.RobotsPath {
				return "HTTP/1.0 302 Found\r\nLocation: /moved\r\n\r\n"
			}
			return "HTTP/1.0 " + tt.moved
		})
		requests := 0
		text, err := capture.Robots(t.Context(), client, enginetest.URL(t, "http://site.test/a"), func(_ *url.URL, response *fetch.Recording) error {
			requests++
			response.Close()
			return nil
		})
		if string(text) != tt.wantText || requests != tt.wantRequests || capture.SiteAnswered(err) != tt.wantErr {
			t.Errorf("%s: %q and %v after %d requests, want %q after %d", tt.name, text, err, requests, tt.wantText, tt.wantRequests)
		}
	}
}
