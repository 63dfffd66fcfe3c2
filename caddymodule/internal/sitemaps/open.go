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
	"strconv"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/sitemap"
)

const (
	maxRedirects = 5
	fetchTime    = 2 * time.Minute
	// A file counts as written once it has not changed for this long. A list of
	// URLs has no end mark, so half of one would pass for the whole.
	writtenAfter = 300 * time.Millisecond
)

// errPassedOver is for a URL that has been read already, or that is the endpoint's.
var errPassedOver = errors.New("it is not to be read")

// An absence says why a URL has no document.
type absence string

func (a absence) Error() string { return string(a) }

func (w *walk) openFile(ctx context.Context, name string) (*sitemap.Document, error) {
	before := signatureAt(name)
	w.reader.last.files[name] = before
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	document, err := sitemap.Read(file)
	if err := wait.For(ctx, min(writtenAfter, writtenAfter-time.Since(info.ModTime()))); err != nil {
		return nil, err
	}
	if signatureAt(name) != before {
		return nil, errors.New("it is being written, and will be read again")
	}
	return document, err
}

// A reply has a body only for the status 200.
type reply struct {
	head probe.Head
	body []byte
}

// fetch follows redirects to a reply with the status 200.
func (w *walk) fetch(ctx context.Context, u *url.URL) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	chain := map[string]bool{}
	for !chain[u.Redacted()] && len(chain) <= maxRedirects {
		path, isOurs := w.reader.Address.PathOf(u)
		if w.visited[u.Redacted()] || isOurs && w.reader.IsEndpoint(path) {
			return reply{}, errPassedOver
		}
		w.visited[u.Redacted()], chain[u.Redacted()] = true, true
		r, err := w.get(ctx, u)
		if err != nil || r.head.Status == http.StatusOK {
			return r, err
		}
		u = links.Location(u, r.head.Status, r.head.Header)
		if u == nil {
			return r, absence(fmt.Sprintf("the response is %d %s", r.head.Status, http.StatusText(r.head.Status)))
		}
		if !w.reader.mayFetch(u) {
			return r, absence(fmt.Sprintf("it redirects to another host; if that is intended, name %s in sitemap_url", u))
		}
	}
	return reply{}, absence("it has too many redirects")
}

func (w *walk) get(ctx context.Context, u *url.URL) (r reply, err error) {
	body := &capped{}
	if path, isOurs := w.reader.Address.PathOf(u); isOurs {
		var got response
		got, err = w.askOnce(ctx, path)
		r.head, body = got.head, got.body
		w.reader.last.note(path, r.head)
	} else {
		r.head, err = download(ctx, u, body)
		w.reader.last.canRevalidate = false
	}
	if body.err != nil {
		return r, body.err
	}
	if trouble := cmp.Or(err, r.head.Trouble()); trouble != nil {
		return r, fmt.Errorf("%w: %w", ErrNoAnswer, trouble)
	}
	if r.head.Status != http.StatusOK {
		return r, nil
	}
	if stated := r.head.Header.Get("Content-Length"); stated != "" && stated != strconv.Itoa(body.content.Len()) {
		return r, io.ErrUnexpectedEOF
	}
	r.body, err = decoded(body.content.Bytes(), r.head.Header.Values("Content-Encoding"))
	return r, err
}

func (r *reading) note(path string, head probe.Head) {
	a := answer{path: path, status: head.Status}
	if head.Status == http.StatusOK {
		a.conditions = probe.Conditions(head.Header, time.Now())
		r.canRevalidate = r.canRevalidate && a.conditions != nil
	}
	r.answers = append(r.answers, a)
}

func decoded(body []byte, encodings []string) ([]byte, error) {
	if len(encodings) == 0 {
		return body, nil
	}
	in, err := contentcoding.Decode(bytes.NewReader(body), encodings)
	if err != nil {
		return nil, err
	}
	out := &capped{}
	_, err = io.Copy(out, in)
	return out.content.Bytes(), err
}

func download(ctx context.Context, u *url.URL, body io.Writer) (probe.Head, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return probe.Head{}, err
	}
	request.Header.Set("User-Agent", probe.UserAgent)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return probe.Head{}, err
	}
	defer response.Body.Close()
	_, err = io.Copy(body, response.Body)
	return probe.Head{Status: response.StatusCode, Header: response.Header}, err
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
