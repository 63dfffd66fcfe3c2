package archivestore

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/locks"
)

// Import copies the new records of a WARC, ARC or WACZ file into the archive. Only
// one import runs at a time, and others wait.
func (a *Archive) Import(ctx context.Context, file string, options captures.ImportOptions) (captures.Imported, error) {
	options.Collection = cmp.Or(options.Collection, captures.DefaultCollection)
	if err := captures.CheckCollection(options.Collection); err != nil {
		return captures.Imported{}, err
	}
	if a.cluster != nil {
		return a.importToCluster(ctx, file, options)
	}
	if err := a.migrate(ctx); err != nil {
		return captures.Imported{}, err
	}
	lock, err := a.local.locks.Lock(ctx, locks.Import)
	if err != nil {
		return captures.Imported{}, err
	}
	defer lock.Close()
	lookups := a.newLookups()
	defer lookups.Close()
	var published *captures.Reader
	if a.draft != nil {
		published = a.draft.published.Captures
	}
	indexer := captures.NewIndexer(a.Captures, a.local.warcs)
	return captures.NewImporter(indexer, lookups, published, options).Import(ctx, file)
}

func (a *Archive) importToCluster(ctx context.Context, file string, options captures.ImportOptions) (captures.Imported, error) {
	lock, err := a.cluster.backend.Locker.Lock(ctx, locks.Import)
	if err != nil {
		return captures.Imported{}, err
	}
	defer lock.Close()
	dir, err := os.MkdirTemp(a.TempDir(), "import")
	if err != nil {
		return captures.Imported{}, err
	}
	defer os.RemoveAll(dir)
	d, err := a.Draft(ctx, dir, crawllog.Run{})
	if err != nil {
		return captures.Imported{}, err
	}
	// What could be read of a faulty file is published all the same.
	found, fault := d.Import(ctx, file, options)
	err = d.Close()
	if err == nil {
		err = a.cluster.backend.Publish(ctx, dir)
	}
	if err != nil {
		return captures.Imported{}, errors.Join(filestore.ErrStorage, err)
	}
	return found, fault
}
