-- +goose Up
-- +goose StatementBegin
-- Text that declared no encoding was read as Windows-1252. Tokens cannot be taken out of
-- the index, so one that is quick to make again is emptied. A larger one stays as it is
-- until its owner rebuilds it.
CREATE TEMP TABLE emptying AS SELECT 1 WHERE (SELECT max(captures) FROM batches) <= 50000;

INSERT INTO title (title) SELECT 'delete-all' FROM emptying;
INSERT INTO body (body) SELECT 'delete-all' FROM emptying;
INSERT INTO url (url) SELECT 'delete-all' FROM emptying;
INSERT INTO links (links) SELECT 'delete-all' FROM emptying;
DELETE FROM common WHERE EXISTS (SELECT 1 FROM emptying);
DELETE FROM batches WHERE EXISTS (SELECT 1 FROM emptying);
DELETE FROM labels WHERE EXISTS (SELECT 1 FROM emptying);
DELETE FROM pages WHERE EXISTS (SELECT 1 FROM emptying);
DELETE FROM contents WHERE EXISTS (SELECT 1 FROM emptying);
DELETE FROM texts WHERE EXISTS (SELECT 1 FROM emptying);
DELETE FROM sources WHERE EXISTS (SELECT 1 FROM emptying);
DELETE FROM waiting WHERE EXISTS (SELECT 1 FROM emptying);
DELETE FROM skipped WHERE EXISTS (SELECT 1 FROM emptying);
UPDATE state SET generation = hex(randomblob(8)), imported = 0 WHERE EXISTS (SELECT 1 FROM emptying);

DROP TABLE emptying;
-- +goose StatementEnd
