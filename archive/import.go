package archive

import (
	"context"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
)

// ErrStorage marks a failure of the archive itself, such as a full disk, in an
// import or a harvest.
var ErrStorage = filestore.ErrStorage

// DefaultCollection is that of an import or a harvest that names none.
const DefaultCollection = captures.DefaultCollection

// ImportOptions may be zero. They name the Collection, may set IgnoreDigests to take
// records whose digests are wrong, and may set Damaged to hear of each record that
// is left out.
type ImportOptions = captures.ImportOptions

// Imported counts what an import found: the Records that it added and the Captures
// among them, those that were Held already, and those that were Damaged. WARCs
// names the files that it made.
type Imported = captures.Imported

// Import copies the new records of a WARC, ARC or WACZ file into the archive, each
// as one gzip member. A sound WARC file that is compressed so stays the same byte
// for byte. It is an error if no record can be read. Only one import runs at a
// time, and others wait.
func (a *Archive) Import(ctx context.Context, file string, options ImportOptions) (Imported, error) {
	return archivestore.Of(a).Import(ctx, file, options)
}
