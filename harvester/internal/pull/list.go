package pull

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/internal/web/stateheader"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// An oaiPuller reads the lists of an OAI-PMH repository, and saves its progress.
type oaiPuller struct {
	endpoint  *Endpoint
	selection Selection
	format    oaipmh.Format
	basis     pulls.Basis

	fetcher    *fetch.Fetcher
	archive    *archivestore.Writer
	gate       Gate
	observer   Observer
	store      *recordStore
	receiver   *receiver
	downloader *downloader

	// lostBasis says that the server has lost its record of what it deleted.
	lostBasis bool
}

func newOAIPuller(p *Pull, store *recordStore, downloader *downloader) *oaiPuller {
	identity := p.Endpoint.identity
	return &oaiPuller{
		endpoint:   p.Endpoint,
		selection:  p.Selection,
		format:     store.format,
		basis:      pulls.Basis{StateID: crate.FindStateID(identity.Descriptions), BaseURL: identity.BaseURL, Format: family(store.format)},
		fetcher:    p.Fetcher,
		archive:    p.Archive,
		gate:       p.Gate,
		observer:   p.Observer,
		store:      store,
		receiver:   newReceiver(p, store, downloader),
		downloader: downloader,
	}
}

func (o *oaiPuller) run(ctx context.Context) error {
	resumed, err := o.list(ctx, o.selection)
	if err != nil {
		return err
	}
	// Records on the pages that were read before the interruption may have changed since.
	if resumed && o.selection.From.IsZero() && o.selection.Until.IsZero() {
		if _, err := o.list(ctx, Selection{Set: o.selection.Set}); err != nil {
			return err
		}
	}
	pending := retrier{endpoint: o.endpoint, archive: o.archive, gate: o.gate, store: o.store, request: o.getRecord, postponed: o.receiver.postponed}
	return pending.run(ctx, o.selection.Set)
}

// list reads one list to its end and moves the mark. It reports whether it resumed
// from the token of an earlier harvest.
func (o *oaiPuller) list(ctx context.Context, s Selection) (resumed bool, err error) {
	progress, err := o.archive.Pulls.Progress(ctx, o.store.key, s.Set)
	if err != nil {
		return false, err
	}
	isRolledBack := stateheader.InGap(o.endpoint.header, progress.Mark)
	lostBasis := !progress.Mark.IsZero() && (progress.Basis != o.basis || isRolledBack)
	o.lostBasis = o.lostBasis || lostBasis
	plan := makePlan(s, o.format.Prefix, o.endpoint.identity.Granularity, o.overlap(), progress, lostBasis)
	o.announce(plan)

	place := o.startingPlace(plan, progress.Unfinished)
	progress.Unfinished = place
	o.store.recheckBefore = 0
	if plan.recheck {
		o.store.recheckBefore = place.FirstHarvest
	}
	savedToken := place.Token
	resumed = savedToken != ""
	err = o.readPages(ctx, plan.query, progress)
	// Not every server says properly that a token has expired, and a saved one
	// must not block all later harvests.
	if errors.Is(err, oaipmh.BadResumptionToken) || resumed && place.Token == savedToken && isRefusal(err) {
		o.observer.Notice("the server no longer knows its resumption token, so the list starts again")
		place.Token = ""
		place.Records = 0
		resumed = false
		err = o.readPages(ctx, plan.query, progress)
	}
	if err != nil {
		err = o.goAround(ctx, plan, progress, err)
	}
	if err != nil {
		return resumed, err
	}
	return resumed, o.finishList(ctx, plan, progress)
}

// overlap allows for software such as DSpace, which shows a record some time after its datestamp.
func (o *oaiPuller) overlap() time.Duration {
	if o.store.isSheaf {
		return 0
	}
	return 48 * time.Hour
}

// startingPlace returns the unfinished list if it is the planned one, or else a new one.
func (o *oaiPuller) startingPlace(plan plan, unfinished *pulls.UnfinishedList) *pulls.UnfinishedList {
	if unfinished == nil || unfinished.Basis != o.basis || unfinished.Request != plan.String() {
		return &pulls.UnfinishedList{Basis: o.basis, Request: plan.String(), FirstHarvest: o.archive.RunID()}
	}
	o.observer.Notice(fmt.Sprintf("resuming an interrupted harvest at record %d of its list; nothing is stored twice", unfinished.Records+1))
	return unfinished
}

// finishList handles the records that a list lacked, and moves the mark.
func (o *oaiPuller) finishList(ctx context.Context, plan plan, progress pulls.Progress) error {
	set := plan.query.Set
	withdrawals := o.endpoint.header.Get(stateheader.Withdrawals)
	switch {
	case plan.whole():
		// Absence alone proves nothing, so these are requested by their identifiers.
		o.archive.Pulls.MarkUnseenPending(o.store.key, set, progress.Unfinished.FirstHarvest)
		progress.Withdrawals = withdrawals
	case withdrawals != progress.Withdrawals && !plan.lostBasis && !progress.Mark.IsZero():
		if err := o.findWithdrawn(ctx, set); err != nil {
			return err
		}
		progress.Withdrawals = withdrawals
	}
	return o.archive.Pulls.SaveProgress(ctx, o.store.key, set, plan.progressAfter(progress, o.basis, progress.Unfinished.Began))
}

// findWithdrawn compares the stored records with those that are still
// listed. The archive keeps the others, but no longer assumes that they are unchanged.
func (o *oaiPuller) findWithdrawn(ctx context.Context, set string) error {
	list := o.endpoint.client.ListIdentifiers(oaipmh.Query{Prefix: o.format.Prefix, Set: set})
	err := retry(ctx, o.fetcher, o.endpoint, func() error {
		return list.Each(ctx, func(r *oaipmh.Received) error {
			o.archive.Pulls.MarkListed(o.store.key, r.Identifier)
			return o.archive.Checkpoint(ctx)
		})
	})
	if err == nil {
		o.archive.Pulls.MarkUnseenWithdrawn(o.store.key, set)
	}
	return err
}

func isRefusal(err error) bool {
	_, byProtocol := errors.AsType[oaipmh.Code](err)
	_, byStatus := errors.AsType[*oaipmh.StatusError](err)
	return byProtocol || byStatus
}

func (o *oaiPuller) announce(plan plan) {
	if plan.lostBasis {
		o.observer.Notice("the server's state, address or format has changed since the last harvest, so an incremental harvest is not possible")
	}
	parts := []string{"pulling " + o.endpoint.URL() + " as " + plan.query.Prefix}
	if plan.query.Set != "" {
		parts = append(parts, "set "+plan.query.Set)
	}
	if !plan.query.From.IsZero() {
		parts = append(parts, "from "+plan.query.From.String())
	}
	if !plan.query.Until.IsZero() {
		parts = append(parts, "until "+plan.query.Until.String())
	}
	o.observer.Notice(strings.Join(parts, ", "))
}

// readPages saves its place in progress.Unfinished before each page.
func (o *oaiPuller) readPages(ctx context.Context, q oaipmh.Query, progress pulls.Progress) error {
	place := progress.Unfinished
	list := o.endpoint.client.ListRecords(q)
	list.Unidentified = func(r *oaipmh.Received) error { return o.receiver.receive(ctx, r) }
	counter := o.downloader.counter
	if place.Token != "" {
		list.Resume(place.Token)
	}
	for !list.Done() {
		if err := o.archive.Pulls.SaveProgress(ctx, o.store.key, q.Set, progress); err != nil {
			return err
		}
		if o.gate.Spent() {
			return ErrSpent
		}
		var info oaipmh.PageInfo
		err := retry(ctx, o.fetcher, o.endpoint, func() (err error) {
			counter.listed = place.Records
			info, err = list.NextPage(ctx, func(r *oaipmh.Received) error {
				counter.listed++
				counter.total = list.Size()
				defer counter.report()
				return o.receiver.receive(ctx, r)
			})
			// What came before an error is kept, and the next attempt must see it.
			return errors.Join(err, fetch.Permanent(o.downloader.downloadQueued(ctx)), o.archive.AwaitCommit(ctx))
		})
		if err != nil {
			return err
		}
		if place.Token == "" {
			place.Began = info.ResponseDate
		}
		place.Token = info.Token
		place.Records = counter.listed
	}
	return nil
}

func (o *oaiPuller) getRecord(ctx context.Context, identifier string) error {
	if strings.HasPrefix(identifier, unidentified) {
		return o.withdraw(ctx, identifier)
	}
	err := retry(ctx, o.fetcher, o.endpoint, func() error {
		return o.endpoint.client.GetRecord(ctx, identifier, o.format.Prefix, func(r *oaipmh.Received) error { return o.receiver.receive(ctx, r) })
	})
	if errors.Is(err, oaipmh.IDDoesNotExist) {
		return o.handleUnknown(ctx, identifier)
	}
	if errors.Is(err, oaipmh.CannotDisseminateFormat) && !o.store.isSheaf { // the item no longer has this format
		return o.withdraw(ctx, identifier)
	}
	return errors.Join(err, o.downloader.downloadQueued(ctx))
}

func (o *oaiPuller) withdraw(ctx context.Context, identifier string) error {
	o.archive.Pulls.MarkWithdrawn(o.store.key, identifier)
	return o.archive.Checkpoint(ctx)
}

// handleUnknown marks a record that the server does not know as withdrawn or as deleted.
func (o *oaiPuller) handleUnknown(ctx context.Context, identifier string) error {
	latest, err := o.store.latest(ctx, identifier)
	if err != nil {
		return err
	}
	if latest == nil || !o.isStillServed(ctx, latest.URL) {
		return o.store.storeVanished(ctx, identifier)
	}
	return o.withdraw(ctx, identifier)
}

// isStillServed tells a resource that a Sheaf endpoint has withdrawn from one that
// is gone. Some sites answer any name, so after a restore the bytes must match too.
func (o *oaiPuller) isStillServed(ctx context.Context, address string) bool {
	target := o.endpoint.authority.admit(address)
	if o.basis.StateID == "" || target == nil {
		return false
	}
	got, err := o.fetcher.Fetch(ctx, target)
	if err != nil {
		return false
	}
	defer o.fetcher.Drop(target, got)
	if got.Status != http.StatusOK || !o.lostBasis {
		return got.Status == http.StatusOK
	}
	isSame, _ := o.archive.Captures.HasPayload(ctx, address, got.Payload.SHA256) // the next write meets the same error
	return isSame
}
