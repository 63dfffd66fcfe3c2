package tracker

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
)

const (
	// A page that has changed is asked for again this much later, to see a clock in it.
	secondLookAfter = 1100 * time.Millisecond
	// So many pages or bytes at most wait for that.
	maxHeldPages, maxHeldBytes = 200, 256 << 20
	// After so many troubles in a row, a witness is asked at once.
	maxTroublesInARow = 3
)

// A pagePass asks for some of the dynamic paths, one request at a time.
type pagePass struct {
	f     *follower
	batch batch
	// redirected is told where a page that is not listed leads.
	redirected func(from string, head probe.Head) error

	held           []heldLook
	heldBytes      int64
	troublesInARow int
	// dues are saved once the sightings before them are committed.
	dues []inventory.Dynamic

	// asked counts the pages, and cost the first requests for them that were charged.
	asked, cost        int64
	failures           int
	stalled            bool
	firstFailure       string
	firstFailureReason error
}

type heldLook struct {
	page *pageLook
	due  inventory.Due
}

func (p *pagePass) run(ctx context.Context, wanted func(inventory.Dynamic) bool) error {
	defer p.dropHeld()
	err := p.f.inventory.EachDynamic(func(d inventory.Dynamic) error {
		if !wanted(d) {
			return ctx.Err()
		}
		if err := p.consider(ctx, d); err != nil {
			return err
		}
		if p.isTimeToSettle() {
			return p.settle(ctx)
		}
		return nil
	})
	if err != nil {
		return asOutage(err)
	}
	return p.settle(ctx)
}

func (p *pagePass) isTimeToSettle() bool {
	return len(p.held) >= maxHeldPages || p.heldBytes >= maxHeldBytes || p.troublesInARow >= maxTroublesInARow || len(p.dues) >= batchSize
}

func (p *pagePass) consider(ctx context.Context, d inventory.Dynamic) error {
	known, err := p.f.inventory.Get(d.Path)
	if err != nil {
		return err
	}
	page, err := p.f.beginPageLook(known)
	switch {
	case docroot.IsExclusion(err):
		p.dues = append(p.dues, inventory.Dynamic{Path: d.Path, Due: inventory.DueNever})
		return p.batch.add(ctx, known, gone(known, err).Sighting)
	case errors.Is(err, errIsFile):
		p.noteDue(d, inventory.NotDue)
		p.f.files.backlog.add(d.Path)
		return nil
	case err != nil:
		return err
	}
	page.isStrict = d.Due != inventory.NotDue
	requests := p.f.backend.requests.Load()
	page.ask(ctx)
	p.asked++
	p.cost += min(1, p.f.backend.requests.Load()-requests)
	p.countTrouble(page)
	if page.outcome == differs || page.isTrouble() {
		p.held = append(p.held, heldLook{page, d.Due})
		if page.latest != nil {
			p.heldBytes += page.latest.body.Size()
		}
		return ctx.Err()
	}
	defer page.close()
	return p.conclude(ctx, page, d.Due)
}

func (p *pagePass) countTrouble(page *pageLook) {
	switch {
	case errors.Is(page.fault, probe.ErrStalled) || endsScan(page.fault):
		p.troublesInARow, p.stalled = maxTroublesInARow, true
	case page.isTrouble():
		p.troublesInARow++
	case page.fault == nil:
		p.troublesInARow = 0
	}
}

// errIsFile is for a dynamic path that is the file worker's to look at.
var errIsFile = errors.New("its file was added, changed or removed")

// beginPageLook fails with an exclusion for a path that is not to be asked for.
func (f *follower) beginPageLook(known inventory.Entry) (*pageLook, error) {
	file, err := f.Root.Admit(sitepath.FileOf(known.Path))
	isFile := err == nil && !file.Info.IsDir() && sitepath.CouldBeFile(known.Path)
	wasFile := known.Live() && !known.Page
	switch {
	case endsScan(err), docroot.IsExclusion(err) && !errors.Is(err, docroot.Script):
		return nil, err
	case isFile && wasFile && docroot.SignatureOf(file.Info) == known.Signature:
		return newPageLook(f, renderedFiles{f.backend}, known, known), nil
	case isFile || wasFile:
		return nil, errIsFile
	}
	base := known
	base.Page, base.Publication = true, inventory.BySitemap
	if known.Live() {
		return newPageLook(f, f.backend, known, base), nil
	}
	lastmod, err := f.inventory.Lastmod(known.Path)
	if err != nil {
		return nil, err
	}
	base.FileSHA256, base.Signature = digest{}, docroot.Signature{Modified: lastmod * int64(time.Second)}
	if lastmod == 0 {
		base.Signature.Modified = time.Now().UnixNano()
	}
	return newPageLook(f, f.backend, known, base), nil
}

// settle takes the second looks, commits, and only then notes what is no longer due.
func (p *pagePass) settle(ctx context.Context) error {
	defer p.dropHeld()
	var pages []*pageLook
	for _, held := range p.held {
		pages = append(pages, held.page)
	}
	if err := p.f.takeSecondLooks(ctx, pages, secondLookAfter); err != nil {
		return err
	}
	for _, held := range p.held {
		if err := p.conclude(ctx, held.page, held.due); err != nil {
			return err
		}
	}
	if err := p.batch.flush(ctx); err != nil {
		return err
	}
	dues := p.dues
	p.dues = nil
	return p.f.inventory.SaveDynamic(dues)
}

func (p *pagePass) dropHeld() {
	for _, held := range p.held {
		held.page.close()
	}
	p.held, p.heldBytes, p.troublesInARow = nil, 0, 0
}

func (p *pagePass) conclude(ctx context.Context, page *pageLook, due inventory.Due) error {
	known := page.known
	d := inventory.Dynamic{Path: known.Path, Due: due}
	l, err := page.conclude()
	if err != nil {
		p.noteFailure(known.Path, err)
		p.noteDue(d, inventory.DueAgain)
		if !known.Live() {
			return ctx.Err()
		}
		return p.batch.add(ctx, known, unreadable(known))
	}
	next := inventory.NotDue
	if l.why != nil {
		p.f.Observer.LeftOut(known.Path, l.why)
		if err := p.redirected(known.Path, l.head); err != nil {
			return err
		}
		publication, err := p.f.inventory.PublicationOf(known.Path)
		if err != nil {
			return err
		}
		if publication != inventory.BySitemap || !page.base.Page {
			next = inventory.DueNever
		}
	}
	p.noteDue(d, next)
	return p.batch.add(ctx, known, l.Sighting)
}

func (p *pagePass) noteDue(d inventory.Dynamic, next inventory.Due) {
	if d.Due != next {
		p.dues = append(p.dues, inventory.Dynamic{Path: d.Path, Due: next})
	}
}

func (p *pagePass) noteFailure(path string, err error) {
	p.failures++
	if p.failures == 1 {
		p.firstFailure, p.firstFailureReason = sitepath.Shown(path), err
	}
}

func (p *pagePass) reportFailures() {
	if p.failures == 0 {
		p.f.notices.end(topicPages)
		return
	}
	p.f.notices.say(topicPages, slog.LevelWarn, "some pages cannot be read; their records are marked as postponed, and the next check retries them",
		"count", p.failures, "first", p.firstFailure, "error", p.firstFailureReason)
}
