package httpmsg_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest"
)

// differences are the forms that Chromium accepts and reads otherwise, with our reason.
var differences = map[string]string{
	"a URL only":                "it is no status line",
	"status 2000":               "replay can send only three digits",
	"status 20":                 "replay can send only three digits",
	"doubled CR":                "Chromium takes the body for headers",
	"a page with no blank line": "a page that has lost its content is asked for again",
	"cut in a line":             "a head that has lost its end is asked for again",
	"chunks in HTTP/1.0":        "Chromium shows the framing as content",
}

const readEach = `Array.from({length: %d}, (_, i) => {
	const request = new XMLHttpRequest();
	request.open("GET", "/" + i, false);
	try { request.send() } catch { return "refused" }
	return [request.status, request.getResponseHeader("X") ?? "", request.responseText].join("|");
})`

// Chromium takes a response with no status line only from port 80, so here it refuses those.
func TestWhatChromiumAcceptsIsReadAlike(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a browser")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		i, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
		if err != nil {
			_, _ = io.WriteString(w, "<html>")
			return
		}
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, forms[i].wire)
			_ = conn.Close()
		}
	}))
	t.Cleanup(server.Close)
	tab := browsertest.OnAPhone(t, server.URL)
	accepted := 0
	for i, shown := range browsertest.Evaluate[[]string](tab, t, fmt.Sprintf(readEach, len(forms))) {
		form := forms[i]
		ours := read(buffered(strings.NewReader(form.wire))).String()
		switch {
		case shown == ours:
			accepted++
		case shown == "refused" || differences[form.name] != "":
			t.Logf("%s: Chromium has %q, and we have %q", form.name, shown, ours)
		default:
			t.Errorf("%s: Chromium has %q, and we have %q", form.name, shown, ours)
		}
	}
	if accepted < len(forms)/2 {
		t.Errorf("only %d of %d forms were read alike", accepted, len(forms))
	}
	t.Logf("%d of %d forms were read alike", accepted, len(forms))
}
