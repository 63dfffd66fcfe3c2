package replay

import (
	"context"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
)

// SameHarvest reports whether the harvest that made an entry was running at some time.
func (f Finder) SameHarvest(ctx context.Context, e archive.Entry, pageTime time.Time) (bool, error) {
	files, err := f.Archive.Files(ctx)
	for _, file := range files {
		if file.Name == e.WARC {
			return !pageTime.Before(file.Earliest) && !pageTime.After(file.Latest), nil
		}
	}
	return false, err
}
