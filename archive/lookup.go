package archive

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"time"

	"github.com/sheaf-archive/sheaf/archive/internal/warc"
)

// lookups are the queries that a Writer makes for every capture.
type lookups struct {
	latest, original, item *sql.Stmt
}

func prepareLookups(ctx context.Context, db *sql.DB) (l lookups, err error) {
	const captures = "SELECT id, role, url, time, digest FROM records WHERE url = ? AND role != '' "
	for statement, query := range map[**sql.Stmt]string{
		&l.latest:   captures + "ORDER BY time DESC LIMIT 1",
		&l.original: captures + "AND role = 'content' AND digest = ? ORDER BY time DESC LIMIT 1",
		&l.item:     "SELECT url, datestamp, fingerprint, deleted, seen_by FROM items WHERE endpoint = ? AND identifier = ?",
	} {
		if *statement, err = db.PrepareContext(ctx, query); err != nil { //nolint:sqlclosecheck // see close
			return l, explainDamage(err)
		}
	}
	return l, nil
}

func (l lookups) close() error {
	return errors.Join(l.latest.Close(), l.original.Close(), l.item.Close())
}

// scanCapture returns nil if there is no row.
func scanCapture(found *sql.Row) (*recordRow, error) {
	var r recordRow
	var micros int64
	if err := found.Scan(&r.id, &r.role, &r.url, &micros, &r.digest); err != nil {
		return nil, unlessNoRows(err)
	}
	r.time = time.UnixMicro(micros)
	return &r, nil
}

func unlessNoRows(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return explainDamage(err)
}

// Holds reports whether these bytes have been committed for a URL before.
func (w *Writer) Holds(ctx context.Context, url string, sum [sha256.Size]byte) (bool, error) {
	original, err := scanCapture(w.lookups.original.QueryRowContext(ctx, url, warc.Digest(sum)))
	return original != nil, err
}

// compare finds what c means for its URL, and any record that holds its payload.
func (l lookups) compare(ctx context.Context, c Capture) (fate Fate, original *recordRow, err error) {
	if c.Item != nil && c.Item.Deleted {
		return FateDeleted, nil, nil
	}
	latest, err := scanCapture(l.latest.QueryRowContext(ctx, c.URL))
	if latest == nil {
		return FateNew, nil, err
	}
	fate = FateChanged
	if latest.role == roleDeletion {
		fate = FateNew
	}
	if c.Payload == nil {
		return fate, nil, nil
	}
	digest := warc.Digest(c.Payload.SHA256)
	if latest.digest == digest {
		fate = FateUnchanged
	}
	original, err = scanCapture(l.original.QueryRowContext(ctx, c.URL, digest))
	return fate, original, err
}
