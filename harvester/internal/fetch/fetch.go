package fetch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/internal/web/httpmsg"
)

// Fetch gets and records one URL, whole. It retries broken responses and server
// errors, and follows no redirect.
func (f *Fetcher) Fetch(ctx context.Context, u *url.URL) (r *Recording, err error) {
	err = f.Retry(ctx, u.String(), func() error {
		x, err := f.sendUntilNotBusy(ctx, Request{URL: u}, recorded)
		if err != nil {
			return err
		}
		r, err = f.record(x)
		if err != nil {
			return err
		}
		err = cmp.Or(r.Fault(), r.Cut)
		if err != nil {
			f.Drop(u, r)
		}
		return err
	})
	return r, err
}

// Drop closes a recording that is of no use, and reports that.
func (f *Fetcher) Drop(u *url.URL, r *Recording) {
	r.Close()
	f.Report(Event{URL: u.String(), Status: r.Status, Server: crawllog.ServerAt(r.Payload.Fetch.Server), Size: r.Payload.Size, Dropped: true})
}

// Try makes one attempt, and records whatever response comes, even a part of one.
func (f *Fetcher) Try(ctx context.Context, req Request) (*Recording, error) {
	x, err := f.send(ctx, req, recorded)
	if err != nil {
		return nil, req.markError(err)
	}
	r, err := f.record(x)
	if err != nil {
		return nil, req.markError(err)
	}
	if r.Cut != nil && ctx.Err() != nil {
		r.Close()
		return nil, req.markError(ctx.Err())
	}
	r.Cut = req.markError(r.Cut)
	return r, nil
}

// record reads the rest of x, and closes it.
func (f *Fetcher) record(x *exchange) (*Recording, error) {
	r := &Recording{
		Time:    x.began,
		Status:  x.response.StatusCode,
		Header:  x.response.Header,
		Waited:  x.health.responseTime,
		request: x.request,
		wire:    x.wire,
	}
	r.RetryAfter, _ = wait.RetryAfter(x.response)
	if err := f.recordBody(x, r); err != nil {
		x.discard()
		return nil, err
	}
	return r, x.Close()
}

func (f *Fetcher) recordBody(x *exchange, r *Recording) (err error) {
	if x.request.CutAt == 0 && !x.ended {
		if err := f.CheckSize(x.response.ContentLength); err != nil {
			return err
		}
	}
	r.Payload.Size, r.Payload.SHA256, r.Cut = x.readBody(cmp.Or(x.request.CutAt, f.MaxSize))
	if errors.Is(r.Cut, errSpool) {
		return r.Cut
	}
	if errors.Is(r.Cut, httpmsg.ErrBadChunk) {
		if err := x.recordUnreadable(); err != nil {
			return err
		}
	}
	r.Oddities = x.body.Oddities()
	r.Payload.ContentType = r.Header.Get("Content-Type")
	r.Payload.Fetch, err = x.asArchived(truncationBy(r.Cut))
	return err
}

// readBody reads one byte past a limit, to tell whether there is more.
func (x *exchange) readBody(limit int64) (size int64, sum [sha256.Size]byte, cut error) {
	hash := sha256.New()
	limit = cmp.Or(limit, math.MaxInt64-1)
	buffer := x.fetcher.buffers.Get().(*copyBuffer)
	defer x.fetcher.buffers.Put(buffer)
	size, err := io.CopyBuffer(hash, io.LimitReader(x, limit+1), buffer[:])
	hash.Sum(sum[:0])
	switch {
	case err != nil:
		x.health.failed = true
		return size, sum, fmt.Errorf("the response was cut off after %d bytes: %w", size, err)
	case size > limit:
		return size, sum, tooLarge(limit)
	}
	return size, sum, nil
}

// recordUnreadable takes in what follows a malformed chunk, so that it is stored
// as it came. Nothing marks its end, so little of it is waited for.
func (x *exchange) recordUnreadable() error {
	const most = 1 << 20
	x.conn.endsAfter = time.Second
	_, err := io.CopyN(io.Discard, x.conn.in, most)
	if errors.Is(err, errSpool) {
		return err
	}
	return nil
}

type copyBuffer [32 << 10]byte

func (x *exchange) asArchived(truncated captures.Truncation) (*captures.Fetch, error) {
	fetch := &captures.Fetch{
		Request:          x.sent,
		Response:         io.NewSectionReader(x.wire, x.headStart, x.conn.consumed()-x.headStart),
		HeadLength:       x.bodyStart - x.headStart,
		Server:           x.conn.peer,
		Status:           x.response.StatusCode,
		Truncated:        truncated,
		CertificateFault: x.conn.certificateFault,
	}
	if !slices.Contains(x.secrets, "Cookie") {
		return fetch, nil
	}
	// A cookie that is set for someone who has logged in is as good as the password.
	head, err := io.ReadAll(io.NewSectionReader(x.wire, x.headStart, fetch.HeadLength))
	if err != nil {
		return nil, err
	}
	head = httpmsg.Redact(head, append(x.secrets, "Set-Cookie"), Blank)
	fetch.Response = spliced{head, io.NewSectionReader(x.wire, x.bodyStart, x.conn.consumed()-x.bodyStart)}
	fetch.HeadLength = int64(len(head))
	return fetch, nil
}
