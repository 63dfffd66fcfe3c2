package archivestore

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// Verify checks the archive in dir without opening it, so that a missing or
// damaged index is reported like any other damage. It changes nothing.
func Verify(ctx context.Context, dir string, report func(captures.Damage)) (captures.Verification, error) {
	warcs := filestore.LocalWARCs{Folder: filestore.Folder(dir)}
	options := captures.VerifyOptions{Report: report}
	names, err := filestore.ListWARCs(ctx, warcs.Folder)
	if err != nil {
		return captures.Verification{}, err
	}
	x, err := index.OpenToRead(ctx, dir)
	if err == nil {
		defer x.Close()
		err = x.CheckIntegrity(ctx)
	}
	if err == nil {
		_, err = captures.NewReader(x, warcs).Files(ctx) // a sound file may still lack its tables
	}
	switch {
	case err == nil:
		return captures.Verify(ctx, captures.NewReader(x, warcs), options)
	case errors.Is(err, index.ErrMissing) && len(names) == 0:
		return captures.Verification{}, notAnArchive(dir)
	case errors.Is(err, database.ErrNewerFormat) || ctx.Err() != nil:
		return captures.Verification{}, fmt.Errorf("opening the archive %s: %w", dir, err)
	}
	report(captures.Damage{File: filepath.Join(dir, filestore.IndexFile), Reason: err.Error()})
	totals, err := captures.Verify(ctx, captures.NewReader(nil, warcs), options)
	totals.Damaged++
	return totals, err
}

// Verify checks an archive that is open, as a cluster's is.
func (a *Archive) Verify(ctx context.Context, report func(captures.Damage)) (captures.Verification, error) {
	options := captures.VerifyOptions{Report: report}
	if a.cluster != nil {
		options.Outage = a.WatchServices()
	}
	return captures.Verify(ctx, a.Captures, options)
}
