// Package filestore says where an archive's files are and opens them, in a local
// folder or in the shared Store of a cluster. It does not look inside them.
package filestore

import (
	"context"
	"errors"
)

// The layout of an archive's folder. A Store uses the same names.
const (
	IndexFile  = "index.sqlite"
	LedgerFile = "campaigns.sqlite"
	WARCsDir   = "warcs"
	SalvageDir = "salvage"
	TempDir    = "tmp"
	QueuesDir  = "queues"

	WARCSuffix = ".warc.gz"
	// OpenSuffix follows WARCSuffix until the file is finished.
	OpenSuffix = ".open"
)

// ErrStorage marks a failure of the archive itself, such as a full disk, as
// opposed to a problem with one capture.
var ErrStorage = errors.New("cannot write to the archive")

// A Store keeps whole files for many machines. Names are paths with slashes, laid
// out as in an archive's folder. A missing file is an fs.ErrNotExist.
type Store interface {
	// ReadAt is like that of io.ReaderAt.
	ReadAt(ctx context.Context, name string, p []byte, offset int64) (int, error)
	Size(ctx context.Context, name string) (int64, error)
	// Put copies a local file in, and confirms its checksum. The file appears whole or not at all.
	Put(ctx context.Context, name, file string) error
	// Remove succeeds if the file is missing.
	Remove(ctx context.Context, name string) error
	// List returns the names under a folder at any depth, relative to that folder.
	List(ctx context.Context, folder string) ([]string, error)
	// Locate says where a file is, for people. With "" it says where the Store is.
	Locate(name string) string
}

// StoredName returns the name under which a Store has a WARC file.
func StoredName(warc string) string { return WARCsDir + "/" + warc }
