-- +goose Up
-- The request that a capture answers. body_digest is empty if it had no body.
ALTER TABLE records
    ADD COLUMN method plain NOT NULL DEFAULT 'GET',
    ADD COLUMN body_digest plain NOT NULL DEFAULT '';
