package inventory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/internal/format"
)

const (
	// How many pages are asked for at once, for all harvests and scans together.
	maxPageReaders = 2
	// A page has no file to bound its size.
	maxPageSize = 1 << 30
	// How many other pages are tried before a backend is taken to be down, and
	// for how long that verdict stands.
	witnesses    = 3
	outageMemory = 5 * time.Second
)

var (
	errOutage = errors.New("no other page answers either, so the backend is taken to be down")
	errSource = errors.New("the answer is a script's source")
)

// backend is what is known of whatever answers for pages.
type backend struct {
	readers   chan struct{}
	lastSound atomic.Pointer[string] // the page that answered last
	downSince atomic.Pointer[time.Time]
}

func (f *follower) askPage(ctx context.Context, name string, conditions http.Header, body func(Head) io.Writer) (Head, error) {
	select {
	case f.backend.readers <- struct{}{}:
		defer func() { <-f.backend.readers }()
		return f.Site.Ask(ctx, name, conditions, body)
	case <-ctx.Done():
		return Head{}, ctx.Err()
	}
}

func (f *follower) lookAtPage(ctx context.Context, known Entry, listed listing, content io.Writer) (Entry, Head, error) {
	seen, head, err := f.readPage(ctx, known, listed, nil, content)
	seen.weigh(known, f.store.wall(), false)
	return seen, head, err
}

// readPage makes one request, and leaves the page's volatility as it was.
func (f *follower) readPage(ctx context.Context, known Entry, listed listing, conditions http.Header, content io.Writer) (Entry, Head, error) {
	seen, body := known, newDigester(content, maxPageSize)
	seen.Deleted, seen.Page, seen.FileSHA256 = false, true, sha256.Sum256(fmt.Append(nil, listed.Lastmod))
	seen.Signature = signature{Modified: cmp.Or(listed.Lastmod, f.store.wall().Unix()) * int64(time.Second)}
	if known.live() && listed.Lastmod == 0 {
		seen.Signature = known.Signature
	}
	head, err := f.askPage(ctx, known.Path, conditions, func(Head) io.Writer { return body })
	if head.Status == http.StatusNotModified && conditions != nil && err == nil {
		f.backend.lastSound.Store(&known.Path)
		return seen, head, nil
	}
	if public, err := head.public(cmp.Or(body.err, err)); !public {
		if guarded := head.Status == http.StatusUnauthorized || head.Status == http.StatusForbidden; err == nil && !guarded && known.live() && known.Page {
			err = f.needWitness(ctx, known.Path)
		}
		return known.gone(head.refusal()), head, err
	}
	f.backend.lastSound.Store(&known.Path)
	f.takeHead(&seen, head)
	seen.ETag, seen.LastModified = head.Header.Get("Etag"), head.Header.Get("Last-Modified")
	if err := seen.takeBody(head, body); err != nil {
		return known, head, err
	}
	if f.isSource(seen) {
		return known.gone(errSource), head, nil
	}
	return seen, head, nil
}

// isSource reports whether a script was sent in place of what it prints. One
// that is all HTML prints itself.
func (f *follower) isSource(seen Entry) bool {
	name := fileOf(seen.Path)
	if _, err := f.Root.Admit(name); !errors.Is(err, docroot.Script) || f.Root.Dir == "" || format.IsHTML(format.Essence(seen.ContentType)) {
		return false
	}
	file, err := f.Root.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	source := newDigester(nil, seen.Size)
	_, err = io.Copy(source, file)
	return err == nil && source.sum() == seen.SHA256
}

// needWitness fails unless another page answers, or there is no other. A backend
// without its database, or in maintenance, answers 404 or redirects for everything.
func (f *follower) needWitness(ctx context.Context, missing string) error {
	if since := f.backend.downSince.Load(); since != nil && time.Since(*since) < outageMemory {
		return errOutage
	}
	others, err := f.store.somePages(witnesses + 1)
	if last := f.backend.lastSound.Load(); last != nil && f.store.IsLive(*last) {
		others = append([]string{*last}, others...)
	}
	if others = slices.DeleteFunc(others, func(other string) bool { return other == missing }); err != nil || len(others) == 0 {
		return err
	}
	for _, other := range others {
		if head, _ := f.askPage(ctx, other, nil, NoBody); head.Status != http.StatusOK {
			continue
		}
		f.backend.lastSound.Store(&other)
		// An outage may have ended between the two requests.
		head, err := f.askPage(ctx, missing, nil, NoBody)
		if back, err := head.public(err); !back {
			return err
		}
		return errUnsteady
	}
	f.backend.downSince.Store(new(time.Now()))
	return errOutage
}
