package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
)

// MoveIn copies a local archive into an empty cluster: its files, index, log, marks,
// orders and schedules. It leaves the folder as it is. The cluster has all of it or
// none, and a second try uploads only what is missing. progress counts files.
func (c *Cluster) MoveIn(ctx context.Context, dir string, progress func(done, total int)) error {
	if err := c.db.CheckEmpty(ctx); err != nil {
		return err
	}
	local, err := archivestore.OpenExisting(ctx, dir)
	if err != nil {
		return err
	}
	defer local.Close()
	campaigns, err := local.Campaigns.All(ctx)
	if err != nil {
		return err
	}
	for _, campaign := range campaigns {
		if campaign.State.IsLive() {
			return fmt.Errorf("%s is still harvesting into %s; stop it first", campaign.Name, dir)
		}
	}
	if err := c.db.Publish(ctx, c.store, dir, progress); err != nil {
		return err
	}
	return c.completeMigration(ctx) // the folder may be of an earlier release
}

// CopyOut makes a local archive from a cluster's WARC files alone, which include its
// journal. A second try copies only what is missing. progress counts files.
func CopyOut(ctx context.Context, from archive.Store, dir string, progress func(done, total int)) error {
	names, err := from.List(ctx, strings.TrimSuffix(filestore.StoredName(""), "/"))
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".warc.gz") || !filepath.IsLocal(name) })
	if len(names) == 0 {
		return fmt.Errorf("%s has no WARC files; give --archive the location of a cluster's archive", from.Locate(""))
	}
	for i, name := range names {
		if err := copyFile(ctx, from, archive.Folder(dir), filestore.StoredName(name)); err != nil {
			return err
		}
		progress(i+1, len(names))
	}
	local, err := archivestore.Open(ctx, dir)
	if err != nil {
		return err
	}
	return local.Close()
}

func copyFile(ctx context.Context, from archive.Store, to archive.Folder, name string) error {
	if _, err := to.Size(ctx, name); err == nil {
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to.Locate(name)), 0o755), writeFile(to.Locate(name), readStored(ctx, from, name)))
}
