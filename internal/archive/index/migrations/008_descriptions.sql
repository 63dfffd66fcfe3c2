-- +goose Up
-- One row for each CRATE that an archive has made. The latest of a payload has all its results.
CREATE TABLE descriptions (
    payload TEXT NOT NULL, -- a hash of the payload's digest and served type
    warc    INTEGER NOT NULL,
    offset  INTEGER NOT NULL,
    time    INTEGER NOT NULL,
    type    TEXT NOT NULL, -- the one that chose the plugins
    runs    TEXT NOT NULL, -- JSON: each plugin's name and version
    facts   TEXT NOT NULL  -- JSON
);
CREATE INDEX descriptions_by_payload ON descriptions (payload);
