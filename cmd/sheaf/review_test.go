//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf-archive/sheaf/archive/review"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func reviewArchive(t *testing.T, dir string, flags ...string) (results []review.Result) {
	t.Helper()
	output := succeed(t, command(t, append([]string{"review", "--archive", dir, "--json"}, flags...)...))
	testkit.Must(t, json.Unmarshal([]byte(output), &results))
	return results
}

func TestAPatchFetchesWhatAReviewFoundMissing(t *testing.T) {
	testkit.Slow(t)
	testkit.Program(t, "chromium", "Debian's chromium")
	files := application("Dredging begins on Monday")
	files["index.html"] += `<a href="tides.html"></a><img src="dead.png">`
	files["tides.html"] = `<body><script>fetch(atob("YXNr"), {method: "POST", body: "tides"}).then(r => r.text()).then(t => document.body.append(t))</script>`
	static := http.FileServer(http.Dir(files.Write(t, t.TempDir())))
	var mu sync.Mutex
	var asked []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		asked = append(asked, r.Method+" "+r.URL.Path)
		mu.Unlock()
		if r.Method == http.MethodPost {
			_, _ = io.WriteString(w, "High water at noon")
			return
		}
		static.ServeHTTP(w, r)
	}))
	defer server.Close()
	takeAsked := func() []string {
		mu.Lock()
		defer mu.Unlock()
		taken := slices.Sorted(slices.Values(asked))
		asked = nil
		return taken
	}
	dir := t.TempDir()
	harvest := func(args ...string) {
		common := []string{"harvest", "--archive", dir, "--delay", "0", "--connect-to", "*=" + server.Listener.Addr().String()}
		succeed(t, command(t, append(common, args...)...))
	}
	verdicts := func(flags ...string) string {
		var lines []string
		for _, r := range reviewArchive(t, dir, flags...) {
			lines = append(lines, fmt.Sprint(r.URL, " ", r.Verdict, " ", r.Missing))
		}
		return strings.ReplaceAll(strings.Join(lines, ", "), "http://harbour.test", "")
	}

	harvest("http://harbour.test/", "--browser", "never")
	takeAsked()
	if got, want := verdicts("--harvest", "1"), "/ incomplete [/notices.json], /tides.html incomplete [/ask]"; got != want {
		t.Errorf("the review gives %q, want %q", got, want)
	}
	if live := takeAsked(); len(live) > 0 {
		t.Errorf("the review asked the live site for %q", live)
	}

	harvest("--patch", "1")
	patched := slices.DeleteFunc(takeAsked(), func(request string) bool { return request == "GET /robots.txt" || request == "GET /dead.png" })
	if want := []string{"GET /notices.json", "POST /ask"}; !slices.Equal(patched, want) {
		t.Errorf("the patch asked for %q, want %q", patched, want)
	}
	if got, want := verdicts(), "/ complete [], /tides.html complete []"; got != want {
		t.Errorf("after the patch the review gives %q, want %q", got, want)
	}
	if found := searchArchive(t, dir, `"high water" url:tides`); found.Total != 1 {
		t.Errorf("the rendered text is found %d times, want once", found.Total)
	}
}
