package tracker

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// How much longer than its file an answer may be.
const maxGrowth = 256 << 20

var errAnyName = errors.New("the site answers its URL with a fallback page, and not with the file")

// A fileRequest says how to look at a file.
type fileRequest struct {
	// site is asked for a file that it renders.
	site probe.Site
	need Need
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
	target, err := f.Root.Admit(file.Target)
	if docroot.Gone(err) {
		return file, docroot.ToUnlisted
	}
	if err != nil {
		return file, err
	}
	known, err := f.inventory.Get(file.Target)
	if err != nil {
		return file, err
	}
	l, err := f.askForFile(ctx, known, target, NeedHead)
	if err != nil || l.why == nil {
		return file, err
	}
	if f.inventory.IsLive(name) {
		if err := f.witnesses.confirmFiles(ctx, l.why, name, file.Target); err != nil {
			return file, err
		}
	}
	return file, docroot.ToUnlisted
}

// lookAtFile finds out what the public gets for a file. Its caller closes the look.
func (f *follower) lookAtFile(ctx context.Context, known inventory.Entry, file docroot.File, request fileRequest) (look, error) {
	isUntouched := known.Live() && known.Settled && known.Signature == docroot.SignatureOf(file.Info)
	if isUntouched && !known.Verbatim() && !known.Page {
		return f.lookAtDynamic(ctx, newPageLook(f, request.site, known, known))
	}
	l, err := f.askWithWitness(ctx, known, file, request.need)
	switch {
	case err != nil || l.why != nil:
		return l, err
	case !l.Verbatim():
		l.close()
		page := newPageLook(f, request.site, known, l.Entry)
		page.isStrict = l.FileSHA256 != known.FileSHA256
		return f.lookAtDynamic(ctx, page)
	case f.needsLinks(known, l.Entry):
		err = f.readLinksOfFile(&l)
	}
	return l, err
}

// askWithWitness believes bad news of a listed file only while the site is up.
func (f *follower) askWithWitness(ctx context.Context, known inventory.Entry, file docroot.File, need Need) (look, error) {
	l, err := f.askForFile(ctx, known, file, need)
	switch {
	case endsScan(err) || errors.Is(err, errUnsteady) || ctx.Err() != nil:
		return l, err
	case err != nil && (known.Live() || errors.Is(err, probe.ErrStalled)):
		if outage := f.witnesses.confirmFiles(ctx, err, known.Path); outage != nil {
			return l, outage
		}
	case l.isRefused() && known.Live():
		if outage := f.witnesses.confirmFiles(ctx, l.why, known.Path); outage != nil {
			return l, outage
		}
		// An outage may have ended between the two requests.
		return f.askForFile(ctx, known, file, need)
	}
	return l, err
}

func (f *follower) readLinksOfFile(l *look) error {
	if !links.MayHaveLinks(l.ContentType) {
		f.readLinks(&l.Sighting, l.head.Header, strings.NewReader(""))
		return nil
	}
	file, err := f.Root.Open(l.Path)
	if err != nil {
		l.close()
		return errors.Join(errUnsteady, err)
	}
	defer file.Close()
	f.readLinks(&l.Sighting, l.head.Header, file)
	return nil
}

// askForFile relates the site's answer to the file. Its caller closes the look.
func (f *follower) askForFile(ctx context.Context, known inventory.Entry, file docroot.File, need Need) (l look, err error) {
	signature := docroot.SignatureOf(file.Info)
	isUntouched := known.Live() && known.Settled && known.Signature == signature
	if !isUntouched && !mayRead(signature, need != NeedHead || f.files.isUrgent()) {
		return l, errUnsteady
	}
	l.Entry = known
	l.Deleted, l.Page, l.Unreadable = false, false, false
	l.Signature, l.Settled = signature, signature.Age() > docroot.TimeGranularity
	r := fileRead{f: f, known: known, look: &l, need: need, isUntouched: isUntouched && known.Verbatim()}
	public, err := r.run(ctx)
	if err != nil || !public {
		l.close()
		return gone(known, refusal(l.head)), err
	}
	isOwn, err := f.isOwnAnswer(ctx, known, &l)
	if err != nil || !isOwn {
		l.close()
		return gone(known, errAnyName), err
	}
	if l.Verbatim() {
		l.Volatile = false
		f.witnesses.noteSoundFile(l.Entry)
	}
	return l, nil
}

// isOwnAnswer completes a look with the digest of its file, and reports whether
// the answer counts as that file's.
func (f *follower) isOwnAnswer(ctx context.Context, known inventory.Entry, l *look) (isOwn bool, err error) {
	if l.isOnDisk || known.Live() && known.Verbatim() && known.SHA256 == l.SHA256 && l.Size > 0 {
		return true, nil
	}
	if l.FileSHA256, err = f.digestFile(l.Path, l.Signature); err != nil {
		return false, err
	}
	// An empty answer without validators could be anyone's.
	if l.Verbatim() && (l.Size > 0 || l.Validator != 0) {
		return true, nil
	}
	anything, err := f.answersAnything(ctx, l.Path)
	return !anything, err
}

// answersAnything reports whether made-up names beside a file get 200 too, as
// with try_files or a login page. Rules match on either end of a name.
func (f *follower) answersAnything(ctx context.Context, file string) (bool, error) {
	dir, name := path.Split(file)
	extension, nonsense := path.Ext(name), rand.Text()[:8]
	for _, sibling := range []string{strings.TrimSuffix(name, extension) + nonsense + extension, nonsense + name} {
		head, err := f.site.Ask(ctx, dir+sibling, nil, probe.NoBody)
		if public, err := isPublic(head, err); public || err != nil {
			return public, err
		}
	}
	return false, nil
}

func (f *follower) digestFile(name string, expected docroot.Signature) (sum digest, err error) {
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
	if info, err := file.Stat(); err != nil || docroot.SignatureOf(info) != expected {
		return sum, errUnsteady
	}
	return body.sum(), nil
}
