-- +goose Up
-- One row for each record of the journal that has taken effect. A rebuild keeps them.
CREATE TABLE journal (
    id       TEXT PRIMARY KEY, -- of the WARC record
    sequence INTEGER NOT NULL,
    kind     TEXT NOT NULL,
    subject  INTEGER NOT NULL, -- the harvest of a log, or the last of some orders
    time     INTEGER NOT NULL,
    payload  TEXT NOT NULL     -- JSON lines. Empty for a log, which has tables of its own
);
CREATE INDEX journal_by_kind ON journal (kind, subject);

-- The name of this archive's journal, and the last sequence number given out.
CREATE TABLE journal_head (
    one      INTEGER PRIMARY KEY CHECK (one = 1),
    archive  TEXT NOT NULL,
    sequence INTEGER NOT NULL
);
