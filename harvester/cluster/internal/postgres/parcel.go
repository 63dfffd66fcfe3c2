package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A Parcel is a local archive on its way into a cluster: a draft, or else a whole
// archive that moves into an empty one. Upload each of its files, and then Load it.
type Parcel struct {
	// Files are its WARC files, by their names in a Store.
	Files []string

	dir     filestore.Folder
	isDraft bool
	// hasJournal is false for an archive of an earlier release.
	hasJournal bool
	sizes      map[string]int64
	// These are transactions, since a harvest may begin meanwhile.
	index, ledger *sql.Tx
	databases     []*index.SQLite
}

// OpenParcel takes an archive that has been opened before, and so recovered. It must be closed.
func OpenParcel(ctx context.Context, dir string) (*Parcel, error) {
	p := &Parcel{dir: filestore.Folder(dir), sizes: map[string]int64{}}
	if err := p.open(context.WithoutCancel(ctx)); err != nil {
		return nil, errors.Join(fmt.Errorf("reading %s: %w", dir, err), p.Close())
	}
	return p, nil
}

func (p *Parcel) open(ctx context.Context) error {
	x, err := index.OpenToRead(ctx, string(p.dir))
	if err != nil {
		return err
	}
	if p.index, err = p.snapshot(ctx, x); err != nil {
		return err
	}
	ledger, err := control.OpenLedgerFile(ctx, string(p.dir), database.ToRead)
	if err != nil {
		return err
	}
	if ledger == nil {
		return fmt.Errorf("%s is missing; run sheaf index", filestore.LedgerFile)
	}
	if p.ledger, err = p.snapshot(ctx, ledger); err != nil {
		return err
	}
	if err := p.listFiles(ctx); err != nil {
		return err
	}
	const hasTables = "SELECT count(*) FILTER (WHERE name = 'retractions'), count(*) FILTER (WHERE name = 'journal') FROM sqlite_schema"
	return p.index.QueryRowContext(ctx, hasTables).Scan(&p.isDraft, &p.hasJournal)
}

func (p *Parcel) snapshot(ctx context.Context, db *index.SQLite) (*sql.Tx, error) {
	p.databases = append(p.databases, db)
	return db.DB().BeginTx(ctx, nil)
}

func (p *Parcel) listFiles(ctx context.Context) error {
	scan := func(rows *sql.Rows, f *captures.File) error { return rows.Scan(&f.Name, &f.Size) }
	for file, err := range database.Each(ctx, p.index, scan, "SELECT name, size FROM warcs ORDER BY id") {
		if err != nil {
			return err
		}
		name := filestore.StoredName(file.Name)
		size, err := p.dir.Size(ctx, name)
		if err != nil || size < file.Size {
			return fmt.Errorf("%s is missing, cut off or still being written; end any harvest into it, and run sheaf verify", name)
		}
		p.sizes[name] = size
		p.Files = append(p.Files, name)
	}
	return nil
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
func (p *Parcel) Upload(ctx context.Context, store filestore.Store, name string) error {
	if !p.isDraft {
		if size, err := store.Size(ctx, name); err == nil && size == p.sizes[name] {
			return nil
		}
	}
	return store.Put(ctx, name, p.dir.Locate(name))
}
