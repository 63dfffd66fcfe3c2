-- +goose Up
-- The size of the payload in a record, and its title if it is an HTML page. Both are NULL for
-- a record that holds no payload, and for one that was indexed earlier: its file is then read.
ALTER TABLE records ADD COLUMN payload_size INTEGER;
ALTER TABLE records ADD COLUMN page_title TEXT;
