-- +goose Up
-- The links whose text each capture has added, as IDs of 8 bytes. They are left out of
-- a search while that capture is closed.
CREATE TABLE link_origins (capture INTEGER PRIMARY KEY, links BLOB NOT NULL);

-- The captures before this one were indexed without that.
ALTER TABLE state ADD COLUMN link_origins_from INTEGER NOT NULL DEFAULT 0;
UPDATE state SET link_origins_from = (SELECT coalesce(max(captures), 0) FROM batches);
