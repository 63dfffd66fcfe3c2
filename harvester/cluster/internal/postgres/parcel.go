package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A Parcel is a local archive on its way into a cluster: a draft, or else a whole
// archive that moves into an empty one. Upload each of its files, and then Load it.
type Parcel struct {
	// Files are its WARC files, by their names in a Store.
	Files []string

	dir     archive.Folder
	isDraft bool
	sizes   map[string]int64
	// Transactions, since a harvest may begin meanwhile.
	index, ledger *sql.Tx
	databases     []*sql.DB
}

// OpenParcel takes an archive that archive.Open has been through. It must be closed.
func OpenParcel(ctx context.Context, dir string) (*Parcel, error) {
	p := &Parcel{dir: archive.Folder(dir), sizes: map[string]int64{}}
	if err := p.open(context.WithoutCancel(ctx)); err != nil {
		return nil, errors.Join(fmt.Errorf("reading %s: %w", dir, err), p.Close())
	}
	return p, nil
}

func (p *Parcel) open(ctx context.Context) (err error) {
	if p.index, err = p.snapshot(ctx, database.IndexFile); err != nil {
		return err
	} else if p.ledger, err = p.snapshot(ctx, database.LedgerFile); err != nil {
		return err
	}
	for file, err := range database.Each(ctx, p.index, func(rows *sql.Rows, f *archive.File) error { return rows.Scan(&f.Name, &f.Size) }, "SELECT name, size FROM warcs ORDER BY id") {
		if err != nil {
			return err
		}
		name := archive.StoredName(file.Name)
		if p.sizes[name], err = p.dir.Size(ctx, name); err != nil || p.sizes[name] < file.Size {
			return fmt.Errorf("%s is missing, cut off or still being written; end any harvest into it, and run sheaf verify", name)
		}
		p.Files = append(p.Files, name)
	}
	return p.index.QueryRowContext(ctx, "SELECT count(*) FROM sqlite_schema WHERE name = 'retractions'").Scan(&p.isDraft)
}

func (p *Parcel) snapshot(ctx context.Context, file string) (*sql.Tx, error) {
	db, _, err := database.Open(ctx, filepath.Join(string(p.dir), file), database.ToRead, nil)
	if err != nil {
		return nil, err
	}
	p.databases = append(p.databases, db)
	return db.BeginTx(ctx, nil)
}

// Close leaves the local archive as it is.
func (p *Parcel) Close() (err error) {
	for _, tx := range []*sql.Tx{p.index, p.ledger} {
		if tx != nil {
			err = errors.Join(err, tx.Rollback())
		}
	}
	for _, db := range p.databases {
		err = errors.Join(err, db.Close())
	}
	return err
}

// Upload puts one of its Files into a store, unless a move that was cut off has done so.
func (p *Parcel) Upload(ctx context.Context, store archive.Store, name string) error {
	if !p.isDraft {
		if size, err := store.Size(ctx, name); err == nil && size == p.sizes[name] {
			return nil
		}
	}
	return store.Put(ctx, name, p.dir.Locate(name))
}
