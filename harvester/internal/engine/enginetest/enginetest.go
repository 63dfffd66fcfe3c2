// Package enginetest has what the tests of the stages share. None of it opens a socket.
package enginetest

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// Frontier returns an empty one, which is closed with the test.
func Frontier(tb testing.TB) *frontier.Frontier {
	tb.Helper()
	f, err := frontier.Open(tb.Context(), filepath.Join(tb.TempDir(), "frontier.sqlite"), frontier.Options{})
	testkit.Must(tb, err)
	tb.Cleanup(func() { testkit.Must(tb, f.Close()) })
	return f
}

// URL parses one.
func URL(tb testing.TB, text string) *url.URL {
	tb.Helper()
	u, err := weburl.Parse(text)
	testkit.Must(tb, err)
	return u
}

// Job returns the job of an entry whose URL has a mark.
func Job(entry job.Entry, mark frontier.Mark) *job.Job {
	return job.New(frontier.Item{Entry: entry.Encode()}, fixedMark(mark))
}

type fixedMark frontier.Mark

func (m fixedMark) Mark(frontier.Key) frontier.Mark { return frontier.Mark(m) }

// HostScope returns the scope "host", with the hosts of some seeds.
func HostScope(tb testing.TB, f *frontier.Frontier, seeds ...string) *scope.Scope {
	tb.Helper()
	reach, err := scope.ParseReach("host")
	testkit.Must(tb, err)
	s := &scope.Scope{Reaches: []scope.Reach{reach}, MaxHops: 10, Roots: f.Roots}
	for _, seed := range seeds {
		s.AddSeed(URL(tb, seed))
	}
	return s
}

// A Router keeps what it is sent.
type Router struct{ Messages []route.Message }

func (r *Router) Route(m route.Message) {
	if link, isLink := m.(*route.Link); isLink {
		m = new(*link) // the sender may reuse it
	}
	r.Messages = append(r.Messages, m)
}

func (*Router) IsLocal(*url.URL) bool { return true }

// NoLock is the Updater of a test with one goroutine.
type NoLock struct{}

func (NoLock) Update(change func()) { change() }

// Fetcher returns one whose requests are answered, over a pipe, with the bytes that answer returns.
func Fetcher(tb testing.TB, answer func(*http.Request) string) *fetch.Fetcher {
	tb.Helper()
	f := fetch.New(fetch.Options{Network: pipeNetwork(answer), Spools: spool.NewPool(tb.TempDir())})
	tb.Cleanup(f.Close)
	return f
}

// Response returns the recording of a raw HTTP response.
func Response(tb testing.TB, raw string) *fetch.Recording {
	tb.Helper()
	f := Fetcher(tb, func(*http.Request) string { return raw })
	response, err := f.Try(tb.Context(), fetch.Request{URL: URL(tb, "http://site.test/")})
	testkit.Must(tb, err)
	return response
}

type pipeNetwork func(*http.Request) string

func (pipeNetwork) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("203.0.113.1")}, nil
}

func (answer pipeNetwork) DialContext(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	go func() {
		defer server.Close()
		if request, err := http.ReadRequest(bufio.NewReader(server)); err == nil {
			_, _ = io.WriteString(server, answer(request)) // the client may leave
		}
	}()
	return client, nil
}
