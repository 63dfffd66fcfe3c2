package pull

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// goAround handles a list that has broken off. Other software may fail for good at
// the page that holds one bad record, so the rest are then requested one by one.
func (o *oaiPuller) goAround(ctx context.Context, plan plan, progress pulls.Progress, cause error) error {
	place := progress.Unfinished
	if errors.Is(cause, oaipmh.ErrTokenLoop) || errors.Is(cause, oaipmh.ErrEndlessList) {
		// To resume at that token would never get any further.
		progress.Unfinished = nil
		return errors.Join(cause, o.archive.Pulls.SaveProgress(ctx, o.store.key, plan.query.Set, progress))
	}
	if o.store.isSheaf || !isBrokenPage(cause) || endsPull(ctx, cause) {
		return cause
	}
	list := o.endpoint.client.ListIdentifiers(plan.query)
	list.Unidentified = func(*oaipmh.Received) error { return nil } // it cannot be requested
	began := place.Began
	for !list.Done() {
		err := retry(ctx, o.fetcher, o.endpoint, func() error {
			info, err := list.NextPage(ctx, func(r *oaipmh.Received) error { return o.markIfUnseen(ctx, r.Header, place.FirstHarvest) })
			began = cmp.Or(began, info.ResponseDate)
			return err
		})
		if err != nil {
			return cause
		}
	}
	place.Began = began
	o.observer.Notice(fmt.Sprintf("the list ended early, so its remaining records are requested one by one: %v", cause))
	return nil
}

// isBrokenPage tells a server that fails from one that is busy, away or unwilling.
func isBrokenPage(err error) bool {
	if status, isStatus := errors.AsType[*oaipmh.StatusError](err); isStatus {
		return status.Status == http.StatusInternalServerError
	}
	return errors.Is(err, oaipmh.ErrNotOAI) || errors.Is(err, io.ErrUnexpectedEOF)
}

func (o *oaiPuller) markIfUnseen(ctx context.Context, h oaipmh.Header, sinceRun int64) error {
	latest, err := o.store.latest(ctx, h.Identifier)
	if err != nil {
		return err
	}
	if latest == nil || latest.SeenBy < sinceRun {
		o.store.markPending(h)
	}
	return o.archive.Checkpoint(ctx)
}
