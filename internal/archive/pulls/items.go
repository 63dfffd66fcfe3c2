package pulls

import (
	"context"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// Item identifies one version of an OAI-PMH record.
type Item struct {
	Endpoint   string
	Identifier string
	Datestamp  time.Time
	Sets       []string
	Deleted    bool
	// Fingerprint tells apart two versions that have the same datestamp.
	Fingerprint string
}

// StoredItem is the latest version that the archive has of an OAI-PMH record.
type StoredItem struct {
	URL         string // under which it is stored
	Datestamp   time.Time
	Fingerprint string
	Deleted     bool
	// SeenBy is the ID of the last run that was sent the record.
	SeenBy int64
}

// LiveItem is a record that the archive holds in its latest known version.
type LiveItem struct {
	Identifier, URL string
	SeenBy          int64
}

// The table of pending items is called owed.
const (
	clearPending = "DELETE FROM owed WHERE endpoint = ? AND identifier = ? AND collection = ?"
	markSeen     = "UPDATE items SET seen_by = ? WHERE endpoint = ? AND identifier = ? AND collection = ?"
	makePending  = "INSERT OR IGNORE INTO owed SELECT endpoint, identifier, sets, collection FROM items"
	// An item that is withdrawn or lost has no fingerprint.
	isLive = "NOT deleted AND fingerprint != ''"
	// Whether the column sets has the set ?2 or one below it.
	inSet = "(?2 = '' OR instr(' ' || sets || ' ', ' ' || ?2 || ' ') OR instr(' ' || sets, ' ' || ?2 || ':'))"
	// The live items of the endpoint ?1 after the identifier ?2, in the collection ?3.
	selectLiveItems = "SELECT identifier, url, seen_by FROM items WHERE endpoint = ?1 AND identifier > ?2 AND collection = ?3 AND " + isLive
)

// Index records an item as a collection's latest version, stored under a URL by a run. It
// is a part of the transaction that indexes the item's WARC record.
func Index(ctx context.Context, t *database.Transaction, collection string, item *Item, url string, run int64) {
	t.Exec(ctx, "INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", item.Endpoint, item.Identifier,
		url, item.Datestamp.UnixMicro(), strings.Join(item.Sets, " "), item.Fingerprint, item.Deleted, run, collection)
	t.Exec(ctx, clearPending, item.Endpoint, item.Identifier, collection)
}

// StoredItem returns the latest version of an item, or nil.
func (w *Writer) StoredItem(ctx context.Context, endpoint, identifier string) (*StoredItem, error) {
	if err := w.Load(ctx, endpoint); err != nil {
		return nil, err
	}
	const query index.SharedSQL = "SELECT url, datestamp, fingerprint, deleted, seen_by FROM items WHERE endpoint = $1 AND identifier = $2 AND collection = $3"
	var item StoredItem
	var micros int64
	found, err := w.lookups.FindLocal(ctx, index.Into(&item.URL, &micros, &item.Fingerprint, &item.Deleted, &item.SeenBy), query, endpoint, identifier, w.collection)
	if !found {
		return nil, err
	}
	item.Datestamp = time.UnixMicro(micros)
	return &item, nil
}

// MarkSeen notes that an item was sent again, or is gone, and need not be stored.
func (w *Writer) MarkSeen(endpoint, identifier string) {
	w.queue(endpoint,
		index.Exec(markSeen, w.run, endpoint, identifier, w.collection),
		index.Exec(clearPending, endpoint, identifier, w.collection))
}

// MarkListed notes that a list has named an item, though it has not been sent.
func (w *Writer) MarkListed(endpoint, identifier string) {
	w.queue(endpoint, index.Exec(markSeen, w.run, endpoint, identifier, w.collection))
}

// MarkPending remembers an item that could not be stored, until it is stored or seen.
func (w *Writer) MarkPending(endpoint, identifier string, sets []string) {
	w.queue(endpoint, index.Exec("INSERT OR REPLACE INTO owed VALUES (?, ?, ?, ?)", endpoint, identifier, strings.Join(sets, " "), w.collection))
}

// MarkUnseenPending is MarkPending for every live item of a set that no run has
// seen, from the one with the given ID on.
func (w *Writer) MarkUnseenPending(endpoint, set string, sinceRun int64) {
	w.queue(endpoint, index.Exec(makePending+" WHERE endpoint = ?1 AND "+isLive+" AND seen_by < ?3 AND collection = ?4 AND "+inSet,
		endpoint, set, sinceRun, w.collection))
}

// MarkWithdrawn notes that an item is no longer listed, although it was not
// deleted. Its endpoint no longer reports its changes.
func (w *Writer) MarkWithdrawn(endpoint, identifier string) {
	w.queue(endpoint,
		index.Exec("UPDATE items SET fingerprint = '' WHERE endpoint = ? AND identifier = ? AND collection = ?", endpoint, identifier, w.collection),
		index.Exec(clearPending, endpoint, identifier, w.collection))
}

// MarkUnseenWithdrawn withdraws every live item of a set that this run has not seen.
func (w *Writer) MarkUnseenWithdrawn(endpoint, set string) {
	w.queue(endpoint, index.Exec("UPDATE items SET fingerprint = '' WHERE endpoint = ?1 AND "+isLive+" AND seen_by < ?3 AND collection = ?4 AND "+inSet,
		endpoint, set, w.run, w.collection))
}

// Pending returns the next page of a set's pending identifiers, in order, after a given one.
func (w *Writer) Pending(ctx context.Context, endpoint, set, after string) ([]string, error) {
	if err := w.Load(ctx, endpoint); err != nil {
		return nil, err
	}
	return index.All(ctx, w.index, index.Column[string],
		"SELECT identifier FROM owed WHERE endpoint = ?1 AND identifier > ?3 AND collection = ?4 AND "+inSet+" ORDER BY identifier LIMIT 500",
		endpoint, set, after, w.collection)
}

// LiveItems returns the next page of items that are neither deleted, withdrawn nor
// pending, in the order of their identifiers, after a given one.
func (w *Writer) LiveItems(ctx context.Context, endpoint, after string) ([]LiveItem, error) {
	if err := w.Load(ctx, endpoint); err != nil {
		return nil, err
	}
	return index.All(ctx, w.index, scanLiveItem, selectLiveItems+` AND NOT EXISTS
		(SELECT 1 FROM owed WHERE endpoint = ?1 AND collection = ?3 AND identifier = items.identifier) ORDER BY identifier LIMIT 500`,
		endpoint, after, w.collection)
}

func scanLiveItem(row index.Row, i *LiveItem) error {
	return row.Scan(&i.Identifier, &i.URL, &i.SeenBy)
}
