-- +goose Up
-- The migration of the same name in internal/archive/index describes the columns.
ALTER TABLE records
    ADD COLUMN payload_size bigint,
    ADD COLUMN page_title plain;
