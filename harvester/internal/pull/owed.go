package pull

import (
	"context"
	"errors"
	"fmt"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// collectOwed asks one by one for records that failed, in this pull or an
// earlier one, and for those that a whole list lacked.
func (p *Pull) collectOwed(ctx context.Context) error {
	const patience = 10 // failures in a row, after which the server is taken to be down
	p.lastChance, p.recheckBefore = true, 0
	for after, failures := "", 0; ; {
		owed, err := p.Archive.Pulls.Pending(ctx, p.Endpoint.URL(), p.Selection.Set, after)
		if err != nil || len(owed) == 0 && after == "" {
			return err
		} else if len(owed) == 0 {
			return p.Archive.AwaitCommit(ctx)
		}
		for _, after = range owed {
			if p.leftOut[after] || p.stillRefused(after) || p.reportIfPostponed(after) {
				if err := p.Archive.Checkpoint(ctx); err != nil {
					return err
				}
				continue
			}
			if p.Gate.Postponed() {
				return ErrSpent
			}
			err := p.getRecord(ctx, after)
			if failures++; err == nil {
				failures = 0
			} else if ctx.Err() != nil || errors.Is(err, filestore.ErrStorage) || errors.Is(err, ErrSpent) || failures == patience {
				return err
			} else {
				p.fail(after, err)
			}
		}
	}
}

// reportIfPostponed spares the server a second attempt at what it has just failed to read.
func (p *Pull) reportIfPostponed(identifier string) bool {
	reason, isPostponed := p.postponed[identifier]
	if isPostponed {
		p.fail(identifier, fmt.Errorf("the server has postponed it to the next harvest: %.200s", reason))
	}
	return isPostponed
}

// stillRefused spares the server a request for what would be left out again.
func (p *Pull) stillRefused(identifier string) bool {
	target := p.Endpoint.authority.admit(identifier)
	if target == nil || !carriesResources(p.format) {
		return false
	}
	verdict := p.Gate.Judge(target, nil, nil)
	if verdict.Fate != "" {
		p.Gate.LeaveOut(verdict)
	}
	return verdict.Fate != ""
}

func (p *Pull) getRecord(ctx context.Context, identifier string) error {
	if p.Endpoint.isSync() {
		return p.fetchOwed(ctx, identifier)
	}
	err := p.retry(ctx, func() error {
		return p.Endpoint.client.GetRecord(ctx, identifier, p.format.Prefix, func(r *oaipmh.Received) error { return p.receive(ctx, r) })
	})
	if errors.Is(err, oaipmh.IDDoesNotExist) {
		return p.vanished(ctx, identifier)
	}
	return errors.Join(err, p.fetchReferences(ctx))
}
