-- +goose Up
-- +goose StatementBegin
-- All of this can be made again from the WARC files, and only ever grows.

-- A content is one payload, however often it was captured; a page is one URL key.
-- Both are numbered from 0 in the order they came. Their text is held as tokens
-- alone, and each field has a table of its own, which spares a column number in
-- every posting.
CREATE VIRTUAL TABLE title USING fts5 (tokens, content = '', columnsize = 0, tokenize = ascii); -- by content
CREATE VIRTUAL TABLE body USING fts5 (tokens, content = '', columnsize = 0, tokenize = ascii);  -- by content
CREATE VIRTUAL TABLE url USING fts5 (tokens, content = '', columnsize = 0, tokenize = ascii);   -- by page
CREATE VIRTUAL TABLE links USING fts5 (tokens, content = '', columnsize = 0, tokenize = ascii); -- see linkID
INSERT INTO body (body, rank) VALUES ('hashsize', 33554432), ('automerge', 8);
INSERT INTO links (links, rank) VALUES ('hashsize', 33554432);

-- How often a token is in each row of a batch, where it is in many. FTS5 has the
-- same, but takes a hundred times as long to list it.
CREATE TABLE common (
    field  TEXT NOT NULL,
    token  TEXT NOT NULL,
    first  INTEGER NOT NULL,
    counts BLOB NOT NULL, -- a byte for each row from first on, compressed with zstd
    PRIMARY KEY (field, token, first)
);

-- One commit. The totals include all batches before it.
CREATE TABLE batches (
    id          INTEGER PRIMARY KEY,
    captures    INTEGER NOT NULL,
    contents    INTEGER NOT NULL,
    pages       INTEGER NOT NULL,
    title_words INTEGER NOT NULL,
    body_words  INTEGER NOT NULL,
    added       BLOB NOT NULL -- see capture in catalog.go
);

-- The names that captures refer to by number.
CREATE TABLE labels (
    id   INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE -- after a letter for its kind
);

CREATE TABLE pages (key TEXT PRIMARY KEY, id INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE contents (
    fingerprint BLOB PRIMARY KEY,
    id          INTEGER NOT NULL,
    type        INTEGER NOT NULL,
    format      INTEGER NOT NULL,
    title_words INTEGER NOT NULL,
    body_words  INTEGER NOT NULL
) WITHOUT ROWID;

-- Text that would be slow to extract again for a snippet, compressed with zstd.
CREATE TABLE texts (content INTEGER PRIMARY KEY, title TEXT NOT NULL, text BLOB NOT NULL);

-- How far each WARC file has been read.
CREATE TABLE sources (warc TEXT PRIMARY KEY, offset INTEGER NOT NULL) WITHOUT ROWID;

-- Revisits whose originals a later import may bring.
CREATE TABLE waiting (warc TEXT NOT NULL, offset INTEGER NOT NULL, PRIMARY KEY (warc, offset)) WITHOUT ROWID;

CREATE TABLE skipped (
    url    TEXT NOT NULL,
    time   INTEGER NOT NULL,
    warc   TEXT NOT NULL,
    offset INTEGER NOT NULL,
    reason TEXT NOT NULL
);

CREATE TABLE state (
    generation TEXT NOT NULL,   -- changes with a rebuild
    imported   INTEGER NOT NULL -- the bytes of imported files when waiting was last tried
);
INSERT INTO state VALUES (hex(randomblob(8)), 0);
-- +goose StatementEnd
