-- +goose Up
-- +goose StatementBegin
-- A repeat harvest logs nearly the same as the one before it. So a line now refers to its
-- texts, which are stored once, and the view "log" puts it together again.
DROP INDEX log_by_harvest;
DROP INDEX log_by_url;
ALTER TABLE log RENAME TO former_log;

-- A URL, with how it was found and what it held.
CREATE TABLE log_subjects (
    id       INTEGER PRIMARY KEY,
    host     TEXT NOT NULL,
    url      TEXT NOT NULL,
    mime     TEXT NOT NULL,
    digest   TEXT NOT NULL,
    via      TEXT NOT NULL,
    hops     TEXT NOT NULL,
    rule     TEXT NOT NULL,
    robots   TEXT NOT NULL,
    pattern  TEXT NOT NULL,
    redirect TEXT NOT NULL,
    original TEXT NOT NULL
);
-- With the start of the digest, a page that changes every hour is not compared with all its versions.
CREATE INDEX log_subjects_by_url ON log_subjects (url, substr(digest, 8, 6));

CREATE TABLE log_outcomes (
    id     INTEGER PRIMARY KEY,
    fate   TEXT NOT NULL,
    cause  TEXT NOT NULL,
    reason TEXT NOT NULL,
    UNIQUE (fate, cause, reason)
);

CREATE TABLE log_lines (
    id      INTEGER PRIMARY KEY,
    harvest INTEGER NOT NULL REFERENCES runs,
    time    INTEGER NOT NULL,
    subject INTEGER NOT NULL,
    outcome INTEGER NOT NULL,
    status  INTEGER NOT NULL,
    size    INTEGER NOT NULL,
    server  TEXT NOT NULL,
    step    INTEGER NOT NULL
);
CREATE INDEX log_lines_by_harvest ON log_lines (harvest);
CREATE INDEX log_lines_by_subject ON log_lines (subject, harvest);

-- The two views differ only in the table that a query starts from, which CROSS JOIN fixes.
-- "log" is for the lines of a harvest, and "log_of_url" for those of one URL.
CREATE VIEW log AS
SELECT harvest, host, time, url, fate, cause, reason, status, mime, size, digest,
    via, hops, rule, robots, pattern, redirect, original, server, step, log_lines.id AS rowid
FROM log_lines CROSS JOIN log_outcomes CROSS JOIN log_subjects
WHERE subject = log_subjects.id AND outcome = log_outcomes.id;

CREATE VIEW log_of_url AS
SELECT harvest, host, time, url, fate, cause, reason, status, mime, size, digest,
    via, hops, rule, robots, pattern, redirect, original, server, step, log_lines.id AS rowid
FROM log_subjects INDEXED BY log_subjects_by_url CROSS JOIN log_lines INDEXED BY log_lines_by_subject CROSS JOIN log_outcomes
WHERE subject = log_subjects.id AND outcome = log_outcomes.id;

-- A subject that is there already gets its own id, so its insertion is ignored. The || keeps
-- SQLite from putting the new digest in place of the column, which would hide the index from it.
CREATE TRIGGER add_to_log INSTEAD OF INSERT ON log BEGIN
    INSERT OR IGNORE INTO log_outcomes (fate, cause, reason) VALUES (new.fate, new.cause, new.reason);

    INSERT OR IGNORE INTO log_subjects VALUES (
        (SELECT id FROM log_subjects WHERE url = new.url AND substr(digest, 8, 6) = substr(new.digest, 8, 6)
            AND (digest || '', host, mime, via, hops, rule, robots, pattern, redirect, original) =
            (new.digest, new.host, new.mime, new.via, new.hops, new.rule, new.robots, new.pattern, new.redirect, new.original)),
        new.host, new.url, new.mime, new.digest, new.via, new.hops, new.rule, new.robots, new.pattern, new.redirect, new.original);

    INSERT INTO log_lines (harvest, time, status, size, server, step, outcome, subject)
    VALUES (new.harvest, new.time, new.status, new.size, new.server, new.step,
        (SELECT id FROM log_outcomes WHERE (fate, cause, reason) = (new.fate, new.cause, new.reason)),
        CASE WHEN changes() > 0 THEN last_insert_rowid() ELSE
        (SELECT id FROM log_subjects WHERE url = new.url AND substr(digest, 8, 6) = substr(new.digest, 8, 6)
            AND (digest || '', host, mime, via, hops, rule, robots, pattern, redirect, original) =
            (new.digest, new.host, new.mime, new.via, new.hops, new.rule, new.robots, new.pattern, new.redirect, new.original)) END);
END;

INSERT INTO log SELECT *, NULL FROM former_log ORDER BY rowid;
DROP TABLE former_log;
-- +goose StatementEnd
