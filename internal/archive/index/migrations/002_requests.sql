-- +goose Up
-- The request that a capture answers. body_digest is empty if it had no body.
ALTER TABLE records ADD COLUMN method TEXT NOT NULL DEFAULT 'GET';
ALTER TABLE records ADD COLUMN body_digest TEXT NOT NULL DEFAULT '';
