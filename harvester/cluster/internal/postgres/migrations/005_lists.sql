-- +goose Up
-- With these columns, captures are counted and paged without a look-up in the table for each.
DROP INDEX captures;
CREATE INDEX captures ON records (key, time, warc, "offset") INCLUDE (kind, method, status, is_part);
