package archive

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"sync"

	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// What a draft has beside the tables of any index.
const draftSchema = `
CREATE TABLE retractions (url TEXT NOT NULL, harvest INTEGER NOT NULL, is_dry INTEGER NOT NULL, PRIMARY KEY (url, harvest)) WITHOUT ROWID;
CREATE TABLE endpoints (endpoint TEXT PRIMARY KEY) WITHOUT ROWID;`

// A draft is what ties a local archive to a cluster's.
type draft struct {
	of  *Archive
	run Run

	mu sync.Mutex
	// endpoints are those whose items, debts and progress have been copied in.
	endpoints map[string]bool
}

// Draft makes an archive in an empty folder, for a part of a run that a cluster's
// archive has begun. Its Writer looks up what that archive holds, and what it adds
// is no part of it until the Backend has published it.
func (a *Archive) Draft(ctx context.Context, dir string, run Run) (*Archive, error) {
	d, err := Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	d.draft = &draft{of: a, run: run, endpoints: map[string]bool{}}
	if _, err = d.index.ExecContext(ctx, draftSchema); err == nil {
		_, err = d.index.ExecContext(ctx, "INSERT OR IGNORE INTO runs VALUES (?, NULL, '', '', 0, NULL, NULL)", run.Harvest)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// checkOut copies all that a cluster knows of an endpoint into a draft, which
// then has the say on it. An error also ends the Writer.
func (w *Writer) checkOut(endpoint string) error {
	d := w.archive.draft
	if d == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.endpoints[endpoint] {
		return nil
	}
	err := d.of.attempt(func(ctx context.Context) error {
		// The mark must not be later than the debts, so all is read at one moment.
		from, err := d.of.index.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
		if err != nil {
			return err
		}
		defer from.Rollback() //nolint:errcheck // it has only read
		to := database.Begin(ctx, w.archive.index)
		defer to.Rollback()
		to.Exec(ctx, "INSERT INTO endpoints VALUES (?)", endpoint)
		for _, table := range []string{"items", "owed", "progress"} {
			if err := to.Copy(ctx, table, from, "SELECT * FROM "+table+" WHERE md5(endpoint) = md5(?)", endpoint); err != nil {
				return err
			}
		}
		return to.Commit()
	})
	d.endpoints[endpoint] = err == nil
	return w.failLater(err)
}

func (a *Archive) importToCluster(ctx context.Context, file string, options ImportOptions) (Imported, error) {
	dir, err := os.MkdirTemp(a.TempDir(), "import")
	if err != nil {
		return Imported{}, err
	}
	defer os.RemoveAll(dir)
	d, err := a.Draft(ctx, dir, Run{})
	if err != nil {
		return Imported{}, err
	}
	found, fault := d.Import(ctx, file, options)
	if err = d.Close(); err == nil {
		err = a.backend.Publish(ctx, dir)
	}
	if err != nil {
		return Imported{}, errors.Join(ErrStorage, err)
	}
	return found, fault
}
