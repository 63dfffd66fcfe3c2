-- +goose Up
-- +goose StatementBegin
-- Times are Unix microseconds. The first three tables can be rebuilt from the
-- WARC files; the others hold the progress and history of harvests.

CREATE TABLE warcs (
    id         INTEGER PRIMARY KEY,
    name       TEXT NOT NULL UNIQUE, -- under warcs/, without .open
    collection TEXT NOT NULL,
    size       INTEGER NOT NULL,     -- bytes that are synced and indexed
    imported   INTEGER NOT NULL,     -- harvests build on no such file
    captures   INTEGER NOT NULL DEFAULT 0,
    earliest   INTEGER,              -- of the captures
    latest     INTEGER
);

CREATE TABLE records (
    warc      INTEGER NOT NULL REFERENCES warcs,
    offset    INTEGER NOT NULL,
    length    INTEGER NOT NULL,
    crc       INTEGER NOT NULL,
    id        TEXT NOT NULL,
    -- What the record says of its URL: content, truncated, revisit, metadata or
    -- deletion. Empty for one that only accompanies another.
    kind      TEXT NOT NULL,
    url       TEXT NOT NULL,
    time      INTEGER NOT NULL,
    status    INTEGER NOT NULL,
    mime      TEXT NOT NULL,
    digest    TEXT NOT NULL,
    refers_to TEXT NOT NULL,
    key       TEXT NOT NULL, -- the URL in SURT form
    PRIMARY KEY (warc, offset)
) WITHOUT ROWID;
CREATE INDEX captures ON records (key, time);
CREATE INDEX payloads ON records (substr(digest, 8, 12)) WHERE kind = 'content';

-- The latest version that is held of each OAI-PMH record.
CREATE TABLE items (
    endpoint    TEXT NOT NULL,
    identifier  TEXT NOT NULL,
    url         TEXT NOT NULL,
    datestamp   INTEGER NOT NULL,
    sets        TEXT NOT NULL, -- separated by spaces
    fingerprint TEXT NOT NULL,
    deleted     INTEGER NOT NULL,
    seen_by     INTEGER NOT NULL, -- the last run that was sent it
    PRIMARY KEY (endpoint, identifier)
) WITHOUT ROWID;

-- Records that a pull is to ask for one by one.
CREATE TABLE owed (
    endpoint   TEXT NOT NULL,
    identifier TEXT NOT NULL,
    sets       TEXT NOT NULL,
    PRIMARY KEY (endpoint, identifier)
) WITHOUT ROWID;

CREATE TABLE progress (
    endpoint TEXT NOT NULL,
    set_spec TEXT NOT NULL,
    state    TEXT NOT NULL, -- JSON
    PRIMARY KEY (endpoint, set_spec)
) WITHOUT ROWID;

-- A harvest is a first run, whose id it has, and those that resume it.
CREATE TABLE runs (
    id         INTEGER PRIMARY KEY,
    resumes    INTEGER REFERENCES runs,
    collection TEXT NOT NULL,
    settings   TEXT NOT NULL, -- JSON
    started    INTEGER NOT NULL,
    ended      INTEGER, -- NULL while it runs, or if it was killed
    outcome    TEXT
);

-- crawllog.Entry describes the columns.
CREATE TABLE log (
    harvest  INTEGER NOT NULL REFERENCES runs,
    host     TEXT NOT NULL,
    time     INTEGER NOT NULL,
    url      TEXT NOT NULL,
    fate     TEXT NOT NULL,
    cause    TEXT NOT NULL,
    reason   TEXT NOT NULL,
    status   INTEGER NOT NULL,
    mime     TEXT NOT NULL,
    size     INTEGER NOT NULL,
    digest   TEXT NOT NULL,
    via      TEXT NOT NULL,
    hops     TEXT NOT NULL,
    rule     TEXT NOT NULL,
    robots   TEXT NOT NULL,
    pattern  TEXT NOT NULL,
    redirect TEXT NOT NULL,
    original TEXT NOT NULL,
    server   TEXT NOT NULL,
    step     INTEGER NOT NULL
);
CREATE INDEX log_by_harvest ON log (harvest);
CREATE INDEX log_by_url ON log (url, harvest);

-- crawllog.HostNote and crawllog.Stop describe these two.
CREATE TABLE hosts (
    harvest  INTEGER NOT NULL REFERENCES runs,
    host     TEXT NOT NULL,
    standing TEXT NOT NULL,
    address  TEXT NOT NULL,
    country  TEXT NOT NULL,
    language TEXT NOT NULL,
    links    INTEGER NOT NULL,
    alias_of TEXT NOT NULL,
    PRIMARY KEY (harvest, host)
) WITHOUT ROWID;
CREATE INDEX aliases ON hosts (host, harvest) WHERE standing = 'alias';

CREATE TABLE stops (
    harvest INTEGER NOT NULL REFERENCES runs,
    domain  TEXT NOT NULL,
    step    INTEGER NOT NULL,
    reached TEXT NOT NULL,
    final   INTEGER NOT NULL,
    urls    INTEGER NOT NULL,
    bytes   INTEGER NOT NULL,
    PRIMARY KEY (harvest, domain, step)
) WITHOUT ROWID;
-- +goose StatementEnd
