package tracker

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker/answers"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/varying"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

var errSource = errors.New("the response is a script's source code")

// outcome is what the requests for a page have shown so far.
type outcome int

const (
	unchanged outcome = iota
	differs
	refused
	failed
)

// A pageLook is the one or two requests that tell whether a page has changed.
// It also serves for a file that the site renders. It must be closed.
type pageLook struct {
	f    *follower
	site probe.Site
	// base is the known entry with what is known of any file now.
	known, base inventory.Entry
	// isStrict says that the site has announced a change, so any difference is one.
	isStrict bool

	kept *answers.Kept // nil if the known entry's answer is not at hand
	// keptIsStale says that what is stored beside its body has been updated.
	keptIsStale bool

	outcome outcome
	fault   error      // why it was refused or failed
	head    probe.Head // of the last request
	asked   time.Time
	// The last two replies with the status 200.
	latest, earlier *reply
	anyName         bool
}

func newPageLook(f *follower, site probe.Site, known, base inventory.Entry) *pageLook {
	p := &pageLook{f: f, site: site, known: known, base: base}
	if known.Live() {
		p.kept = f.tracker.answers.Open(known.Path, known.SHA256)
	}
	return p
}

func (p *pageLook) close() {
	p.latest.close()
	p.earlier.close()
	if p.kept != nil {
		p.kept.Close()
	}
}

func (p *pageLook) ask(ctx context.Context) {
	var conditions http.Header
	if p.kept != nil && !p.isStrict && p.latest == nil {
		conditions = probe.Conditions(p.kept.Header, p.kept.Received)
	}
	r, err := p.f.fetch(ctx, p.site, p.known.Path, conditions)
	p.head, p.asked = r.head, r.received
	if err == nil && r.head.Status == http.StatusOK {
		p.earlier.close()
		p.earlier, p.latest = p.latest, r
		p.outcome, p.fault = p.compare(), nil
		return
	}
	r.close()
	switch {
	case err != nil:
		p.outcome, p.fault = failed, err
	case r.head.Status == http.StatusNotModified && conditions != nil:
		p.outcome, p.fault = unchanged, nil
	default:
		p.outcome, p.fault = refused, refusal(r.head)
	}
}

func (p *pageLook) compare() outcome {
	r := p.latest
	if !p.known.Live() || contentTypeOf(r.head.Header) != p.known.ContentType {
		return differs
	}
	isIdentical := r.sum == p.known.SHA256
	if isIdentical && (p.kept == nil || len(p.kept.Varying) == 0) {
		return unchanged
	}
	if p.kept == nil || p.isStrict && !isIdentical {
		return differs
	}
	p.f.tracker.parsing.Lock()
	defer p.f.tracker.parsing.Unlock()
	kept, keptFits := forComparison(p.kept.Body, p.kept.Header, p.kept.Received)
	fresh, freshFits := r.forComparison()
	if !keptFits || !freshFits {
		return differs
	}
	verdict, parts := varying.Compare(kept, p.kept.Varying, fresh)
	if verdict == varying.Changed {
		return differs
	}
	p.keptIsStale = p.keptIsStale || !slices.Equal(parts, p.kept.Varying)
	p.kept.Varying = parts
	if verdict == varying.Unsure {
		return differs
	}
	return unchanged
}

// isTrouble reports whether the first request has brought news that needs a witness.
func (p *pageLook) isTrouble() bool {
	return p.outcome == failed || p.outcome == refused && p.known.Live()
}

// needsSecondLook reports whether another request could tell more: which parts
// vary, or whether the trouble has passed.
func (p *pageLook) needsSecondLook() bool {
	switch p.outcome {
	case differs:
		return isComputed(p.head)
	case refused:
		return p.known.Live()
	case failed:
		return p.known.Live() && !p.known.Unreadable && !errors.Is(p.fault, probe.ErrStalled)
	default:
		return false
	}
}

// screen refuses a reply that is not the page's own.
func (p *pageLook) screen(ctx context.Context, standIns *standIns) {
	// Many sites answer any name with their home page.
	hadAnyName := p.kept == nil || p.kept.AnyName
	found := standIns.beside(ctx, p.site, p.known.Path)
	p.anyName = len(found.replies) > 0
	switch {
	case found.err != nil:
		p.outcome, p.fault = failed, found.err
	case hadAnyName && (p.known.Path == sitepath.Home || !p.base.Page && p.isStrict):
	case found.matches(p.f, p.known.Path, p.latest, !hadAnyName):
		p.outcome, p.fault = refused, errAnyName
	}
}

// conclude keeps the answer, and returns what was seen.
func (p *pageLook) conclude() (look, error) {
	switch {
	case p.outcome == failed:
		return look{}, p.fault
	case p.outcome == refused:
		l := gone(p.known, p.fault)
		l.head = p.head
		return l, nil
	case p.outcome == differs && p.isSource():
		return gone(p.known, errSource), nil
	}
	if why := p.excludedFileBehind(); why != nil {
		return gone(p.known, why), nil
	}
	if p.base.Page {
		p.f.witnesses.noteSoundPage(p.known.Path)
	}
	var l look
	l.Entry = p.base
	l.Deleted, l.Unreadable = false, false
	var err error
	if p.outcome == differs || p.kept == nil || p.hasNewValidators() {
		err = p.takeLatest(&l)
	} else {
		err = p.takeKept(&l)
	}
	l.Describers = p.f.Describers(l.ContentType)
	return l, err
}

func (p *pageLook) hasNewValidators() bool {
	return p.latest != nil && p.latest.sum == p.known.SHA256 && len(p.kept.Varying) == 0 &&
		p.latest.head.Validator() != probe.Head{Header: p.kept.Header}.Validator()
}

func (p *pageLook) takeLatest(l *look) error {
	r := p.latest
	l.Size, l.SHA256, l.ContentType, l.Validator = r.body.Size(), r.sum, contentTypeOf(r.head.Header), r.head.Validator()
	l.Volatile = p.earlier != nil && p.earlier.sum != r.sum
	if p.f.needsLinks(p.known, l.Entry) {
		p.f.readLinks(&l.Sighting, r.head.Header, r.body.Reader())
	}
	r.head.Header.Del("Set-Cookie")
	answer := answers.Answer{Header: r.head.Header, Received: r.received, Digest: hex.EncodeToString(r.sum[:]), Varying: p.f.learn(r, p.earlier), AnyName: p.anyName}
	if p.outcome == unchanged {
		answer.AnyName = p.kept == nil || p.kept.AnyName // no made-up name was asked for
	}
	return p.f.tracker.answers.Put(l.Path, answer, r.body.Reader())
}

func (p *pageLook) takeKept(l *look) error {
	l.Size, l.SHA256, l.ContentType, l.Validator = p.known.Size, p.known.SHA256, p.known.ContentType, p.known.Validator
	l.Volatile = p.known.Volatile || p.latest != nil && p.latest.sum != l.SHA256
	body := func() io.Reader { return io.NewSectionReader(p.kept.Body, 0, p.kept.Body.Size()) }
	if p.f.needsLinks(p.known, l.Entry) {
		p.f.readLinks(&l.Sighting, p.kept.Header, body())
	}
	if !p.keptIsStale {
		return nil
	}
	return p.f.tracker.answers.Put(l.Path, p.kept.Answer, body())
}

// isSource reports whether a script was sent in place of what it prints. One
// that is all HTML prints itself.
func (p *pageLook) isSource() bool {
	name := sitepath.FileOf(p.known.Path)
	_, err := p.f.Root.Admit(name)
	return errors.Is(err, docroot.Script) && !format.IsHTML(format.Essence(contentTypeOf(p.latest.head.Header))) && p.isFile(name)
}

// excludedFileBehind returns the rule against a file that the site answers with, as at /docs/ or /about.
func (p *pageLook) excludedFileBehind() error {
	if !p.base.Page {
		return nil
	}
	for _, alias := range sitepath.AliasesAt(sitepath.FileOf(p.known.Path)) {
		if _, err := p.f.Root.Admit(alias.File); docroot.IsExclusion(err) && p.isFile(alias.File) {
			return err
		}
	}
	return nil
}

// isFile reports whether the page's bytes are those of a file.
func (p *pageLook) isFile(name string) bool {
	size, sum := p.known.Size, p.known.SHA256
	if p.latest != nil {
		size, sum = p.latest.body.Size(), p.latest.sum
	}
	info, err := os.Stat(p.f.Root.OSPath(name))
	if err != nil || p.f.Root.Dir == "" || !info.Mode().IsRegular() || info.Size() != size {
		return false
	}
	own, err := p.f.digestFile(name, docroot.SignatureOf(info))
	return err == nil && own == sum
}
