// Package sitemaps finds and reads a site's sitemaps, and gives the URLs in them
// that are the site's own.
package sitemaps

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// ErrNoAnswer marks a sitemap that failed because its server did.
var ErrNoAnswer = errors.New("its server is failing")

// A Reader is for one goroutine.
type Reader struct {
	// Files are paths. URLs are absolute, or begin with a slash. They are read
	// beside those that the site itself makes known.
	Files, URLs []string
	// Fallbacks are paths to try if the site makes none known.
	Fallbacks []string
	Address   sitepath.Address
	// Endpoint is the path of Sheaf's own, whose lists publish nothing.
	Endpoint string
	Log      *slog.Logger

	last   reading
	warned map[string]string // what was last said of a document
}

// A reading is what is needed to tell whether another Read would give the same.
type reading struct {
	files   map[string]docroot.Signature // zero for a file that was missing
	answers []answer
	// canRevalidate says that it was sound, and that every answer can be asked about.
	canRevalidate bool
}

type answer struct {
	path       string
	status     int
	conditions http.Header
}

// Sitemap is one document that lists URLs.
type Sitemap struct {
	Name  string
	Names []inventory.Name
}

// Read yields each sitemap, or why one could not be read. It does not ask again
// for what it is given as received.
func (r *Reader) Read(ctx context.Context, site probe.Site, received Received) iter.Seq2[Sitemap, error] {
	return func(yield func(Sitemap, error) bool) {
		r.last = reading{files: map[string]docroot.Signature{}, canRevalidate: true}
		w := walk{reader: r, site: site, received: received, yield: yield, visited: map[string]bool{}}
		w.run(ctx)
		r.last.canRevalidate = r.last.canRevalidate && !w.stopped && ctx.Err() == nil
	}
}

// FilesChanged reports whether a sitemap_file has changed since it was read.
func (r *Reader) FilesChanged() bool {
	for name, before := range r.last.files {
		if signatureAt(name) != before {
			return true
		}
	}
	return false
}

func signatureAt(name string) docroot.Signature {
	info, err := os.Stat(name)
	if err != nil {
		return docroot.Signature{}
	}
	return docroot.SignatureOf(info)
}

func (r *Reader) resolve(address string) (*url.URL, error) {
	if strings.HasPrefix(address, "/") && !strings.HasPrefix(address, "//") {
		address = strings.TrimSuffix(r.Address.Base.String(), "/") + address
	}
	return weburl.Parse(address)
}

// IsEndpoint reports whether a path is one of the endpoint's.
func (r *Reader) IsEndpoint(path string) bool {
	return strings.HasPrefix(sitepath.Target(path).Path+"/", r.Endpoint+"/")
}

// mayFetch lets no document send the server to a host that the webmaster has not named.
func (r *Reader) mayFetch(u *url.URL) bool {
	if _, isOurs := r.Address.PathOf(u); isOurs {
		return true
	}
	return slices.ContainsFunc(r.URLs, func(address string) bool {
		named, err := r.resolve(address)
		return err == nil && named.Host == u.Host
	})
}
