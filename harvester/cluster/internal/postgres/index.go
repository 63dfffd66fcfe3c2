package postgres

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// Backend returns that of the archive whose files are in a store.
func (d *Database) Backend(store filestore.Store) archivestore.Backend {
	x := pgIndex{d}
	publish := func(ctx context.Context, dir string) error { return d.Publish(ctx, store, dir, func(int, int) {}) }
	return archivestore.Backend{Index: x, Store: store, Locker: d, Pulls: x, Publish: publish}
}

// pgIndex implements index.Index and pulls.Source.
type pgIndex struct{ database *Database }

func (x pgIndex) DB() *sql.DB { return x.database.db }

func (x pgIndex) Explain(err error) error { return x.database.Explain(err) }

// Attempt uses the Database's context, which outlasts a harvest that is being stopped.
func (x pgIndex) Attempt(_ context.Context, try func(context.Context) error) error {
	return x.database.Attempt(try)
}

func (pgIndex) SQL(s index.Statement) string {
	// "harvest + 0" keeps the planner on log_by_url. A new harvest is in no
	// statistics yet, so log_by_harvest would seem the quicker way.
	const (
		byURL      = " FROM log WHERE url = $1 AND harvest + 0 "
		isWhole    = "fate IN ('new', 'changed', 'unchanged')"
		latestSize = " AND size > 0 AND " + isWhole + " ORDER BY harvest DESC LIMIT 1"
	)
	switch s {
	case index.LogEntriesOfURL:
		return "SELECT " + index.LogColumns + byURL + "= $2 ORDER BY rowid"
	case index.HarvestsOfURL:
		return "SELECT DISTINCT harvest FROM log WHERE url = $1 ORDER BY harvest DESC"
	case index.URLIsCaptured:
		return "SELECT true" + byURL + "= $2 AND (digest != '' OR fate = 'unchanged') LIMIT 1"
	case index.DigestOfURL:
		return "SELECT digest" + byURL + "= $2 AND digest != '' LIMIT 1"
	case index.SizeOfURL:
		return "SELECT size" + byURL + "<= $2" + latestSize
	case index.MissesOfURL:
		return "SELECT count(*), max(time)" + byURL + "<= $2 AND " + index.IsMiss +
			" AND time > (SELECT coalesce(max(time), 0)" + byURL + "<= $2 AND " + index.IsLive + ") HAVING count(*) > 0"
	case index.HopsOfURL:
		return "SELECT hops" + byURL + "<= $2 AND " + index.IsLive + " ORDER BY time DESC LIMIT 1"
	case index.BrowserRuleOfURL:
		return "SELECT rule" + byURL + "< $2 AND " + index.IsBrowserChoice + " ORDER BY time DESC LIMIT 1"
	case index.SizeOfLine:
		return "SELECT size FROM log WHERE url = lines.url AND harvest + 0 <= $1" + latestSize
	case index.HistoryOfURL:
		return "SELECT count(*) FILTER (WHERE harvest = $2 AND fate NOT IN ('consulted', 'retried')) > 0, count(*) FILTER (WHERE " + isWhole + ") > 0" +
			byURL + ">= $2"
	case index.FormerOriginal:
		return `SELECT alias_of FROM hosts WHERE standing = 'alias' AND host = $1 AND harvest < $2 AND NOT EXISTS (
				SELECT 1 FROM hosts AS later WHERE later.standing = 'alias' AND later.harvest > hosts.harvest
					AND later.host = substr(hosts.alias_of, strpos(hosts.alias_of, '//') + 2))
			ORDER BY harvest DESC LIMIT 1`
	case index.ProgressOfItem:
		const ofPull = " WHERE md5(endpoint) = md5($1) AND collection = $2"
		const ofItem = ofPull + " AND md5(identifier) = md5($3)"
		return "SELECT set_spec, state FROM progress" + ofPull +
			" AND EXISTS (SELECT FROM items" + ofItem + " AND " + index.IsVersion + ") AND NOT EXISTS (SELECT FROM owed" + ofItem + ")"
	case index.DescriptionsOfPayloads:
		return "SELECT " + index.DescriptionColumns + ` FROM descriptions JOIN warcs ON warc = warcs.id
			WHERE payload = ANY (ARRAY(SELECT json_array_elements_text($1::text::json)))`
	case index.MetadataAtPlaces:
		// The LIMIT keeps the planner to one look-up for each place.
		return `SELECT number - 1, refers_to FROM json_array_elements($1::text::json) WITH ORDINALITY AS places (place, number), LATERAL (
			SELECT refers_to FROM records WHERE warc = (place ->> 0)::bigint AND "offset" = (place ->> 1)::bigint AND ` + index.IsXMLCompanion + " LIMIT 1) AS found"
	case index.LockOrders:
		return "LOCK orders IN EXCLUSIVE MODE"
	}
	panic(fmt.Sprint("no SQL for statement ", s))
}

func (x pgIndex) CopyPullState(ctx context.Context, collection, endpoint string, to *database.Transaction) error {
	// The mark in progress must not be later than the pending items, so all is read at one moment.
	from, err := x.DB().BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer from.Rollback() //nolint:errcheck // it has only read
	for _, table := range []string{"items", "owed", "progress"} {
		if err := to.Copy(ctx, table, from, "SELECT * FROM "+table+" WHERE md5(endpoint) = md5($1) AND collection = $2", endpoint, collection); err != nil {
			return err
		}
	}
	return nil
}
