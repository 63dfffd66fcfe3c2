package replay

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
)

// Timeline returns all of a URL's open captures and deletions in order, or an *Absence.
func (f Finder) Timeline(ctx context.Context, u *url.URL) (entries []archive.Entry, err error) {
	var absence Absence
	if absence.Closed, absence.Opens = f.Closed.Closed(surt.Key(u.String()), time.Time{}); absence.Closed {
		return nil, &absence
	}
	for _, address := range aliases(u) {
		if entries, err = f.appendOpen(ctx, entries, archive.Selection{URL: address}, -1, &absence); err != nil {
			return nil, err
		}
	}
	if len(entries) == 0 {
		return nil, &absence
	}
	slices.SortStableFunc(entries, byTime)
	return ownOf(u, entries), nil
}
