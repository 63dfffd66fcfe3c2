-- +goose Up
-- +goose StatementBegin
-- Unlike the indexes, this cannot be made again from the WARC files.

-- Only ever added to. control.Order describes the columns.
CREATE TABLE orders (
    id       INTEGER PRIMARY KEY,
    time     INTEGER NOT NULL, -- Unix microseconds
    kind     TEXT NOT NULL,
    campaign TEXT NOT NULL,
    site     TEXT NOT NULL,
    value    TEXT NOT NULL,
    reason   TEXT NOT NULL,
    author   TEXT NOT NULL
);

CREATE TABLE campaigns (
    name   TEXT PRIMARY KEY,
    status TEXT NOT NULL -- JSON
);
-- +goose StatementEnd
