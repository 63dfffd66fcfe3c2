package archive

import (
	"context"
	"database/sql"
	"errors"

	"github.com/sheaf-archive/sheaf/archive/internal/surt"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A lookup is a query for one row. In a draft that has none, it goes on to the cluster.
type lookup struct {
	query string
	own   *sql.Stmt
	draft *draft
}

func (a *Archive) prepare(ctx context.Context, query string) (lookup, error) {
	own, err := a.index.PrepareContext(ctx, query)
	return lookup{query, own, a.draft}, explainDamage(err)
}

// ownRow runs to its end once begun: it is short, and the driver makes it slower if it can be cancelled.
func (l lookup) ownRow(ctx context.Context, args ...any) *sql.Row {
	if ctx.Err() == nil {
		ctx = context.WithoutCancel(ctx)
	}
	return l.own.QueryRowContext(ctx, args...)
}

// find hands scan the Scan of the row.
func (l lookup) find(ctx context.Context, scan func(func(...any) error) error, args ...any) (found bool, err error) {
	if err = scan(l.ownRow(ctx, args...).Scan); !errors.Is(err, sql.ErrNoRows) {
		return err == nil, explainDamage(err)
	}
	return l.findPublished(scan, args...)
}

func (l lookup) findPublished(scan func(func(...any) error) error, args ...any) (found bool, err error) {
	if l.draft != nil {
		err = l.draft.of.attempt(func(ctx context.Context) error {
			err := scan(l.draft.of.index.QueryRowContext(ctx, l.query, args...).Scan)
			found = err == nil
			return database.UnlessNoRows(err)
		})
	}
	return found, err
}

// valueOf returns the zero value if there is no row.
func valueOf[T any](ctx context.Context, l lookup, args ...any) (value T, err error) {
	_, err = l.find(ctx, func(scan func(...any) error) error { return scan(&value) }, args...)
	return value, err
}

// entry returns nil if there is no row.
func (l lookup) entry(ctx context.Context, args ...any) (*Entry, error) {
	var e Entry
	if found, err := l.find(ctx, e.scan, args...); !found {
		return nil, err
	}
	return &e, nil
}

// lookups are the queries that a Writer makes for every capture.
type lookups struct {
	latest, latestBefore, latestInFull, original, anyOriginal, item lookup
	logged, loggedDigest, loggedSize, history, formerOriginal       lookup
}

// digestKey is what the index "payloads" has of a digest.
func digestKey(digest string) string { return "substr(" + digest + ", 8, 12)" }

func (a *Archive) prepareLookups(ctx context.Context) (l lookups, err error) {
	const (
		// Nothing vouches for the digests of an imported file.
		rows     = selectEntries + "NOT imported AND "
		captures = rows + "key = ? AND url = ? AND kind != '' "
		last     = "ORDER BY time DESC LIMIT 1"
	)
	for statement, query := range map[*lookup]string{
		&l.latest:       captures + last,
		&l.latestBefore: captures + "AND time < ? " + last,
		&l.latestInFull: captures + "AND status != 304 " + last,
		&l.original:     captures + "AND kind = 'content' AND digest = ? " + last,
		&l.anyOriginal:  rows + "kind = 'content' AND " + digestKey("digest") + " = " + digestKey("?1") + " AND +digest = ?1 LIMIT 1",
		&l.item:         "SELECT url, datestamp, fingerprint, deleted, seen_by FROM items WHERE endpoint = ? AND identifier = ?",
		&l.logged:       "SELECT true FROM log INDEXED BY log_by_url WHERE url = ? AND harvest = ? AND (digest != '' OR fate = 'unchanged') LIMIT 1",
		&l.loggedDigest: "SELECT digest FROM log INDEXED BY log_by_url WHERE url = ? AND harvest = ? AND digest != '' LIMIT 1",
		&l.loggedSize:   latestSize("?", "?"),
		&l.formerOriginal: `SELECT alias_of FROM hosts WHERE standing = 'alias' AND host = ? AND harvest < ? AND NOT EXISTS (SELECT 1 FROM hosts AS later
			WHERE later.standing = 'alias' AND later.host = substr(hosts.alias_of, instr(hosts.alias_of, '//') + 2) AND later.harvest > hosts.harvest)
			ORDER BY harvest DESC LIMIT 1`,
		&l.history: "SELECT count(*) FILTER (WHERE harvest = ?2 AND " + isFinal + ") > 0, count(*) FILTER (WHERE fate IN ('new', 'changed', 'unchanged')) > 0 " +
			"FROM log INDEXED BY log_by_url WHERE url = ?1 AND harvest >= ?2",
	} {
		if *statement, err = a.prepare(ctx, query); err != nil {
			return l, err
		}
	}
	return l, nil
}

func (l lookups) close() (err error) {
	for _, each := range []lookup{l.latest, l.latestBefore, l.latestInFull, l.original, l.anyOriginal, l.item, l.logged, l.loggedDigest, l.loggedSize, l.history, l.formerOriginal} {
		err = errors.Join(err, each.own.Close())
	}
	return err
}

// captureOf runs a look-up that takes a URL, and then any other arguments.
func captureOf(ctx context.Context, l lookup, url string, others ...any) (*Entry, error) {
	return l.entry(ctx, append([]any{surt.Key(url), url}, others...)...)
}

func unlessNoRows(err error) error { return explainDamage(database.UnlessNoRows(err)) }
