package tracker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

var (
	// ErrPostponed means that an entry cannot be read just now. It has been
	// stamped anew, so whoever goes without it finds it in their next list.
	ErrPostponed = errors.New("cannot be read just now")
	// ErrWithdrawn means that an entry has just left the lists.
	ErrWithdrawn = errors.New("it is no longer listed")

	errOvertaken = errors.New("it keeps changing")
	errLastCheck = errors.New("its request failed in the last page check")
)

// MaxSpooled is the size of the largest answer that is held for a reader.
const MaxSpooled = 4 << 30

const readAttempts = 3

// Need is how much of a resource its reader wants.
type Need int

// The needs, from the least.
const (
	NeedHead Need = iota
	// NeedContent is for describing it. The content may be the file itself, if
	// the site is known to answer with that.
	NeedContent
	// NeedBytes is for sending it. They are those that the site answers with.
	NeedBytes
)

// ReadOptions say how to read an entry.
type ReadOptions struct {
	Need Need
	// Checked says that it comes from a list, so a page has just been asked for.
	Checked bool
}

// Reading is an entry as the site answers for it now. It may turn out Deleted.
type Reading struct {
	inventory.Entry
	Head probe.Head
	// Content holds the bytes that Size and SHA256 describe, if they were needed,
	// and the entry is neither deleted nor far larger than it was listed.
	Content io.ReaderAt
	// Spool is the same, unless Content is the file itself.
	Spool *spool.Spool
	// SHA256Time is zero if the digest was known, and not taken for this reading.
	SHA256Time time.Duration

	file *steadyFile
}

// Close frees the content.
func (r Reading) Close() {
	if r.Spool != nil {
		r.Spool.Close()
	}
	if r.file != nil {
		r.file.close()
	}
}

// Read asks the site for a listed entry. With ErrPostponed, the Reading has the
// entry as it has been stamped anew. Its caller closes it.
func (t *Tracker) Read(ctx context.Context, listed inventory.Entry, options ReadOptions) (Reading, error) {
	var failure error
	for range readAttempts {
		if listed.Deleted {
			return Reading{Entry: listed}, nil
		}
		f := t.follower.Load()
		reading, err := f.read(ctx, listed, options)
		if err == nil {
			return reading, nil
		}
		isReplaced := f != t.follower.Load()
		failure = asOutage(err)
		if ctx.Err() != nil || errors.Is(failure, ErrOutage) && !isReplaced {
			return Reading{}, errors.Join(failure, ctx.Err())
		}
		if listed, err = t.inventory.Get(listed.Path); err != nil {
			return Reading{}, err
		}
		if !listed.Listed() {
			return Reading{}, ErrWithdrawn
		}
		if !isReplaced && !errors.Is(failure, errUnsteady) && !errors.Is(failure, errOvertaken) {
			break
		}
	}
	return t.postpone(ctx, listed, failure)
}

func (t *Tracker) postpone(ctx context.Context, listed inventory.Entry, cause error) (Reading, error) {
	if listed.Deleted {
		return Reading{Entry: listed}, nil
	}
	// If this is overtaken, that other change has given it the new stamp.
	if _, err := t.inventory.Commit(ctx, []inventory.Sighting{unreadable(listed)}); err != nil {
		return Reading{}, err
	}
	stamped, err := t.inventory.Get(listed.Path)
	if err != nil {
		return Reading{}, err
	}
	if !stamped.Listed() {
		return Reading{}, ErrWithdrawn
	}
	return Reading{Entry: stamped}, fmt.Errorf("%w: %w", ErrPostponed, cause)
}

func (f *follower) read(ctx context.Context, known inventory.Entry, options ReadOptions) (r Reading, err error) {
	if known.Verbatim() {
		r, err = f.readFile(ctx, known, options.Need)
	} else {
		r, err = f.readDynamic(ctx, known, options)
	}
	if err == nil {
		err = f.life.Err()
	}
	if err != nil {
		r.Close()
	}
	return r, err
}

func (f *follower) readFile(ctx context.Context, known inventory.Entry, need Need) (Reading, error) {
	l, err := f.lookAtFileToRead(ctx, known, need)
	if err != nil {
		return Reading{}, err
	}
	r := Reading{Head: l.head, Spool: l.content, SHA256Time: l.hashing}
	if r.Entry, err = f.commitLook(known, l); err != nil || r.Deleted {
		return r, err
	}
	switch {
	case !r.Verbatim():
		return f.readKept(r.Entry, need)
	case l.content != nil:
		r.Content = l.content
	case l.isOnDisk && need == NeedContent:
		r.file = &steadyFile{root: f.Root, path: r.Path, signature: l.Signature}
		r.Content = r.file
	}
	return r, nil
}

func (f *follower) lookAtFileToRead(ctx context.Context, known inventory.Entry, need Need) (look, error) {
	file, err := f.admit(ctx, known.Path)
	if err == nil {
		return f.lookAtFile(ctx, known, file, fileRequest{site: f.site, need: need})
	}
	if !docroot.Gone(err) {
		return look{}, err
	}
	if l := gone(known, err); !l.hasVanished() {
		return l, nil
	}
	// The file worker knows a deletion from a deployment.
	f.files.vanished.add(known.Path)
	if err := f.files.catchUp(ctx); err != nil {
		return look{}, err
	}
	return look{}, errOvertaken
}

// readDynamic sends what the last check was given, if that will do.
func (f *follower) readDynamic(ctx context.Context, known inventory.Entry, options ReadOptions) (Reading, error) {
	isSpared := options.Checked || !f.tracker.allowance.coversARecord()
	if isSpared && known.Unreadable && known.Page {
		return Reading{}, errLastCheck
	}
	if !known.Unreadable && (isSpared || f.checker.check.pagesAreVouchedFor(ctx)) {
		if r, err := f.readKept(known, options.Need); err == nil {
			return r, nil
		}
	}
	if now, err := f.inventory.Get(known.Path); err != nil || now.Order != known.Order {
		return Reading{}, errors.Join(errOvertaken, err)
	}
	page, err := f.beginPageLook(known)
	var l look
	switch {
	case errors.Is(err, errIsFile):
		return f.readFile(ctx, known, options.Need)
	case docroot.IsExclusion(err):
		l, err = gone(known, err), nil
	case err == nil:
		l, err = f.lookAtDynamic(ctx, page)
	}
	if err != nil {
		return Reading{}, err
	}
	seen, err := f.commitLook(known, l)
	if err != nil || seen.Deleted {
		return Reading{Entry: seen}, err
	}
	return f.readKept(seen, options.Need)
}

// readKept fails with errOvertaken if the kept answer is not the entry's.
func (f *follower) readKept(e inventory.Entry, need Need) (Reading, error) {
	kept := f.tracker.answers.Open(e.Path, e.SHA256)
	if kept == nil {
		return Reading{}, errOvertaken
	}
	defer kept.Close()
	r := Reading{Entry: e, Head: probe.Head{Status: http.StatusOK, Header: kept.Header}}
	if need == NeedHead {
		return r, nil
	}
	r.Spool = f.tracker.spools.New()
	r.Content = r.Spool
	body := newDigester(r.Spool, maxPageSize)
	if _, err := io.Copy(body, kept.Body); err != nil {
		r.Close()
		return Reading{}, err
	}
	if body.sum() != e.SHA256 {
		r.Close()
		return Reading{}, errors.Join(errOvertaken, f.tracker.answers.Remove(e.Path))
	}
	r.SHA256Time = body.hashing
	return r, nil
}

// commitLook returns what was seen, with the place that it has in the lists.
func (f *follower) commitLook(known inventory.Entry, l look) (inventory.Entry, error) {
	seen := l.Entry
	if !known.ChangedIn(seen) && !l.Withdraw {
		return seen, nil
	}
	if err := f.commit(f.life, l.Sighting); err != nil {
		return seen, err
	}
	if len(l.Links) > 0 {
		f.files.backlog.flush()
	}
	stored, err := f.inventory.Get(seen.Path)
	if err == nil && (!stored.Listed() || stored.ChangedIn(seen)) {
		err = errOvertaken
	}
	seen.Order, seen.Revised = stored.Order, stored.Revised
	return seen, err
}
