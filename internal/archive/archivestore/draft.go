package archivestore

import (
	"context"
	"errors"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
)

// A draft is what ties a local archive to a cluster's.
type draft struct {
	published *Archive
	run       crawllog.Run
	pulls     *pulls.Draft
}

// Draft makes an archive in an empty folder, for a part of a run that a cluster's
// archive has begun. Its Writer also looks up what the cluster has, and what it
// adds is not in the cluster until the Backend has published it.
func (a *Archive) Draft(ctx context.Context, dir string, run crawllog.Run) (*Archive, error) {
	opened, err := Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	l := opened.local
	err = index.Apply(ctx, l.index,
		index.Exec(crawllog.DraftSchema),
		index.Exec(pulls.DraftSchema),
		// The draft's log refers to the harvest.
		crawllog.Placeholder(run.Harvest, time.Now()))
	if err != nil {
		return nil, errors.Join(err, l.close())
	}
	l.warcs.Published = a.warcs
	d := l.archive()
	d.Orders = a.Orders
	d.draft = &draft{published: a, run: run, pulls: pulls.NewDraft(l.index, a.index, a.cluster.backend.Pulls)}
	return d, nil
}

// newLookups returns those of a local archive, which for a draft also ask its cluster.
func (a *Archive) newLookups() *index.Lookups {
	if a.draft == nil {
		return index.NewLookups(a.local.index, nil)
	}
	return index.NewLookups(a.local.index, a.draft.published.index)
}

// Published returns the cluster's archive for a draft, and otherwise a itself.
func (a *Archive) Published() *Archive {
	if a.draft == nil {
		return a
	}
	return a.draft.published
}
