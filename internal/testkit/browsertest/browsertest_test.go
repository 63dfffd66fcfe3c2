package browsertest

import (
	"bytes"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// pages serves HTML by path, under every host name. PORT stands for the server's.
type pages map[string]string

func (p pages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, port, _ := strings.Cut(r.Host, ":")
	w.Header().Set("Content-Type", "text/html")
	_, _ = io.WriteString(w, strings.ReplaceAll(p[r.URL.Path], "PORT", port))
}

func serve(t *testing.T, handler http.Handler) *httptest.Server {
	t.Helper()
	testkit.Slow(t)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func TestATabActsInFramesOfOtherSites(t *testing.T) {
	const frameStyle = `style="margin: 40px 90px; border: 9px solid; width: 70%; height: 70%"`
	server := serve(t, pages{
		"/": `<iframe src="http://a.replay.localhost:PORT/outer" ` + frameStyle + `></iframe>`,
		"/outer": `<script>let own = "outer"; console.error("a complaint")</script><iframe src="//b.localhost:PORT/inner" ` + frameStyle + `></iframe>
			<a href="/next">Next page</a> <a href="/next" target="_blank">Next tab</a> <a href="/next" download="saved.html">Save</a>`,
		"/inner":      `<iframe srcdoc="<p style='margin-top: 900px' onclick='window.trusted = event.isTrusted'>far down" ` + frameStyle + `></iframe>`,
		"/next":       `the next page`,
		"/no-scripts": `<iframe sandbox src="//a.replay.localhost:PORT/outer"></iframe>`,
		"/popup":      `<script>var popup = open("/next")</script>`,
		"/escape":     `<img src="http://live.test/a"><img src="http://fonts.gstatic.com/b"><img src="http://a.localhost:PORT/c">`,
	})
	browser := Watch(t, server.URL)
	open := func(t *testing.T, path string) *Watched {
		t.Helper()
		w := browser.NewTabFor(t)
		w.Open(server.URL + path)
		return w
	}

	t.Run("globals, storage and errors", func(t *testing.T) {
		w := open(t, "/")
		w.AwaitInFrame(`own + " " + location.hostname`, "outer a.replay.localhost")
		w.AwaitInFrame(`indexedDB.databases().then(() => "allowed")`, "allowed")
		if got := w.ConsoleErrors(); !slices.Contains(got, `"a complaint"`) {
			t.Errorf("the console has %q, want the frame's complaint", got)
		}
		_, err := png.Decode(bytes.NewReader(w.Screenshot()))
		testkit.Must(t, err)
	})
	t.Run("storage is partitioned", func(t *testing.T) {
		w := open(t, "/")
		w.AwaitInFrame(`localStorage.where = "framed"`, "framed")
		w.Open(w.TextInFrame("location.href"))
		w.Await("localStorage.where", "undefined")
	})
	t.Run("a click three frames deep", func(t *testing.T) {
		w := open(t, "/")
		w.Click("p")
		w.AwaitInAnyFrame("window.trusted", "true")
	})
	t.Run("a frame without scripts", func(t *testing.T) {
		w := open(t, "/no-scripts")
		w.AwaitInFrame("typeof own", "undefined")
		w.ClickText("Next page")
		w.AwaitInFrame("document.body.innerText", "the next page")
	})
	t.Run("history", func(t *testing.T) {
		w := open(t, "/")
		w.ClickText("Next page")
		w.AwaitInFrame("location.pathname", "/next")
		w.Back()
		w.AwaitInFrame("location.pathname", "/outer")
		w.Forward()
		w.AwaitInFrame("location.pathname", "/next")
		w.Await("window.isOld = true", "true")
		w.Reload()
		if got := w.Text("window.isOld"); got != "undefined" {
			t.Error("Reload returned while the old document showed")
		}
	})
	t.Run("only a click opens a tab", func(t *testing.T) {
		w := open(t, "/popup")
		w.Await("popup", "null")
		w.Open(server.URL)
		w.ClickText("Next tab")
		w.OpenedTab().Await("document.body.innerText", "the next page")
	})
	t.Run("a download", func(t *testing.T) {
		w := open(t, "/")
		w.ClickText("Save")
		if got := w.AwaitDownload(); got.Name != "saved.html" || got.Content != "the next page" {
			t.Errorf("downloaded %+v, want the next page as saved.html", got)
		}
	})
	t.Run("the PDF viewer is on", func(t *testing.T) {
		open(t, "/next").Await("navigator.pdfViewerEnabled", "true")
	})
	t.Run("other requests are refused and noted", func(t *testing.T) {
		other := serve(t, pages{})
		otherPort := strings.Replace(other.URL, "http://127.0.0.1", "a.localhost", 1)
		w := open(t, "/escape")
		w.Await(`fetch("http://`+otherPort+`/d", {mode: "no-cors"})`, "")
		got := w.browser.refused.take()
		slices.Sort(got)
		if want := []string{otherPort + "/d", "fonts.gstatic.com/b", "live.test/a"}; !slices.Equal(got, want) {
			t.Errorf("the proxy saw %q, want %q", got, want)
		}
	})
}

func TestALoginGoesOnlyToItsOrigin(t *testing.T) {
	testkit.Slow(t)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, password, _ := r.BasicAuth()
		if strings.HasPrefix(r.Host, "archive.test") && password != "secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="archive"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		pages{"/": "user [" + name + "]", "/framing": `<iframe src="//a.replay.test:PORT/"></iframe>`}.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	origin := strings.Replace(server.URL, "127.0.0.1", "archive.test", 1)
	w := Watch(t, origin, WithHosts("*.replay.test"), WithTestCertificate())
	w.LogIn("ada", "secret")
	w.Await("document.body.innerText", "user [ada]")

	second := w.NewTab()
	second.Open(origin + "/framing")
	second.AwaitInFrame("document.body.innerText", "user []")
	second.WantNoEscape()
}
