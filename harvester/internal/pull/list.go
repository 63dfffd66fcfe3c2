package pull

import (
	"context"
	"errors"
	"fmt"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// list reads one list to its end and moves the mark. It reports whether it went
// on from the token of an earlier harvest.
func (p *Pull) list(ctx context.Context, s Selection) (resumed bool, err error) {
	progress, err := p.Archive.Pulls.Progress(ctx, p.Endpoint.URL(), s.Set)
	if err != nil {
		return false, err
	}
	isRolledBack := crate.InGap(p.Endpoint.header, progress.Mark)
	lostBasis := !progress.Mark.IsZero() && (progress.Basis != p.basis || isRolledBack)
	p.lostBasis = p.lostBasis || lostBasis
	plan := makePlan(s, p.format.Prefix, p.Endpoint.identity.Granularity, progress, lostBasis)
	p.announce(plan)
	if u := progress.Unfinished; u != nil && u.Basis == p.basis && u.Request == plan.String() {
		resumed = u.Token != ""
		p.Observer.Notice(fmt.Sprintf("resuming an interrupted harvest at record %d of its list; nothing is stored twice", u.Records+1))
	} else {
		progress.Unfinished = &pulls.UnfinishedList{Basis: p.basis, Request: plan.String(), FirstHarvest: p.Archive.RunID()}
	}
	place := progress.Unfinished
	if p.recheckBefore = 0; plan.recheck {
		p.recheckBefore = place.FirstHarvest
	}
	saved := place.Token
	err = p.pages(ctx, plan.query, progress)
	// Not every server says properly that a token has expired, and a saved one
	// must not block all later harvests.
	if errors.Is(err, oaipmh.BadResumptionToken) || resumed && place.Token == saved && isRefusal(err) {
		p.Observer.Notice("the server no longer knows its resumption token, so the list starts again")
		place.Token, place.Records, resumed = "", 0, false
		err = p.pages(ctx, plan.query, progress)
	}
	if err != nil {
		return resumed, err
	}
	withdrawals := p.Endpoint.header.Get(crate.WithdrawalsHeader)
	switch {
	case plan.whole():
		// Absence alone proves nothing, so these are asked for by name.
		p.Archive.Pulls.MarkUnseenPending(p.Endpoint.URL(), s.Set, place.FirstHarvest)
		progress.Withdrawals = withdrawals
	case withdrawals != progress.Withdrawals && !lostBasis && !progress.Mark.IsZero():
		if err := p.findWithdrawn(ctx, s.Set); err != nil {
			return resumed, err
		}
		progress.Withdrawals = withdrawals
	}
	return resumed, p.Archive.Pulls.SaveProgress(ctx, p.Endpoint.URL(), s.Set, plan.progressAfter(progress, p.basis, place.Began))
}

// findWithdrawn compares the records that are held with those that are still
// listed. The archive keeps the others, but no longer takes them to be unchanged.
func (p *Pull) findWithdrawn(ctx context.Context, set string) error {
	list := p.Endpoint.client.ListIdentifiers(oaipmh.Query{Prefix: p.format.Prefix, Set: set})
	err := p.retry(ctx, func() error {
		return list.Each(ctx, func(r *oaipmh.Received) error {
			p.Archive.Pulls.MarkListed(p.Endpoint.URL(), r.Identifier)
			return p.Archive.Checkpoint(ctx)
		})
	})
	if err == nil {
		p.Archive.Pulls.MarkUnseenWithdrawn(p.Endpoint.URL(), set)
	}
	return err
}

func isRefusal(err error) bool {
	_, byProtocol := errors.AsType[oaipmh.Code](err)
	_, byStatus := errors.AsType[*oaipmh.StatusError](err)
	return byProtocol || byStatus
}

func (p *Pull) announce(plan plan) {
	if plan.lostBasis {
		p.Observer.Notice("the server's state, address or format is not that of the last harvest, so its dates cannot be built on")
	}
	text := "pulling " + p.Endpoint.URL() + " as " + plan.query.Prefix
	for _, bound := range [][2]string{{"set", plan.query.Set}, {"from", plan.query.From.String()}, {"until", plan.query.Until.String()}} {
		if bound[1] != "" {
			text += ", " + bound[0] + " " + bound[1]
		}
	}
	p.Observer.Notice(text)
}

func (p *Pull) showProgress() { p.Observer.Advanced(p.listed-p.references.count, p.listSize) }

// pages saves its place in progress.Unfinished before each page.
func (p *Pull) pages(ctx context.Context, q oaipmh.Query, progress pulls.Progress) error {
	place, list := progress.Unfinished, p.Endpoint.client.ListRecords(q)
	if place.Token != "" {
		list.Resume(place.Token)
	}
	for !list.Done() {
		if err := p.Archive.Pulls.SaveProgress(ctx, p.Endpoint.URL(), q.Set, progress); err != nil {
			return err
		}
		if p.Gate.Spent() {
			return ErrSpent
		}
		var info oaipmh.PageInfo
		err := p.retry(ctx, func() (err error) {
			p.listed = place.Records
			info, err = list.NextPage(ctx, func(r *oaipmh.Received) error {
				p.listed, p.listSize = p.listed+1, list.Size()
				defer p.showProgress()
				return p.receive(ctx, r)
			})
			// What came before a break is kept, and the next attempt must see it.
			return errors.Join(err, fetch.Permanent(p.fetchReferences(ctx)), p.Archive.AwaitCommit(ctx))
		})
		if err != nil {
			return err
		}
		if place.Token == "" {
			place.Began = info.ResponseDate
		}
		place.Token, place.Records = info.Token, p.listed
	}
	return nil
}
