// Package harvester runs one harvest into an archive. It pulls from a site's
// OAI-PMH endpoint where there is one, and crawls the rest.
//
// A harvest may be stopped at any moment, by its context or by a kill. What it
// has committed stays, and the same [Options] resume it.
package harvester

import (
	"context"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
)

// ErrDiskLow means that the archive's disk has less room than Options.MinFreeSpace.
var ErrDiskLow = engine.ErrDiskLow

// AcceptOldTLS lets harvests capture sites whose certificate has a negative serial
// number or a key under 1,024 bits, or whose handshake is signed with SHA-1.
//
// Go allows that only for a whole process, so do not call it in one that serves TLS.
// The sheaf commands that harvest call it.
func AcceptOldTLS() error { return fetch.AcceptOldTLS() }

// Run harvests until it is done or ctx ends. The summary holds even with an error.
//
// It is an error if no seed was reached, or if the list of an endpoint that was
// to be pulled alone could not be read to its end. Single URLs that fail are only
// counted and logged.
func Run(ctx context.Context, options Options) (Summary, error) {
	return engine.Run(ctx, options)
}
