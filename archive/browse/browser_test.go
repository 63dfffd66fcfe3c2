package browse_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest"
)

const (
	dot = `<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>`
	// A script that begins with this lists in the title what it has done.
	noting = `const done = []; var note = (what) => { done.push(what); document.title = done.sort().join(" ") };`

	// Expressions for the archive's page. The address ends in a space.
	address    = `location.pathname + location.search + location.hash + " "`
	bannerText = `document.querySelector(".banner").textContent`
	bannerURL  = `document.querySelector(".banner .address").textContent + " "`

	in2005 = "/web/20050101000000/"
)

// A room is an archive, its server, and a reader's browser.
type room struct {
	*browsertest.Watched
	URL string

	archive *archive.Archive
	options browse.Options
	handler atomic.Pointer[browse.Handler]
}

func enter(t *testing.T, a *archive.Archive, options browse.Options) *room {
	t.Helper()
	testkit.Slow(t)
	r := &room{archive: a, options: options}
	r.restart(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.handler.Load().ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	r.Watched = browsertest.Watch(t, server.URL)
	return r
}

// restart replaces the server with one that knows nothing of the last.
func (r *room) restart(t *testing.T) {
	t.Helper()
	handler, err := browse.New(r.archive, r.options)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, handler.Close()) })
	r.handler.Store(handler)
}

// tab returns a new tab that has opened a path.
func (r *room) tab(t *testing.T, path string) *browsertest.Watched {
	t.Helper()
	tab := r.NewTabFor(t)
	tab.Open(r.URL + path)
	return tab
}

// withLogin returns options under which ada may log in with the password secret.
func withLogin(t *testing.T) browse.Options {
	t.Helper()
	return browse.Options{Users: testkit.Files{"users": userLine(t, "ada", "secret")}.Write(t, t.TempDir()) + "/users"}
}
