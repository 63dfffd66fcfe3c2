// Package archive reads, checks and imports into a Sheaf archive: a folder of WARC
// files with an index. Package harvester writes to one, and the packages below
// this one report on it, search it, export it and serve it.
//
// Open an archive, list its [Entry] values with [Archive.Entries], and open one
// with [Archive.Response].
//
// The WARC files are the archive. A record is synced before the index points to
// it, so a crash may leave a capture unlisted but never lists a missing one, and
// the next [Open] indexes what was left. A finished WARC file never changes.
//
// Any number of processes may read an archive while others harvest into it. An
// archive of an earlier release is read as it is, and migrated when something is
// first added to it.
package archive

import (
	"context"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
)

// An Archive is an open archive, in a folder or in a cluster. It may be shared
// between goroutines, and must be closed.
type Archive archivestore.Handle

// Open opens the archive in dir for writing, and creates it if need be. It finishes
// the files of harvests that were killed, and indexes any that the index lacks.
func Open(ctx context.Context, dir string) (*Archive, error) {
	return public(archivestore.Open(ctx, dir))
}

// OpenToRead opens an archive without changing it, even beside a harvest or on a
// read-only medium.
func OpenToRead(ctx context.Context, dir string) (*Archive, error) {
	return public(archivestore.OpenToRead(ctx, dir))
}

// OpenExisting is [Open] where there is an archive that can be written to,
// [OpenToRead] where it cannot, and an error where there is none.
func OpenExisting(ctx context.Context, dir string) (*Archive, error) {
	return public(archivestore.OpenExisting(ctx, dir))
}

// Rebuild is [Open] with the capture index made anew from the WARC files. The log
// and the progress of harvests are kept, unless the index is damaged: then it is
// moved to the folder salvage. It fails while a harvest or an import runs.
func Rebuild(ctx context.Context, dir string) (*Archive, error) {
	return public(archivestore.Rebuild(ctx, dir))
}

func public(opened *archivestore.Archive, err error) (*Archive, error) {
	if err != nil {
		return nil, err
	}
	return (*Archive)(opened.Handle()), nil
}

// Close ends any use of the archive.
func (a *Archive) Close() error { return archivestore.Of(a).Close() }

// Dir is the archive's folder, as it was given. For a cluster's it is only a cache.
func (a *Archive) Dir() string { return archivestore.Of(a).Dir() }
