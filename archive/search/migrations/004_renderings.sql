-- +goose Up
-- What a page had loaded when a browser showed its text. That text is not searched
-- while any of these is closed. The capture is the number of the row that has the text.
CREATE TABLE rendered_from (key TEXT NOT NULL, capture INTEGER NOT NULL, PRIMARY KEY (key, capture)) WITHOUT ROWID;
