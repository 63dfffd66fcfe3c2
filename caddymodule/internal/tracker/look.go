package tracker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// A look is what the public gets for a path now. A function that cannot tell
// that returns an error instead.
type look struct {
	// hashing is how long its digest took, if the bytes were read for it.
	hashing time.Duration
	inventory.Sighting
	head probe.Head
	// why is what is against a path that is not to be listed.
	why error

	// content has the answer's bytes, if they were wanted and have been read.
	content *spool.Spool
	// isOnDisk says that the answer is known to be the file, and was not read.
	isOnDisk bool
}

// gone returns the look at a path that is deleted or, if a rule excludes it, withdrawn.
func gone(known inventory.Entry, why error) look {
	l := look{why: why}
	l.Entry = known
	l.Deleted, l.Unreadable = true, false
	l.Withdraw = docroot.IsExclusion(why)
	l.Hidden = known.Hidden && !l.Withdraw
	return l
}

// hasVanished reports whether the disk, and not the site, says that a file is gone.
func (l look) hasVanished() bool { return docroot.Gone(l.why) && !l.Withdraw }

// isRefused reports whether the site says so.
func (l look) isRefused() bool { return l.why != nil && !docroot.Gone(l.why) }

func (l *look) close() {
	if l.content != nil {
		l.content.Close()
		l.content = nil
	}
}

// isPublic interprets an answer, or the error that came instead. The error that
// it returns means "ask again later".
func isPublic(head probe.Head, askErr error) (bool, error) {
	if askErr != nil {
		return false, askErr
	}
	if err := head.Trouble(); err != nil {
		return false, err
	}
	return head.Status == http.StatusOK, nil
}

func refusal(head probe.Head) error {
	if head.Status == 0 {
		return errors.New("the site sends no response for it")
	}
	return fmt.Errorf("the site answers %d %s", head.Status, http.StatusText(head.Status))
}

// endsScan reports whether the error of a look is about more than one path.
func endsScan(err error) bool {
	return errors.Is(err, ErrOutage) || errors.Is(err, docroot.ErrNoRoot) || probe.Closed(err) != nil || errors.Is(err, context.Canceled)
}

// asOutage makes an ErrOutage of the other errors that are about the whole site.
func asOutage(err error) error {
	if !errors.Is(err, ErrOutage) && (errors.Is(err, docroot.ErrNoRoot) || probe.Closed(err) != nil) {
		return outagef("%w", err)
	}
	return err
}

func contentTypeOf(header http.Header) string {
	if contentType := header.Get("Content-Type"); contentType != "" {
		return contentType
	}
	return format.Unknown
}

type digest = [sha256.Size]byte

// digester measures what passes through it. It keeps its error, because
// handlers often drop those of writing.
type digester struct {
	hash        hash.Hash
	also        io.Writer
	size, limit int64
	err         error
	// hashing is the time that the hash alone has taken.
	hashing time.Duration
}

func newDigester(also io.Writer, limit int64) *digester {
	return &digester{hash: sha256.New(), also: also, limit: limit}
}

func (d *digester) Write(p []byte) (int, error) {
	d.size += int64(len(p))
	if d.size > d.limit {
		d.err = fmt.Errorf("the response does not end within %s", bytesize.Format(d.limit))
	}
	if d.err == nil && d.also != nil {
		_, d.err = d.also.Write(p)
	}
	if d.err != nil {
		return 0, d.err
	}
	began := time.Now()
	d.hash.Write(p)
	d.hashing += time.Since(began)
	return len(p), nil
}

// errOr prefers the digester's own error, which is the cause of any other.
func (d *digester) errOr(askErr error) error {
	if d.err != nil {
		return d.err
	}
	return askErr
}

// isWhole reports whether as much has come as the head announced.
func (d *digester) isWhole(head probe.Head) bool {
	stated := head.Header.Get("Content-Length")
	return stated == "" || stated == strconv.FormatInt(d.size, 10)
}

func (d *digester) sum() digest { return digest(d.hash.Sum(nil)) }
