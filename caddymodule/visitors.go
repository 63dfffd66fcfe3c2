package caddymodule

import (
	"errors"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
)

// announcing returns w with the discovery link added to HTML.
func (s *site) announcing(w http.ResponseWriter) http.ResponseWriter {
	a := s.address.Load()
	if a == nil {
		return w
	}
	return &announcer{ResponseWriterWrapper: caddyhttp.ResponseWriterWrapper{ResponseWriter: w}, link: a.link}
}

type announcer struct {
	caddyhttp.ResponseWriterWrapper
	link string // empty once the header has gone out
}

func (a *announcer) announce() {
	if a.link == "" {
		return
	}
	contentType := a.Header().Get("Content-Type")
	for _, html := range []string{"text/html", "application/xhtml+xml"} {
		if len(contentType) >= len(html) && strings.EqualFold(contentType[:len(html)], html) {
			a.Header().Add("Link", a.link)
		}
	}
	a.link = ""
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
