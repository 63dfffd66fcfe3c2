-- +goose Up
-- The request's body as it is in the key of a CDX line.
ALTER TABLE records ADD COLUMN encoded_body TEXT NOT NULL DEFAULT '';
-- A requestkey.LooseKey, or 0 for a GET that has no session id, cache buster or callback.
ALTER TABLE records ADD COLUMN loose_key INTEGER NOT NULL DEFAULT 0;
-- A 206 that has less than the whole resource.
ALTER TABLE records ADD COLUMN is_part INTEGER NOT NULL DEFAULT false;
CREATE INDEX loose_keys ON records (loose_key, time) WHERE loose_key != 0;
CREATE INDEX departures ON records (key, time) WHERE kind = 'deletion' OR status IN (404, 410);

-- These columns, the method and the body's digest have yet to be derived from the file.
ALTER TABLE warcs ADD COLUMN lacks_keys INTEGER NOT NULL DEFAULT false;
UPDATE warcs SET lacks_keys = true;
