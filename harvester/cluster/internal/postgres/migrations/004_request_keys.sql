-- +goose Up
-- The migration of the same name in internal/archive/index describes the columns.
ALTER TABLE records
    ADD COLUMN encoded_body plain NOT NULL DEFAULT '',
    ADD COLUMN loose_key bigint NOT NULL DEFAULT 0,
    ADD COLUMN is_part boolean NOT NULL DEFAULT false;
CREATE INDEX loose_keys ON records (loose_key, time) WHERE loose_key != 0;
CREATE INDEX departures ON records (key, time) WHERE kind = 'deletion' OR status IN (404, 410);

ALTER TABLE warcs ADD COLUMN lacks_keys boolean NOT NULL DEFAULT false;
UPDATE warcs SET lacks_keys = true;
