package archive

import (
	"context"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
)

// Damage is something wrong in an archive: a File, the Offset and URL of a record
// in it, and a Reason. WARC, if not empty, is the name to give to [Archive.Repair].
type Damage = captures.Damage

// Verification counts the Files, Records and Bytes that were read, the problems
// found (Damaged), and the Unfinished files of harvests that are running or were killed.
type Verification = captures.Verification

// Verify rereads every record in dir, checks its syntax and digests, and compares
// the files with the index. It changes nothing, and may run beside harvests.
// Damage, even to the index, goes to report; an error means that it could not look.
func Verify(ctx context.Context, dir string, report func(Damage)) (Verification, error) {
	return archivestore.Verify(ctx, dir, report)
}

// Verify is the function of that name for an archive that is open, as a cluster's is.
func (a *Archive) Verify(ctx context.Context, report func(Damage)) (Verification, error) {
	return archivestore.Of(a).Verify(ctx, report)
}

// A Store has the files of an archive: a [Folder], or what cluster.OpenStore returns.
type Store = filestore.Store

// Folder is the [Store] at a path.
type Folder = filestore.Folder

// Repair restores a finished WARC file with the help of a second copy of the
// archive. Each record comes from whichever has it as the index describes it, so
// both may be damaged, in different places. The damaged file is kept under salvage.
func (a *Archive) Repair(ctx context.Context, name string, second Store) error {
	parts := archivestore.Of(a)
	return captures.Repair(ctx, parts.Captures, name, second, parts.TempDir())
}
