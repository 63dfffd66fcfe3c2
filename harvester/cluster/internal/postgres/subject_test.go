package postgres

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const site, endpoint = "http://a.test/", "http://a.test/oai"

// A subject is an empty archive with one of the two indexes.
type subject struct {
	t       *testing.T
	archive *archivestore.Archive
	// store is the folder that has warcs.
	store string
	// publish is nil for SQLite.
	publish func(ctx context.Context, dir string) error
	clock   time.Time
}

func sqliteSubject(t *testing.T) *subject {
	t.Helper()
	a, err := archivestore.Open(t.Context(), t.TempDir())
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, a.Close()) })
	return &subject{t: t, archive: a, store: a.Dir(), clock: time.Unix(1e9, 0)}
}

func postgresSubject(t *testing.T, url, store string) *subject {
	t.Helper()
	db, err := Connect(t.Context(), url, Options{})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, db.Close()) })
	backend := db.Backend(filestore.Folder(store))
	a, err := archivestore.Attach(backend, t.TempDir())
	testkit.Must(t, err)
	return &subject{t: t, archive: a, store: store, publish: backend.Publish, clock: time.Unix(1e9, 0)}
}

// run makes one run of a new harvest, through a draft if the archive is a cluster's,
// and returns the harvest's ID.
func (s *subject) run(write func(w *archivestore.Writer)) int64 {
	return s.resume(0, write)
}

func (s *subject) resume(harvest int64, write func(w *archivestore.Writer)) int64 {
	t, ctx := s.t, s.t.Context()
	t.Helper()
	options := archivestore.RunOptions{Collection: "news", Resumes: harvest, Settings: []crawllog.Setting{{Name: "delay", Value: "1s"}}}
	target := s.archive
	var run archivestore.OpenRun
	if s.publish != nil {
		var err error
		run, err = s.archive.BeginRun(ctx, options)
		testkit.Must(t, err)
		target, err = s.archive.Draft(ctx, t.TempDir(), run.Run)
		testkit.Must(t, err)
	}
	w, err := target.Begin(ctx, options)
	testkit.Must(t, err)
	write(w)
	testkit.Must(t, w.Close(ctx, "done"))
	if s.publish != nil {
		testkit.Must(t, target.Close())
		testkit.Must(t, s.publish(ctx, target.Dir()))
		testkit.Must(t, s.archive.EndRun(ctx, run, "done"))
	}
	return w.HarvestID()
}

// fetched returns a capture, a second later than the last. With a body it is a POST.
func (s *subject) fetched(path, body string, status int, content string) captures.Capture {
	request := "GET /" + path + " HTTP/1.1\r\n\r\n"
	if body != "" {
		request = fmt.Sprintf("POST /%s HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s", path, len(body), body)
	}
	head := fmt.Sprintf("HTTP/1.1 %d Status\r\nContent-Type: text/plain\r\n\r\n", status)
	response := head + content
	if status == http.StatusNotModified {
		response = head
	}
	s.clock = s.clock.Add(time.Second)
	return captures.Capture{URL: site + path, Time: s.clock, Payload: &captures.Payload{
		ContentType: "text/plain", Size: int64(len(content)), SHA256: sha256.Sum256([]byte(content)),
		Fetch: &captures.Fetch{Request: []byte(request), Response: strings.NewReader(response), HeadLength: int64(len(head)), Status: status},
	}}
}

func (s *subject) pulled(path string) captures.Capture {
	c := s.fetched(path, "", http.StatusOK, "item "+path)
	c.Metadata = strings.NewReader("<record>" + path + "</record>")
	c.Item = &pulls.Item{Endpoint: endpoint, Identifier: path, Datestamp: s.clock, Sets: []string{"maps:old"}, Fingerprint: "f"}
	return c
}

// add stores and commits a capture, and checks its fate.
func (s *subject) add(w *archivestore.Writer, c captures.Capture, want crawllog.Fate) {
	s.t.Helper()
	fate, err := w.Captures.Add(s.t.Context(), c)
	testkit.Must(s.t, err)
	testkit.Must(s.t, w.Commit(s.t.Context()))
	if fate != want {
		s.t.Errorf("%s at %s: fate %s, want %s", c.URL, c.Time, fate, want)
	}
}

// captured describes each capture of a selection by its method, path, kind and content.
func (s *subject) captured(selection captures.Selection) []string {
	t := s.t
	t.Helper()
	var lines []string
	for _, e := range collect(t, s.archive.Captures.Entries(t.Context(), selection)) {
		response, err := s.archive.Captures.Response(t.Context(), e)
		testkit.Must(t, err)
		payload, err := response.Payload()
		testkit.Must(t, err)
		content, err := io.ReadAll(payload)
		testkit.Must(t, errors.Join(err, response.Close()))
		lines = append(lines, fmt.Sprintf("%s %s %s %d %s", e.Method, strings.TrimPrefix(e.URL, site), e.Kind, response.Status, content))
	}
	return lines
}

func (s *subject) wantSound() {
	s.t.Helper()
	totals, err := s.archive.Verify(s.t.Context(), func(d captures.Damage) { s.t.Errorf("verify: %+v", d) })
	if err != nil || totals.Records == 0 {
		s.t.Errorf("verify: %+v, %v", totals, err)
	}
}

// want compares what a call returned, as fmt.Sprint shows it.
func (s *subject) want(want string) func(got ...any) {
	return func(got ...any) {
		s.t.Helper()
		if text := strings.TrimSpace(fmt.Sprintln(got...)); text != want {
			s.t.Errorf("got  %s\nwant %s", text, want)
		}
	}
}

func collect[T any](t *testing.T, values iter.Seq2[T, error]) []T {
	t.Helper()
	var all []T
	for value, err := range values {
		testkit.Must(t, err)
		all = append(all, value)
	}
	return all
}
