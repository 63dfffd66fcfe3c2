package archive

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/archive/internal/warc"
)

// lookups are the queries that a Writer makes for every capture.
type lookups struct {
	latest, latestBefore, latestInFull, original, anyOriginal, item, logged *sql.Stmt
}

// digestKey is what the index "payloads" has of a digest.
func digestKey(digest string) string { return "substr(" + digest + ", 8, 12)" }

func prepareLookups(ctx context.Context, db *sql.DB) (l lookups, err error) {
	const (
		rows     = "SELECT records.id, role, url, time, digest, status, offset, length, name, collection FROM records CROSS JOIN warcs ON warc = warcs.id WHERE "
		captures = rows + "url = ? AND role != '' "
		last     = "ORDER BY time DESC LIMIT 1"
	)
	for statement, query := range map[**sql.Stmt]string{
		&l.latest:       captures + last,
		&l.latestBefore: captures + "AND time < ? " + last,
		&l.latestInFull: captures + "AND status != 304 " + last,
		&l.original:     captures + "AND role = 'content' AND digest = ? " + last,
		&l.anyOriginal:  rows + "role = 'content' AND " + digestKey("digest") + " = " + digestKey("?1") + " AND +digest = ?1 LIMIT 1",
		&l.item:         "SELECT url, datestamp, fingerprint, deleted, seen_by FROM items WHERE endpoint = ? AND identifier = ?",
		&l.logged:       "SELECT true FROM log INDEXED BY log_by_url WHERE url = ? AND harvest = ? AND (digest != '' OR fate = 'unchanged') LIMIT 1",
	} {
		if *statement, err = db.PrepareContext(ctx, query); err != nil { //nolint:sqlclosecheck // see close
			return l, explainDamage(err)
		}
	}
	return l, nil
}

func (l lookups) close() error {
	return errors.Join(l.latest.Close(), l.latestBefore.Close(), l.latestInFull.Close(), l.original.Close(), l.anyOriginal.Close(), l.item.Close(), l.logged.Close())
}

// storedRow is a row with the file that it is in.
type storedRow struct {
	recordRow
	file, collection string
}

// scanCapture returns nil if there is no row.
func scanCapture(found *sql.Row) (*storedRow, error) {
	var r storedRow
	var micros int64
	if err := found.Scan(&r.id, &r.role, &r.url, &micros, &r.digest, &r.status, &r.Offset, &r.Length, &r.file, &r.collection); err != nil {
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

// fateAfter takes nil for no capture before.
func fateAfter(before *storedRow, digest string) Fate {
	switch {
	case before == nil || before.role == roleDeletion || before.status >= http.StatusBadRequest:
		return FateNew
	case before.digest == digest:
		return FateUnchanged
	}
	return FateChanged
}

// compare finds what c means for its URL, and any record that holds its payload.
func (w *Writer) compare(ctx context.Context, c Capture) (fate Fate, original *storedRow, err error) {
	if c.Item != nil && c.Item.Deleted {
		return FateDeleted, nil, nil
	}
	latest, err := scanCapture(w.lookups.latest.QueryRowContext(ctx, c.URL))
	if err != nil {
		return "", nil, err
	}
	p := c.Payload
	if p == nil {
		return fateAfter(latest, ""), nil, nil
	} else if p.truncation() != "" {
		return FateTruncated, nil, nil
	}
	digest := warc.Digest(p.SHA256)
	if fate = fateAfter(latest, digest); latest != nil {
		original, err = scanCapture(w.lookups.original.QueryRowContext(ctx, c.URL, digest))
	}
	// A pulled resource stays beside its metadata, and an empty body saves nothing.
	if original != nil || err != nil || c.Item != nil || p.Size == 0 && p.status() != http.StatusNotModified {
		return fate, original, err
	}
	if original = w.uncommitted[p.SHA256]; original == nil {
		original, err = scanCapture(w.lookups.anyOriginal.QueryRowContext(ctx, digest))
	}
	return fate, original, err
}
