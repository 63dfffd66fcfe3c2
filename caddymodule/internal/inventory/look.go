package inventory

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"hash/fnv"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/internal/format"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

const (
	// File systems keep times as coarsely as this.
	timeGranularity = 2 * time.Second
	// How much longer than its file an answer may be.
	maxGrowth = 256 << 20
)

var errUnsteady = errors.New("the file changed while it was read")

// look finds out what the public gets for known.Path now. An error means that
// it cannot tell. If content is not nil, the answer's bytes go there.
func (f *follower) look(ctx context.Context, known Entry, content io.Writer) (Entry, Head, error) {
	gone := known
	gone.Deleted = true

	started := time.Now()
	file, err := f.admit(ctx, known.Path)
	if docroot.Gone(err) {
		return gone, Head{}, nil
	} else if err != nil {
		return known, Head{}, err
	}
	seen := known
	seen.Deleted, seen.Signature = false, signatureOf(file.Info)
	seen.Settled = started.Sub(time.Unix(0, seen.Signature.Changed)) > timeGranularity

	untouched := known.live() && known.verbatim() && known.Settled && known.Signature == seen.Signature
	body := newDigester(content, seen.Signature.Size+maxGrowth)
	skipped := false
	head, err := f.Site.Ask(ctx, known.Path, func(h Head) io.Writer {
		if skipped = untouched && content == nil && known.Validator != 0 && known.Validator == h.validator(); skipped {
			return nil
		}
		return body
	})
	if public, err := head.public(cmp.Or(body.err, err)); !public {
		return gone, head, err
	}
	seen.ContentType = cmp.Or(head.Header.Get("Content-Type"), format.Unknown)
	seen.Validator, seen.Describers = head.validator(), f.Site.Describers(seen.ContentType)
	if skipped {
		return seen, head, nil
	}
	if stated := head.Header.Get("Content-Length"); stated != "" && stated != strconv.FormatInt(body.size, 10) {
		return known, head, errUnsteady
	}
	seen.Size, seen.SHA256 = body.size, body.sum()
	if known.live() && known.verbatim() && known.SHA256 == seen.SHA256 && seen.Size > 0 {
		return seen, head, nil
	}
	counts, err := f.relateToFile(ctx, &seen, known)
	if !counts {
		return gone, head, err
	}
	return seen, head, nil
}

// admit applies the root's rules. A symlink to something private is private,
// although the site would serve it.
func (f *follower) admit(ctx context.Context, name string) (docroot.File, error) {
	file, err := f.Root.Admit(name)
	switch {
	case err != nil:
		return file, err
	case file.Info.IsDir():
		return file, docroot.ErrMissing
	case file.Target == "" || file.Target == name:
		return file, nil
	}
	target, _, err := f.store.Get(file.Target)
	if err == nil {
		target, _, err = f.look(ctx, target, nil)
	}
	if err == nil && target.Deleted {
		err = docroot.ErrLeftOut
	}
	return file, err
}

// relateToFile completes seen with the digest of its file, and reports whether
// the answer counts as that file's.
func (f *follower) relateToFile(ctx context.Context, seen *Entry, known Entry) (counts bool, err error) {
	if seen.FileSHA256, err = f.digestFile(seen.Path, seen.Signature); err != nil {
		return false, err
	}
	// An empty answer without validators could be anyone's.
	if seen.Volatile = false; seen.verbatim() && (seen.Size > 0 || seen.Validator != 0) {
		return true, nil
	}
	if anything, err := f.answersAnything(ctx, seen.Path); anything || err != nil {
		return false, err
	}
	if known.live() && !known.Volatile && known.SHA256 == seen.SHA256 {
		return true, nil
	}
	again := newDigester(nil, seen.Signature.Size+maxGrowth)
	head, err := f.Site.Ask(ctx, seen.Path, func(Head) io.Writer { return again })
	seen.Volatile = again.sum() != seen.SHA256
	return head.public(cmp.Or(again.err, err))
}

// answersAnything reports whether made-up names beside a file get 200 too, as
// with try_files or a login page. Rules match on either end of a name.
func (f *follower) answersAnything(ctx context.Context, file string) (bool, error) {
	dir, name := path.Split(file)
	extension, nonsense := path.Ext(name), rand.Text()[:8]
	for _, sibling := range []string{strings.TrimSuffix(name, extension) + nonsense + extension, nonsense + name} {
		head, err := f.Site.Ask(ctx, dir+sibling, func(Head) io.Writer { return nil })
		if public, err := head.public(err); public || err != nil {
			return public, err
		}
	}
	return false, nil
}

func (f *follower) digestFile(name string, expected signature) (sum [sha256.Size]byte, err error) {
	file, err := f.Root.Open(name)
	if err != nil {
		return sum, err
	}
	defer file.Close()
	body := newDigester(nil, expected.Size)
	if _, err := io.CopyN(body, file, expected.Size); err != nil {
		return sum, errors.Join(errUnsteady, err)
	}
	// This also vouches for the answer, which was read after expected was taken.
	if info, err := file.Stat(); err != nil || signatureOf(info) != expected {
		return sum, errUnsteady
	}
	return body.sum(), nil
}

// public interprets an answer, or the error that came instead. The error that
// it returns means "ask again later".
func (h Head) public(askErr error) (bool, error) {
	switch {
	case askErr != nil:
		return false, askErr
	case wait.Transient(h.Status):
		return false, fmt.Errorf("the site answered %d", h.Status)
	}
	return h.Status == http.StatusOK, nil
}

func (h Head) validator() uint64 {
	if h.Header.Get("Etag") == "" && h.Header.Get("Last-Modified") == "" {
		return 0
	}
	sum := fnv.New64a()
	for _, name := range []string{"Etag", "Last-Modified", "Content-Length", "Content-Encoding"} {
		_, _ = io.WriteString(sum, h.Header.Get(name)+"\n") // a hash cannot fail
	}
	return sum.Sum64()
}

// digester measures what passes through it. It keeps its error, because
// handlers often drop those of writing.
type digester struct {
	hash        hash.Hash
	also        io.Writer
	size, limit int64
	err         error
}

func newDigester(also io.Writer, limit int64) *digester {
	return &digester{hash: sha256.New(), also: also, limit: limit}
}

func (d *digester) Write(p []byte) (int, error) {
	if d.size += int64(len(p)); d.size > d.limit {
		d.err = errors.New("the answer is over 256 MiB longer than its file")
	}
	if d.err == nil && d.also != nil {
		_, d.err = d.also.Write(p)
	}
	if d.err != nil {
		return 0, d.err
	}
	return d.hash.Write(p)
}

func (d *digester) sum() [sha256.Size]byte { return [sha256.Size]byte(d.hash.Sum(nil)) }
