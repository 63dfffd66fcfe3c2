package chromium

import (
	"flag"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// These tests mostly wait, so more run at once than there may be cores.
const parallelTests = 5

// shared serves the tests that leave the browser alive.
var shared = NewPool(Options{Pages: parallelTests, UserAgent: "Sheaf test"})

func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", fmt.Sprint(parallelTests)); err != nil {
		panic(err)
	}
	status := m.Run()
	if err := shared.Close(); err != nil {
		fmt.Println(err)
		status = 1
	}
	os.Exit(status)
}

func needBrowser(tb testing.TB) {
	tb.Helper()
	testkit.Slow(tb)
	testkit.Program(tb, "chromium", "Debian's chromium")
}

// A site serves files by path, under every host name, and notes what it is asked.
type site struct {
	files testkit.Files
	// handlers come before files.
	handlers map[string]http.HandlerFunc
	// others answers for a path that has no file. The default is an empty reply.
	others http.Handler

	mu    sync.Mutex
	asked []string
}

func sitePage(html string) *site {
	return &site{files: testkit.Files{"/": html}}
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.asked = append(s.asked, r.Method+" "+r.URL.String())
	s.mu.Unlock()
	if handler := s.handlers[r.URL.Path]; handler != nil {
		handler(w, r)
		return
	}
	content, exists := s.files[r.URL.Path]
	if !exists && s.others != nil {
		s.others.ServeHTTP(w, r)
		return
	}
	contentType := mime.TypeByExtension(path.Ext(r.URL.Path))
	if contentType == "" {
		contentType = "text/html; charset=utf-8"
		content = "<!doctype html>" + content
	}
	w.Header().Set("Content-Type", contentType)
	_, _ = io.WriteString(w, content)
}

func (s *site) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(slices.Values(s.asked))
}

func (s *site) count(part string) int {
	return len(slices.DeleteFunc(s.requests(), func(request string) bool { return !strings.Contains(request, part) }))
}

func (s *site) wantAsked(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if s.count(part) == 0 {
			t.Errorf("no request has %q: %q", part, s.requests())
		}
	}
}

// open visits a page in the shared browser. The default is http://site.test/.
func open(tb testing.TB, v Visit) Result {
	tb.Helper()
	needBrowser(tb)
	if v.URL == "" {
		v.URL = "http://site.test/"
	}
	result, err := shared.Open(tb.Context(), v)
	testkit.Must(tb, err)
	return result
}

// openWell is open for a page that should have no problem.
func openWell(tb testing.TB, v Visit) Result {
	tb.Helper()
	result := open(tb, v)
	if result.Problem != "" {
		tb.Errorf("the page has the problem %q", result.Problem)
	}
	return result
}

func wantText(t *testing.T, result Result, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(result.Text, part) {
			t.Errorf("the text is %.500q, want %q in it", result.Text, part)
		}
	}
}

func wantSet(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	got = slices.Sorted(slices.Values(got))
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("%s: %q, want %q", what, got, want)
	}
}
