package fetch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// Request is what to record.
type Request struct {
	URL    *url.URL
	Header http.Header
	// CutAt, if not 0, replaces MaxSize: that much is taken of any body.
	CutAt int64
}

// Fetch gets and records one URL, whole. It retries broken responses and server
// errors, and follows no redirect.
func (f *Fetcher) Fetch(ctx context.Context, u *url.URL) (r *Recording, err error) {
	err = f.Retry(ctx, u.String(), func() error {
		x, err := f.sendPatiently(ctx, u, nil, recorded)
		if err != nil {
			return err
		}
		if r, err = f.record(x, 0); err != nil {
			return err
		}
		if err = cmp.Or(r.Fault(), r.Cut); err != nil {
			f.Drop(u, r)
		}
		return err
	})
	return r, err
}

// Drop closes a recording that is of no use, and reports that.
func (f *Fetcher) Drop(u *url.URL, r *Recording) {
	r.Close()
	f.Report(Event{URL: u.String(), Status: r.Status, Server: archive.ServerAt(r.Payload.Fetch.Server), Size: r.Payload.Size, Dropped: true})
}

// Fault returns an error if the status tells only of the server's trouble.
func (r *Recording) Fault() error {
	if wait.Transient(r.Status) {
		return fmt.Errorf("the server answered HTTP %d", r.Status)
	}
	return nil
}

// Try makes one attempt, and records whatever response comes, even a part of one.
func (f *Fetcher) Try(ctx context.Context, req Request) (*Recording, error) {
	x, err := f.send(ctx, req.URL, req.Header, recorded)
	if err != nil {
		return nil, err
	}
	r, err := f.record(x, req.CutAt)
	if err == nil && ctx.Err() != nil && r.Cut != nil {
		r.Close()
		return nil, ctx.Err()
	}
	return r, err
}

// record closes x.
func (f *Fetcher) record(x *exchange, cutAt int64) (*Recording, error) {
	r := &Recording{Time: x.began, Status: x.response.StatusCode, Header: x.response.Header, Waited: x.health.responseTime, wire: x.wire}
	r.RetryAfter, _ = wait.RetryAfter(x.response)
	var err error
	if cutAt == 0 && !x.ended {
		err = f.CheckSize(x.response.ContentLength)
	}
	if err == nil {
		r.Payload.Size, r.Payload.SHA256, r.Cut = x.readBody(cmp.Or(cutAt, f.MaxSize))
		r.Payload.ContentType = r.Header.Get("Content-Type")
		r.Payload.Fetch, err = x.asArchived(truncationBy(r.Cut))
	}
	if errors.Is(r.Cut, errSpool) {
		err = r.Cut
	}
	if err != nil {
		x.discard()
		return nil, err
	}
	return r, x.Close()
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
		return size, sum, fmt.Errorf("the response broke off after %d bytes: %w", size, err)
	case size > limit:
		return size, sum, tooLarge(limit)
	}
	return size, sum, nil
}

type copyBuffer [32 << 10]byte

func (x *exchange) asArchived(truncated archive.Truncation) (*archive.Fetch, error) {
	fetch := &archive.Fetch{
		Request: x.request, Response: io.NewSectionReader(x.wire, x.headStart, x.conn.consumed()-x.headStart), HeadLength: x.bodyStart - x.headStart,
		Server: x.conn.peer, Status: x.response.StatusCode, Truncated: truncated, CertificateFault: x.conn.certificateFault,
	}
	if !slices.Contains(x.secrets, "Cookie") {
		return fetch, nil
	}
	// A cookie that is set for someone who has logged in is as good as the password.
	head, err := io.ReadAll(io.NewSectionReader(x.wire, x.headStart, fetch.HeadLength))
	head = blanked(head, append(x.secrets, "Set-Cookie"))
	fetch.Response, fetch.HeadLength = spliced{head, io.NewSectionReader(x.wire, x.bodyStart, x.conn.consumed()-x.bodyStart)}, int64(len(head))
	return fetch, err
}
