-- +goose Up
-- +goose StatementBegin
-- The state of pulls is kept for each collection.
ALTER TABLE items ADD COLUMN collection plain NOT NULL DEFAULT '';
ALTER TABLE owed ADD COLUMN collection plain NOT NULL DEFAULT '';
ALTER TABLE progress ADD COLUMN collection plain NOT NULL DEFAULT '';

DROP INDEX items_by_endpoint, owed_by_endpoint, progress_by_endpoint;
CREATE UNIQUE INDEX items_by_endpoint ON items (md5(endpoint), collection, md5(identifier));
CREATE UNIQUE INDEX owed_by_endpoint ON owed (md5(endpoint), collection, md5(identifier));
CREATE UNIQUE INDEX progress_by_endpoint ON progress (md5(endpoint), collection, md5(set_spec));

-- Gives the rows with no collection to one, as migration 3 of internal/archive/index explains.
-- An archive of an earlier release that moves in needs it too.
CREATE FUNCTION assign_pull_state() RETURNS void LANGUAGE sql AS $$
    UPDATE items SET collection = latest.collection FROM (
        SELECT DISTINCT ON (url) url, collection FROM records JOIN warcs ON warc = warcs.id
        WHERE mime = 'application/xml' AND kind IN ('', 'metadata', 'deletion') AND NOT imported ORDER BY url, time DESC
    ) AS latest WHERE items.collection = '' AND items.url = latest.url;

    UPDATE progress AS p SET collection = coalesce((
        SELECT collection FROM items
        WHERE md5(endpoint) = md5(p.endpoint) AND collection != ''
            AND (p.set_spec = '' OR strpos(' ' || sets || ' ', ' ' || p.set_spec || ' ') > 0 OR strpos(' ' || sets, ' ' || p.set_spec || ':') > 0)
        GROUP BY collection ORDER BY count(*) DESC, collection LIMIT 1
    ), '') WHERE collection = '' AND set_spec != '#announcement';

    INSERT INTO owed
    SELECT endpoint, identifier, sets, progress.collection FROM owed JOIN progress USING (endpoint)
    WHERE owed.collection = '' AND progress.collection != '' ON CONFLICT DO NOTHING;
    INSERT INTO owed
    SELECT endpoint, identifier, sets, progress.collection FROM items JOIN progress USING (endpoint)
    WHERE progress.collection NOT IN ('', items.collection) AND (deleted OR fingerprint != '') ON CONFLICT DO NOTHING;

    INSERT INTO progress
    SELECT p.endpoint, p.set_spec, p.state, marks.collection FROM progress AS p JOIN progress AS marks ON marks.endpoint = p.state::json ->> 'endpoint'
    WHERE p.collection = '' AND p.set_spec = '#announcement' AND marks.collection != '' ON CONFLICT DO NOTHING;

    DELETE FROM items WHERE collection = '';
    DELETE FROM owed WHERE collection = '';
    DELETE FROM progress WHERE collection = '';
$$;
SELECT assign_pull_state();
-- +goose StatementEnd
