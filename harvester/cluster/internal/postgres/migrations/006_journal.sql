-- +goose Up
-- The migration of the same name in internal/archive/index describes the tables.
CREATE TABLE journal (
    id       plain PRIMARY KEY,
    sequence bigint NOT NULL,
    kind     plain NOT NULL,
    subject  bigint NOT NULL,
    time     bigint NOT NULL,
    payload  text NOT NULL
);
CREATE INDEX journal_by_kind ON journal (kind, subject);

CREATE TABLE journal_head (
    one      bigint PRIMARY KEY CHECK (one = 1),
    archive  plain NOT NULL,
    sequence bigint NOT NULL
);
