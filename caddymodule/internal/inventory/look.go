package inventory

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/internal/format"
)

const (
	// File systems keep times as coarsely as this.
	timeGranularity = 2 * time.Second
	// How much longer than its file an answer may be.
	maxGrowth = 256 << 20
)

var (
	errUnsteady = errors.New("it changed while it was read")
	errAnyName  = errors.New("the answer is not its own, and a made-up name beside it gets one too")
)

// look finds out what the public gets for known.Path now. An error means that
// it cannot tell. If content is not nil, the answer's bytes go there.
func (f *follower) look(ctx context.Context, known Entry, content io.Writer) (Entry, Head, error) {
	at, err := f.locate(ctx, known)
	return f.lookAt(ctx, known, at, err, content)
}

// A location is a file, or else a page.
type location struct {
	file    docroot.File
	listing *listing
	found   time.Time
}

func (f *follower) lookAt(ctx context.Context, known Entry, at location, locateErr error, content io.Writer) (Entry, Head, error) {
	switch {
	case docroot.Gone(locateErr):
		return known.gone(locateErr), Head{}, nil
	case locateErr != nil:
		return known, Head{}, locateErr
	case at.listing != nil:
		return f.lookAtPage(ctx, known, *at.listing, content)
	}
	return f.lookAtFile(ctx, known, at, content)
}

// locate applies the root's rules and the sitemaps.
func (f *follower) locate(ctx context.Context, known Entry) (at location, err error) {
	at.found = time.Now()
	var listed *listing
	if f.Sitemaps != nil {
		if listed, err = f.store.listingOf(known.Path); err != nil {
			return at, err
		}
	}
	switch {
	case listed == nil && (f.WalkOff || !couldBeFile(known.Path)):
		return at, docroot.Reason("no sitemap names it")
	case couldBeFile(known.Path):
		at.file, err = f.admit(ctx, known.Path)
	default:
		if _, err = f.Root.Admit(fileOf(known.Path)); err == nil {
			err = docroot.ErrMissing
		}
	}
	if listed != nil && (errors.Is(err, docroot.ErrMissing) || errors.Is(err, docroot.Script)) {
		at.listing, err = listed, nil
	}
	return at, err
}

func (f *follower) lookAtFile(ctx context.Context, known Entry, at location, content io.Writer) (Entry, Head, error) {
	seen := known
	seen.Deleted, seen.Page, seen.Signature = false, false, signatureOf(at.file.Info)
	seen.Settled = at.found.Sub(time.Unix(0, seen.Signature.Changed)) > timeGranularity

	untouched := known.live() && known.verbatim() && known.Settled && known.Signature == seen.Signature
	body := newDigester(content, seen.Signature.Size+maxGrowth)
	skipped := false
	head, err := f.Site.Ask(ctx, known.Path, nil, func(h Head) io.Writer {
		if skipped = untouched && content == nil && known.Validator != 0 && known.Validator == h.validator(); skipped {
			return nil
		}
		return body
	})
	if public, err := head.public(cmp.Or(body.err, err)); !public {
		return known.gone(head.refusal()), head, err
	}
	if f.takeHead(&seen, head); skipped {
		return seen, head, nil
	}
	if err := seen.takeBody(head, body); err != nil {
		return known, head, err
	}
	if known.live() && known.verbatim() && known.SHA256 == seen.SHA256 && seen.Size > 0 {
		return seen, head, nil
	}
	counts, err := f.relateToFile(ctx, &seen, known)
	if !counts {
		return known.gone(errAnyName), head, err
	}
	return seen, head, nil
}

func (f *follower) takeHead(seen *Entry, head Head) {
	seen.ContentType = cmp.Or(head.Header.Get("Content-Type"), format.Unknown)
	seen.Validator, seen.Describers = head.validator(), f.Describers(seen.ContentType)
}

func (e *Entry) takeBody(head Head, body *digester) error {
	if stated := head.Header.Get("Content-Length"); stated != "" && stated != strconv.FormatInt(body.size, 10) {
		return errUnsteady
	}
	e.Size, e.SHA256 = body.size, body.sum()
	return nil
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
		err = docroot.ToUnlisted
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
	if seen.verbatim() && (seen.Size > 0 || seen.Validator != 0) {
		seen.volatility = volatility{}
		return true, nil
	}
	if anything, err := f.answersAnything(ctx, seen.Path); anything || err != nil {
		return false, err
	}
	if known.live() && known.SHA256 == seen.SHA256 {
		seen.weigh(known, f.store.wall(), false)
		return true, nil
	}
	again := newDigester(nil, seen.Signature.Size+maxGrowth)
	head, err := f.Site.Ask(ctx, seen.Path, nil, func(Head) io.Writer { return again })
	seen.weigh(known, f.store.wall(), again.sum() != seen.SHA256)
	return head.public(cmp.Or(again.err, err))
}

// answersAnything reports whether made-up names beside a file get 200 too, as
// with try_files or a login page. Rules match on either end of a name.
func (f *follower) answersAnything(ctx context.Context, file string) (bool, error) {
	dir, name := path.Split(file)
	extension, nonsense := path.Ext(name), rand.Text()[:8]
	for _, sibling := range []string{strings.TrimSuffix(name, extension) + nonsense + extension, nonsense + name} {
		head, err := f.Site.Ask(ctx, dir+sibling, nil, NoBody)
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
