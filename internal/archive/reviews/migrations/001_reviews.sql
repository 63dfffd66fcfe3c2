-- +goose Up
-- +goose StatementBegin
-- All of this can be made again by another review. Times are in microseconds.

-- The latest review of a capture, or of one of its hash routes.
CREATE TABLE pages (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    url        TEXT NOT NULL,
    time       INTEGER NOT NULL,
    collection TEXT NOT NULL,
    pass       INTEGER NOT NULL,
    findings   TEXT NOT NULL, -- Findings as JSON
    UNIQUE (url, time, collection)
);

-- What is too large to read with every list.
CREATE TABLE evidence (
    page       INTEGER PRIMARY KEY,
    shown      TEXT NOT NULL, -- a JSON array of Shown
    screenshot BLOB
);

-- A pass goes once through a selection of pages. It is resumed until it is finished.
CREATE TABLE passes (
    id        INTEGER PRIMARY KEY,
    selection TEXT NOT NULL,
    finished  INTEGER NOT NULL DEFAULT false
);
-- +goose StatementEnd
