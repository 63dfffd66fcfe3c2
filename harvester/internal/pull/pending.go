package pull

import (
	"context"
	"fmt"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
)

// After this many failures in a row, the server is assumed to be down.
const maxFailuresInARow = 10

// A retrier requests pending records one by one: those that failed, in this pull
// or an earlier one, and those that a complete list lacked.
type retrier struct {
	endpoint *Endpoint
	archive  *archivestore.Writer
	gate     Gate
	store    *recordStore
	// request fetches and stores one record.
	request func(ctx context.Context, identifier string) error
	// postponed has the reasons of the records that the server has just failed to read. It may be nil.
	postponed map[string]string

	failuresInARow int
}

func (r *retrier) run(ctx context.Context, set string) error {
	r.store.isLastAttempt = true
	defer func() { r.store.isLastAttempt = false }()
	r.store.recheckBefore = 0
	after := ""
	for {
		pending, err := r.archive.Pulls.Pending(ctx, r.store.key, set, after)
		if err != nil {
			return err
		}
		if len(pending) == 0 {
			break
		}
		for _, identifier := range pending {
			if err := r.retry(ctx, identifier); err != nil {
				return err
			}
		}
		after = pending[len(pending)-1]
	}
	if after == "" {
		return nil // there is nothing to commit
	}
	return r.archive.AwaitCommit(ctx)
}

// isAnswering tells a run of bad records, which must not block the rest, from an outage.
func (r *retrier) isAnswering(ctx context.Context) bool {
	if r.store.isSheaf || r.endpoint.isSync() {
		return false
	}
	r.failuresInARow = 0
	_, err := r.endpoint.client.Identify(ctx)
	return err == nil
}

// retry returns an error only if the pull must stop.
func (r *retrier) retry(ctx context.Context, identifier string) error {
	if r.store.leftOut[identifier] || r.store.rejectByURL(identifier) {
		return r.archive.Checkpoint(ctx)
	}
	if reason, isPostponed := r.postponed[identifier]; isPostponed {
		r.store.fail(identifier, fmt.Errorf("the server has postponed it to the next harvest: %.200s", reason))
		return r.archive.Checkpoint(ctx)
	}
	if r.gate.Postponed() {
		return ErrSpent
	}
	err := r.request(ctx, identifier)
	if err == nil {
		r.failuresInARow = 0
		return nil
	}
	r.failuresInARow++
	if endsPull(ctx, err) || r.failuresInARow == maxFailuresInARow && !r.isAnswering(ctx) {
		return err
	}
	r.store.fail(identifier, err)
	return nil
}
