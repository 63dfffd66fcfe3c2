package caddymodule

import (
	"errors"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/governor"
)

// watching returns w with the discovery link added to HTML. It tells the
// governor of a visitor's arrival, and of the beginning of the answer.
func (s *site) watching(w http.ResponseWriter, visitor bool) http.ResponseWriter {
	watched := &announcer{ResponseWriterWrapper: caddyhttp.ResponseWriterWrapper{ResponseWriter: w}}
	if a := s.address.Load(); a != nil {
		watched.link = a.link
	}
	if visitor {
		watched.governor, watched.arrived = &s.process.governor, time.Now()
		watched.governor.Arrived()
	}
	return watched
}

// An announcer's link and governor are dropped once the header has gone out.
type announcer struct {
	caddyhttp.ResponseWriterWrapper
	link     string
	governor *governor.Governor
	arrived  time.Time
}

func (a *announcer) announce() {
	if a.governor != nil {
		a.governor.Answered(time.Since(a.arrived))
	}
	if a.link != "" && isHTML(a.Header().Get("Content-Type")) {
		a.Header().Add("Link", a.link)
	}
	a.link, a.governor = "", nil
}

func isHTML(contentType string) bool {
	begins := func(prefix string) bool {
		return len(contentType) >= len(prefix) && strings.EqualFold(contentType[:len(prefix)], prefix)
	}
	return begins("text/html") || begins("application/xhtml+xml")
}

func (a *announcer) WriteHeader(status int) {
	if status >= http.StatusOK {
		a.announce()
	}
	a.ResponseWriter.WriteHeader(status)
}

func (a *announcer) Write(p []byte) (int, error) {
	a.announce()
	return a.ResponseWriter.Write(p)
}

// ReadFrom keeps sendfile in use.
func (a *announcer) ReadFrom(r io.Reader) (int64, error) {
	a.announce()
	return a.ResponseWriterWrapper.ReadFrom(r)
}

// refuseUnlisted returns a 404 for what walking leaves out. While the root is
// unknown it refuses everything.
func (s *site) refuseUnlisted(r *http.Request) error {
	root := s.root.Load()
	if root == nil {
		select {
		case <-s.tried:
		case <-r.Context().Done():
		}
		if root = s.root.Load(); root == nil {
			return caddyhttp.Error(http.StatusServiceUnavailable, errNotRunning)
		}
	}
	name := path.Clean("/" + r.URL.Path)[1:]
	file, err := root.Admit(name)
	if err == nil && file.Info.IsDir() {
		// file_server answers with the first of these that exists.
		if _, err = root.Admit(path.Join(name, "index.html")); errors.Is(err, docroot.ErrMissing) {
			_, err = root.Admit(path.Join(name, "index.txt"))
		}
	}
	if err == nil || errors.Is(err, docroot.ErrMissing) {
		return nil
	}
	return caddyhttp.Error(http.StatusNotFound, err)
}
