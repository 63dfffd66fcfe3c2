package fetch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/internal/bytesize"
	"github.com/sheaf-archive/sheaf/internal/spool"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// ErrOverLimit means that a resource is larger or slower than is allowed.
var ErrOverLimit = errors.New("over the limit")

// Recording is a finished exchange, as it crossed the wire.
type Recording struct {
	Time    time.Time
	Server  netip.Addr
	Request []byte
	// Response begins with HeadLength bytes of status line and headers.
	Response   *io.SectionReader
	HeadLength int64

	Status int
	Header http.Header
	// Size and SHA256 are those of the body without its chunk framing.
	Size   int64
	SHA256 [sha256.Size]byte

	wire *spool.Spool
}

// Close frees Response.
func (r *Recording) Close() { r.wire.Close() }

// CheckSize returns ErrOverLimit for a resource that is too large to take.
func (f *Fetcher) CheckSize(size int64) error {
	if f.MaxSize > 0 && size > f.MaxSize {
		return Permanent(fmt.Errorf("%w of %s set by --max-file-size", ErrOverLimit, bytesize.Format(f.MaxSize)))
	}
	return nil
}

// Limited returns a writer to w that fails once a resource is too large.
func (f *Fetcher) Limited(w io.Writer) io.Writer { return &limitedWriter{fetcher: f, to: w} }

type limitedWriter struct {
	fetcher *Fetcher
	to      io.Writer
	size    int64
}

func (l *limitedWriter) Write(p []byte) (int, error) {
	l.size += int64(len(p))
	if err := l.fetcher.CheckSize(l.size); err != nil {
		return 0, err
	}
	return l.to.Write(p)
}

// Fetch gets and records one URL. It retries broken responses and server
// errors, and follows no redirect.
func (f *Fetcher) Fetch(ctx context.Context, u *url.URL) (recording *Recording, err error) {
	err = f.Retry(ctx, u.String(), func() (err error) {
		recording, err = f.fetchOnce(ctx, u)
		return err
	})
	return recording, err
}

func (f *Fetcher) fetchOnce(ctx context.Context, u *url.URL) (*Recording, error) {
	x, err := f.sendPatiently(ctx, u, nil, true)
	if err != nil {
		return nil, err
	}
	r := &Recording{
		Time: time.Now(), Server: x.conn.peer, Request: x.request, HeadLength: x.bodyStart - x.headStart,
		Status: x.response.StatusCode, Header: x.response.Header, wire: x.wire,
	}
	if r.Status >= http.StatusInternalServerError || wait.Busy(r.Status) {
		err = fmt.Errorf("the server answered HTTP %d", r.Status)
	} else if err = f.CheckSize(x.response.ContentLength); err == nil {
		err = f.readBody(x, r)
	}
	if err != nil {
		x.discard()
		return nil, err
	}
	r.Response = io.NewSectionReader(x.wire, x.headStart, x.conn.consumed()-x.headStart)
	return r, x.Close()
}

func (f *Fetcher) readBody(x *exchange, r *Recording) (err error) {
	inTime := func() bool { return true }
	if f.MaxTime > 0 {
		inTime = time.AfterFunc(f.MaxTime, x.conn.close).Stop
	}
	hash := sha256.New()
	r.Size, err = io.Copy(f.Limited(hash), x)
	hash.Sum(r.SHA256[:0])
	if !inTime() {
		return Permanent(fmt.Errorf("%w of %s set by --max-fetch-time", ErrOverLimit, f.MaxTime))
	}
	return err
}
