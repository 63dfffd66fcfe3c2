package simweb

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/sheaf-archive/sheaf/internal/wait"
)

const keptBreaches = 20

func (w *Web) serve(reply http.ResponseWriter, r *http.Request) {
	name, _, _ := strings.Cut(r.Host, ":")
	h := w.byName[name]
	if local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); h == nil || local.AddrPort().Addr() != h.server.address {
		http.Error(reply, "this server does not have that host", http.StatusMisdirectedRequest)
		return
	}
	n, _ := strconv.Atoi(strings.TrimSuffix(path.Base(r.URL.Path), path.Ext(r.URL.Path))) // 0 for the front page
	held := n >= 0 && n < len(h.fetched) && h.path(n) == r.RequestURI
	tag := `"` + strconv.Itoa(n) + `"`
	unmodified := held && r.Header.Get("If-None-Match") == tag

	w.arrive(h, r.RequestURI)
	_ = wait.For(r.Context(), h.server.latency) // a client that has left still counts
	// Before the reply, so that the client cannot be quicker than the notes.
	w.depart(h, n, held, unmodified)

	switch {
	case r.RequestURI == "/robots.txt" && h.hasRobots:
		_, _ = io.WriteString(reply, h.robots())
	case !held:
		http.NotFound(reply, r)
	case h.kind(n) == redirectKind:
		http.Redirect(reply, r, h.path((n-1)/fanOut), http.StatusMovedPermanently)
	case unmodified:
		reply.WriteHeader(http.StatusNotModified)
	default:
		contentType, body := w.content(h, n)
		reply.Header().Set("Content-Type", contentType)
		reply.Header().Set("ETag", tag)
		if h.compresses && h.kind(n) == pageKind && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			reply.Header().Set("Content-Encoding", "gzip")
			z, _ := gzip.NewWriterLevel(reply, gzip.StatelessCompression) // the level is valid
			_, _ = z.Write(body)
			_ = z.Close()
		} else {
			_, _ = reply.Write(body)
		}
	}
}

func (w *Web) arrive(h *host, target string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tally.Requests++
	h.server.open++
	h.askedRobots = h.askedRobots || target == "/robots.txt"
	var breach string
	switch sinceServer, sinceHost := time.Since(h.server.answered), time.Since(h.answered); {
	case h.server.open > w.config.Connections:
		breach = fmt.Sprintf("%d requests at once to the server %s", h.server.open, h.server.address)
	case !h.askedRobots:
		breach = "before robots.txt"
	case h.hasRobots && strings.HasPrefix(target, "/private/"):
		breach = "against robots.txt"
	case w.config.Connections > 1:
		// Requests may overlap, so there is no pause to measure.
	case sinceServer < w.config.Delay:
		breach = fmt.Sprintf("only %s after the last answer of the server %s", sinceServer, h.server.address)
	case sinceHost < h.crawlDelay:
		breach = fmt.Sprintf("only %s after the last answer, with a Crawl-delay of %s", sinceHost, h.crawlDelay)
	}
	if breach != "" {
		if w.tally.Breaches++; len(w.breaches) < keptBreaches {
			w.breaches = append(w.breaches, fmt.Sprintf("%q: %s", h.name+target, breach))
		}
	}
}

func (w *Web) depart(h *host, n int, held, unmodified bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	h.server.open--
	h.answered = time.Now()
	h.server.answered = h.answered
	if unmodified {
		w.tally.Unmodified++
	}
	switch {
	case !held:
	case h.fetched[n]:
		w.tally.Repeats++
	default:
		h.fetched[n] = true
		w.tally.Fetched++
	}
}
