-- +goose Up
-- The migration of the same name in internal/archive/index describes the table.
CREATE TABLE descriptions (
    payload  plain NOT NULL,
    warc     bigint NOT NULL,
    "offset" bigint NOT NULL,
    time     bigint NOT NULL,
    type     text NOT NULL,
    runs     text NOT NULL,
    facts    text NOT NULL
);
CREATE INDEX descriptions_by_payload ON descriptions (payload);
