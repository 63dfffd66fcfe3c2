package archive

import (
	"context"
	"database/sql"
	"encoding/json"
	"strings"
	"time"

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

// HeldItem is the latest version that the archive has of an OAI-PMH record.
type HeldItem struct {
	URL         string // under which it is stored
	Datestamp   time.Time
	Fingerprint string
	Deleted     bool
	// SeenBy is the ID of the last run that was sent the record.
	SeenBy int64
}

// HeldItem returns what has been committed of a record, or nil.
func (w *Writer) HeldItem(ctx context.Context, endpoint, identifier string) (*HeldItem, error) {
	var held HeldItem
	var micros int64
	err := w.checkOut(endpoint)
	if err == nil {
		err = w.lookups.item.ownRow(ctx, endpoint, identifier).Scan(&held.URL, &micros, &held.Fingerprint, &held.Deleted, &held.SeenBy)
	}
	if err != nil {
		return nil, unlessNoRows(err)
	}
	held.Datestamp = time.UnixMicro(micros)
	return &held, nil
}

const (
	settleOwed = "DELETE FROM owed WHERE endpoint = ? AND identifier = ?"
	markSeen   = "UPDATE items SET seen_by = ? WHERE endpoint = ? AND identifier = ?"
	// A withdrawn item has no fingerprint.
	isLive = "NOT deleted AND fingerprint != ''"
	// Whether the column sets has the set ?2 or one below it.
	inSet = "(?2 = '' OR instr(' ' || sets || ' ', ' ' || ?2 || ' ') OR instr(' ' || sets, ' ' || ?2 || ':'))"
)

func (w *Writer) queueFor(endpoint string, changes ...change) {
	_ = w.checkOut(endpoint) // the next commit returns it
	w.queue(changes...)
}

// Seen notes that a record was sent again, or is gone, and needs no storing.
func (w *Writer) Seen(endpoint, identifier string) {
	w.queueFor(endpoint,
		statement(markSeen, w.id, endpoint, identifier),
		statement(settleOwed, endpoint, identifier))
}

// Owe remembers a record that could not be stored, until it is added or seen.
func (w *Writer) Owe(endpoint, identifier string, sets []string) {
	w.queueFor(endpoint, statement("INSERT OR REPLACE INTO owed VALUES (?, ?, ?)", endpoint, identifier, strings.Join(sets, " ")))
}

// StillListed notes that a list has named a record, though it has not been sent.
func (w *Writer) StillListed(endpoint, identifier string) {
	w.queueFor(endpoint, statement(markSeen, w.id, endpoint, identifier))
}

// Withdrawn notes that a record is no longer listed, although it was not deleted.
// Its endpoint does not vouch for it any more.
func (w *Writer) Withdrawn(endpoint, identifier string) {
	w.queueFor(endpoint,
		statement("UPDATE items SET fingerprint = '' WHERE endpoint = ? AND identifier = ?", endpoint, identifier),
		statement(settleOwed, endpoint, identifier))
}

// WithdrawUnseen is Withdrawn for every live record of a set that this run has not seen.
func (w *Writer) WithdrawUnseen(endpoint, set string) {
	w.queueFor(endpoint, statement("UPDATE items SET fingerprint = '' WHERE endpoint = ?1 AND "+isLive+" AND seen_by < ?3 AND "+inSet, endpoint, set, w.id))
}

// OweUnseen owes every live record of a set that no harvest has seen, from the
// one with the given ID on.
func (w *Writer) OweUnseen(endpoint, set string, sinceHarvest int64) {
	w.queueFor(endpoint, statement(`INSERT OR IGNORE INTO owed
		SELECT endpoint, identifier, sets FROM items WHERE endpoint = ?1 AND `+isLive+` AND seen_by < ?3 AND `+inSet,
		endpoint, set, sinceHarvest))
}

// Owed returns the next few committed debts in a set, in the order of their
// identifiers, that come after a given one.
func (w *Writer) Owed(ctx context.Context, endpoint, set, after string) ([]string, error) {
	if err := w.checkOut(endpoint); err != nil {
		return nil, err
	}
	return queryAll(ctx, w.archive.index, database.Column[string],
		"SELECT identifier FROM owed WHERE endpoint = ?1 AND identifier > ?3 AND "+inSet+" ORDER BY identifier LIMIT 500",
		endpoint, set, after)
}

// LiveItem is a record that the archive holds in its latest known version.
type LiveItem struct {
	Identifier, URL string
	SeenBy          int64
}

// LiveItems returns the next few that are neither deleted, withdrawn nor owed, in the order
// of their identifiers, that come after a given one.
func (w *Writer) LiveItems(ctx context.Context, endpoint, after string) ([]LiveItem, error) {
	if err := w.checkOut(endpoint); err != nil {
		return nil, err
	}
	return queryAll(ctx, w.archive.index, func(rows *sql.Rows, i *LiveItem) error { return rows.Scan(&i.Identifier, &i.URL, &i.SeenBy) },
		`SELECT identifier, url, seen_by FROM items WHERE endpoint = ?1 AND identifier > ?2 AND `+isLive+` AND NOT EXISTS
			(SELECT 1 FROM owed WHERE endpoint = ?1 AND identifier = items.identifier) ORDER BY identifier LIMIT 500`, endpoint, after)
}

// Progress is how far the pulls of one endpoint and set have got.
type Progress struct {
	// Mark is the server's time up to which everything is held or owed.
	Mark time.Time `json:"mark,omitzero"`
	// Basis is what the mark was made for. With another, it means nothing.
	Basis Basis `json:"basis,omitzero"`
	// Withdrawals is the server's name for its last withdrawal that has been taken into account.
	Withdrawals string `json:"withdrawals,omitempty"`
	// Unfinished is a list that was broken off.
	Unfinished *UnfinishedList `json:"unfinished,omitempty"`
}

// Basis is what must stay the same for one pull to build on another.
type Basis struct {
	StateID string `json:"state_id,omitempty"`
	BaseURL string `json:"base_url,omitempty"`
	Format  string `json:"format,omitempty"`
}

// UnfinishedList is all that is needed to go on with a list.
type UnfinishedList struct {
	Basis Basis `json:"basis"`
	// Request tells whether a later pull would ask for the same list.
	Request string `json:"request"`
	Token   string `json:"token"`
	Records int    `json:"records"` // read so far
	// Began is the server's time on the first page, and FirstHarvest the ID of
	// the harvest that read it.
	Began        time.Time `json:"began"`
	FirstHarvest int64     `json:"first_harvest"`
}

const savePullState = "INSERT OR REPLACE INTO progress VALUES (?, ?, ?)"

// pullState returns nil if none has been saved.
func (w *Writer) pullState(ctx context.Context, address, set string) ([]byte, error) {
	if err := w.checkOut(address); err != nil {
		return nil, err
	}
	var state string
	err := w.archive.index.QueryRowContext(ctx, "SELECT state FROM progress WHERE endpoint = ? AND set_spec = ?", address, set).Scan(&state)
	if err != nil {
		return nil, unlessNoRows(err)
	}
	return []byte(state), nil
}

// Progress returns the zero value for a pull that has never run.
func (w *Writer) Progress(ctx context.Context, endpoint, set string) (p Progress, err error) {
	state, err := w.pullState(ctx, endpoint, set)
	if state == nil {
		return p, err
	}
	return p, json.Unmarshal(state, &p)
}

// SaveProgress commits p together with all that was added before it.
func (w *Writer) SaveProgress(ctx context.Context, endpoint, set string, p Progress) error {
	state, err := json.Marshal(p)
	if err != nil {
		return err
	}
	w.queueFor(endpoint, statement(savePullState, endpoint, set, string(state)))
	return w.AwaitCommit(ctx)
}

// Announcement is the endpoint that a seed's site has announced, and the page that did so.
type Announcement struct {
	Endpoint string `json:"endpoint"`
	Page     string `json:"page"`
}

// Announcements are kept beside the progress of pulls, under a set that no repository can have.
const announcementSet = "#announcement"

// Announcement returns the zero value for a seed that has led to no endpoint.
func (w *Writer) Announcement(ctx context.Context, seed string) (a Announcement, err error) {
	state, err := w.pullState(ctx, seed, announcementSet)
	if state == nil {
		return a, err
	}
	return a, json.Unmarshal(state, &a)
}

// SaveAnnouncement spares later harvests of a seed the request for its page.
func (w *Writer) SaveAnnouncement(seed string, a Announcement) {
	state, _ := json.Marshal(a) // two strings cannot fail
	w.queueFor(seed, statement(savePullState, seed, announcementSet, string(state)))
}
