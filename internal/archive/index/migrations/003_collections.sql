-- +goose Up
-- +goose StatementBegin
-- The state of pulls is kept for each collection.
ALTER TABLE items RENAME TO shared_items;
ALTER TABLE owed RENAME TO shared_owed;
ALTER TABLE progress RENAME TO shared_progress;

CREATE TABLE items (
    endpoint    TEXT NOT NULL,
    identifier  TEXT NOT NULL,
    url         TEXT NOT NULL,
    datestamp   INTEGER NOT NULL,
    sets        TEXT NOT NULL, -- separated by spaces
    fingerprint TEXT NOT NULL,
    deleted     INTEGER NOT NULL,
    seen_by     INTEGER NOT NULL, -- the last run that was sent it
    collection  TEXT NOT NULL,
    PRIMARY KEY (endpoint, collection, identifier)
) WITHOUT ROWID;

CREATE TABLE owed (
    endpoint   TEXT NOT NULL,
    identifier TEXT NOT NULL,
    sets       TEXT NOT NULL,
    collection TEXT NOT NULL,
    PRIMARY KEY (endpoint, collection, identifier)
) WITHOUT ROWID;

CREATE TABLE progress (
    endpoint   TEXT NOT NULL,
    set_spec   TEXT NOT NULL,
    state      TEXT NOT NULL, -- JSON
    collection TEXT NOT NULL,
    PRIMARY KEY (endpoint, collection, set_spec)
) WITHOUT ROWID;

-- An item goes to the collection that has its latest metadata record.
INSERT INTO items
SELECT shared_items.*, latest.collection FROM (
    SELECT url, collection, max(time) FROM records JOIN warcs ON warc = warcs.id
    WHERE mime = 'application/xml' AND kind IN ('', 'metadata', 'deletion') AND NOT imported GROUP BY url
) AS latest JOIN shared_items USING (url);

-- A mark goes to the collection that has most of its set. Any other lists everything once.
INSERT INTO progress
SELECT * FROM (
    SELECT p.*, (
        SELECT collection FROM items
        WHERE endpoint = p.endpoint
            AND (p.set_spec = '' OR instr(' ' || sets || ' ', ' ' || p.set_spec || ' ') OR instr(' ' || sets, ' ' || p.set_spec || ':'))
        GROUP BY collection ORDER BY count(*) DESC, collection LIMIT 1
    ) AS collection FROM shared_progress AS p WHERE set_spec != '#announcement'
) WHERE collection IS NOT NULL;

-- What that collection lacks from before the mark is pending.
INSERT OR IGNORE INTO owed
SELECT endpoint, identifier, sets, collection FROM shared_owed JOIN progress USING (endpoint);
INSERT OR IGNORE INTO owed
SELECT endpoint, identifier, sets, progress.collection FROM shared_items JOIN progress USING (endpoint)
WHERE (deleted OR fingerprint != '') AND NOT EXISTS (
    SELECT 1 FROM items WHERE endpoint = progress.endpoint AND collection = progress.collection AND identifier = shared_items.identifier);

INSERT OR IGNORE INTO progress
SELECT p.*, marks.collection FROM shared_progress AS p JOIN progress AS marks ON marks.endpoint = p.state ->> 'endpoint'
WHERE p.set_spec = '#announcement';

DROP TABLE shared_items;
DROP TABLE shared_owed;
DROP TABLE shared_progress;

-- The size and time of each WARC file when its indexed records were last known to be sound.
CREATE TABLE stamps (
    name     TEXT PRIMARY KEY,
    size     INTEGER NOT NULL,
    modified INTEGER NOT NULL -- Unix nanoseconds
) WITHOUT ROWID;
-- +goose StatementEnd
