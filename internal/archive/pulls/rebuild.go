package pulls

import (
	"context"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// A rebuild keeps the marks of pulls, but finds only the items that the WARC files
// still have. So what was there before is set aside, and compared afterwards.
const (
	// BeforeRebuild keeps what an interrupted rebuild has set aside.
	BeforeRebuild = `CREATE TABLE IF NOT EXISTS items_before AS SELECT * FROM items;
		CREATE TABLE IF NOT EXISTS owed_before AS SELECT * FROM owed;
		DELETE FROM items`

	// The URLs of revisits that have no original, and of CRATEs that have no capture.
	orphans = `SELECT url FROM records AS revisit WHERE kind = 'revisit' AND NOT EXISTS
			(SELECT 1 FROM records WHERE kind = 'content' AND substr(digest, 8, 12) = substr(revisit.digest, 8, 12) AND digest || '' = revisit.digest)
		UNION SELECT url FROM records AS crate WHERE kind = '' AND mime = 'application/xml' AND refers_to != '' AND NOT EXISTS
			(SELECT 1 FROM records WHERE key = crate.key AND time = crate.time AND id = crate.refers_to)`

	// AfterRebuild makes the items pending whose latest version, or its payload, is
	// gone. It also suits an index that was made from nothing.
	AfterRebuild = `CREATE TABLE IF NOT EXISTS items_before AS SELECT * FROM items WHERE false;
		CREATE TABLE IF NOT EXISTS owed_before AS SELECT * FROM owed WHERE false;
		INSERT OR IGNORE INTO owed SELECT * FROM owed_before;
		INSERT OR IGNORE INTO owed SELECT endpoint, identifier, sets, collection FROM items_before AS earlier
			WHERE (deleted OR fingerprint != '') AND NOT EXISTS (SELECT 1 FROM items
				WHERE (collection, endpoint, identifier) = (earlier.collection, earlier.endpoint, earlier.identifier)
				AND (datestamp, fingerprint, deleted) = (earlier.datestamp, earlier.fingerprint, earlier.deleted));
		` + makePending + ` WHERE ` + isLive + ` AND url IN (` + orphans + `);
		UPDATE items SET fingerprint = '' WHERE ` + isLive + ` AND url IN (` + orphans + `);
		DROP TABLE items_before;
		DROP TABLE owed_before`
)

// IsRebuilding reports whether BeforeRebuild has run, and AfterRebuild has yet to.
func IsRebuilding(ctx context.Context, x *index.SQLite) (bool, error) {
	var name string
	return index.First(ctx, x, index.Into(&name), "SELECT name FROM sqlite_schema WHERE name = 'items_before'")
}
