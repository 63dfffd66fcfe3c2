-- +goose Up
-- An origin's id, and every other name, is the first 64 bits of its SHA-256.

CREATE TABLE origins (
    id     INTEGER PRIMARY KEY,
    name   TEXT NOT NULL,
    state  INTEGER NOT NULL, -- 0 has nothing queued, 1 waits, 2 is being visited, 3 waits for its server, 4 for the next step
    rank   INTEGER NOT NULL,
    due    INTEGER NOT NULL, -- Unix microseconds; the order of visits
    server TEXT NOT NULL DEFAULT ''
);
CREATE INDEX waiting ON origins (rank, due) WHERE state = 1;
CREATE INDEX parked ON origins (server, rank, due) WHERE state = 3;

CREATE TABLE queue (
    origin   INTEGER NOT NULL,
    priority INTEGER NOT NULL,
    number   INTEGER NOT NULL,
    entry    BLOB NOT NULL,
    PRIMARY KEY (origin, priority, number)
) WITHOUT ROWID;

CREATE TABLE marks (
    origin INTEGER NOT NULL,
    name   INTEGER NOT NULL,
    mark   INTEGER NOT NULL,
    PRIMARY KEY (origin, name)
) WITHOUT ROWID;

CREATE TABLE notes (origin INTEGER PRIMARY KEY, note BLOB NOT NULL);

CREATE TABLE counters (name INTEGER PRIMARY KEY, value INTEGER NOT NULL);

CREATE TABLE roots (site TEXT NOT NULL, prefix TEXT NOT NULL, PRIMARY KEY (site, prefix)) WITHOUT ROWID;
