package captures

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/sheaf-archive/sheaf/internal/archive/commit"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// An unkeyedFile was indexed before a migration that added to the keys of requests.
type unkeyedFile struct {
	id   int64
	name string
	// needsReading is false if its URLs say everything: a crawl sends only plain GETs.
	needsReading bool
}

// CompleteKeys is the part of a migration that SQL cannot do. It derives the keys of
// requests for the files that lack them, and costs one query if there are none.
// It can be interrupted, and several processes may run it at once.
func (r *Reader) CompleteKeys(ctx context.Context) error {
	scan := func(row index.Row, f *unkeyedFile) error { return row.Scan(&f.id, &f.name, &f.needsReading) }
	files, err := index.All(ctx, r.index, scan, `SELECT id, name, imported OR EXISTS (SELECT 1 FROM records WHERE warc = warcs.id AND method != 'GET')
		FROM warcs WHERE lacks_keys ORDER BY id`)
	if err != nil {
		return err
	}
	for _, file := range files {
		err := r.completeKeysOf(ctx, file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // a lost file waits until it is restored
			return fmt.Errorf("migrating the index of %s: %w", file.name, err)
		}
	}
	return nil
}

func (r *Reader) completeKeysOf(ctx context.Context, file unkeyedFile) error {
	var content filestore.File
	if file.needsReading {
		if _, _, err := r.warcs.Stat(file.name); err != nil {
			return err
		}
		var err error
		content, err = r.warcs.Open(file.name)
		if err != nil {
			return err
		}
		defer content.Close()
	}
	var rows []recordRow
	for row, err := range r.indexedRows(ctx, file.name) {
		row.request = plainGET()
		if err == nil && file.needsReading {
			row, err = r.deriveAgain(content, row)
		}
		if errors.Is(err, ErrDamaged) {
			continue // Verify reports it
		}
		if err != nil {
			return err
		}
		rows = append(rows, row)
		if len(rows) < commit.MaxChanges+joinWindow {
			continue
		}
		// The last rows are kept back, since their requests or responses may still follow.
		joinRequests(rows)
		end := endOfPairs(rows, commit.MaxChanges)
		if err := index.Apply(ctx, r.index, updateKeys(file.id, rows[:end])); err != nil {
			return err
		}
		rows = slices.Delete(rows, 0, end)
	}
	joinRequests(rows)
	return index.Apply(ctx, r.index, updateKeys(file.id, rows), index.Exec("UPDATE warcs SET lacks_keys = false WHERE id = $1", file.id))
}

// deriveAgain returns the row of a record that is indexed, reading little more than its head.
func (r *Reader) deriveAgain(content filestore.File, indexed recordRow) (recordRow, error) {
	record, err := r.recordIn(content, indexed.place.Offset)
	if err != nil {
		return recordRow{}, err
	}
	defer record.stream.Release()
	row := rowOf(record.stream.Fields, record.stream.Block)
	row.place = indexed.place
	return row, record.file.failure
}

func updateKeys(file int64, rows []recordRow) index.Change {
	return func(ctx context.Context, t *database.Transaction) {
		for _, r := range rows {
			looseKey := r.looseKey()
			if looseKey == 0 && !r.isPart {
				continue // the columns' defaults are right
			}
			t.Exec(ctx, `UPDATE records SET method = $1, body_digest = $2, encoded_body = $3, loose_key = $4, is_part = $5 WHERE warc = $6 AND "offset" = $7`,
				r.request.method, r.request.body.Digest, r.request.body.Encoded, looseKey, r.isPart, file, r.place.Offset)
		}
	}
}
