-- +goose Up
-- A job's kind becomes a field of its own. Plain fetches, which are nearly all
-- entries, have none and are left alone.

UPDATE queue SET entry = CAST(
    json_remove(
        json_set(CAST(entry AS TEXT),
            '$.kind', CASE
                WHEN CAST(entry AS TEXT) ->> '$.pull' IS NOT NULL THEN 'resume-pull'
                WHEN CAST(entry AS TEXT) ->> '$.endpoint' THEN 'pull'
                ELSE 'probe'
            END,
            '$.pullOnly', json(iif(CAST(entry AS TEXT) ->> '$.endpoint', 'true', 'false'))),
        '$.endpoint')
    AS BLOB)
WHERE CASE WHEN json_valid(CAST(entry AS TEXT)) THEN
    coalesce(CAST(entry AS TEXT) ->> '$.pull', CAST(entry AS TEXT) ->> '$.endpoint', CAST(entry AS TEXT) ->> '$.probe') IS NOT NULL
END;
