package sitemaps

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/internal/contentcoding"
	"github.com/sheaf-archive/sheaf/internal/sitemap"
	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/internal/weburl"
)

const (
	maxRedirects = 5
	fetchTime    = 2 * time.Minute
	// A file counts as written once it has not changed for this long. A list of
	// URLs has no end mark, so half of one would pass for the whole.
	writtenAfter = 300 * time.Millisecond
)

func (r *Reader) open(ctx context.Context, at place) (*sitemap.Document, error) {
	if at.file != "" {
		return r.openFile(ctx, at.file)
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	for u, redirects := at.url, 0; redirects <= maxRedirects; redirects++ {
		head, document, err := r.get(ctx, u)
		if err != nil || head.Status == http.StatusOK {
			return document, err
		}
		location := head.Header.Get("Location")
		if head.Status/100 != 3 || location == "" {
			return nil, fmt.Errorf("the answer is %d %s", head.Status, http.StatusText(head.Status))
		}
		if u, err = weburl.Resolve(u, location); err != nil {
			return nil, err
		}
		if _, isOurs := r.pathOf(u); !isOurs && !r.wasNamed(u) {
			return nil, fmt.Errorf("it redirects to another host; if that is meant, name %s in sitemap_url", u)
		}
	}
	return nil, errors.New("it redirects too often")
}

func (r *Reader) openFile(ctx context.Context, name string) (*sitemap.Document, error) {
	before, err := os.Stat(name)
	if r.read[name] = before; err != nil {
		return nil, err
	} else if !before.Mode().IsRegular() {
		return nil, errors.New("it is not an ordinary file")
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	document, err := sitemap.Read(file)
	if err := wait.For(ctx, min(writtenAfter, writtenAfter-time.Since(before.ModTime()))); err != nil {
		return nil, err
	}
	if after, _ := os.Stat(name); !sameVersion(before, after) {
		return nil, errors.New("it is being written, and will be read again")
	}
	return document, err
}

// get gives a document only for the status 200.
func (r *Reader) get(ctx context.Context, u *url.URL) (head inventory.Head, document *sitemap.Document, err error) {
	body := &capped{}
	if path, isOurs := r.pathOf(u); isOurs {
		head, err = r.Site.Ask(ctx, path, nil, func(inventory.Head) io.Writer { return body })
	} else {
		head, err = download(ctx, u, body)
	}
	if err = cmp.Or(body.err, err); err != nil || head.Status != http.StatusOK {
		return head, nil, err
	}
	if stated := head.Header.Get("Content-Length"); stated != "" && stated != fmt.Sprint(body.content.Len()) {
		return head, nil, io.ErrUnexpectedEOF
	}
	decoded, err := contentcoding.Decode(&body.content, head.Header.Values("Content-Encoding"))
	if err == nil {
		document, err = sitemap.Read(decoded)
	}
	return head, document, err
}

func download(ctx context.Context, u *url.URL, body io.Writer) (inventory.Head, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return inventory.Head{}, err
	}
	request.Header.Set("User-Agent", inventory.UserAgent)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return inventory.Head{}, err
	}
	defer response.Body.Close()
	_, err = io.Copy(body, response.Body)
	return inventory.Head{Status: response.StatusCode, Header: response.Header}, err
}

// capped keeps its error, because handlers often drop those of writing.
type capped struct {
	content bytes.Buffer
	err     error
}

func (c *capped) Write(p []byte) (int, error) {
	if c.content.Len()+len(p) > sitemap.MaxSize {
		c.err = sitemap.ErrTooLarge
		return 0, c.err
	}
	return c.content.Write(p)
}
