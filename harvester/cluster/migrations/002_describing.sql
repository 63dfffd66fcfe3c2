-- +goose Up
-- The WARC files that "sheaf describe" has asked the workers to go through.
CREATE TABLE describing (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         text NOT NULL,
    collection   text NOT NULL,
    plugins      text[] NOT NULL,
    retry_before timestamptz NOT NULL,
    worker       text REFERENCES workers ON DELETE SET NULL,
    not_before   timestamptz NOT NULL DEFAULT now(),
    attempts     integer NOT NULL DEFAULT 0, -- since anything was last stored
    done         boolean NOT NULL DEFAULT false,
    trouble      text NOT NULL DEFAULT '',
    -- describer.Totals describes these.
    captures     bigint NOT NULL DEFAULT 0,
    described    bigint NOT NULL DEFAULT 0,
    failed       bigint NOT NULL DEFAULT 0,
    damaged      bigint NOT NULL DEFAULT 0,
    unresolved   bigint NOT NULL DEFAULT 0
);
CREATE INDEX describing_due ON describing (not_before, id) WHERE NOT done;
CREATE INDEX describing_held ON describing (worker) WHERE worker IS NOT NULL;

-- The payloads whose descriptions a worker is making, and has not stored yet.
CREATE TABLE describing_claims (
    payload plain PRIMARY KEY,
    worker  text NOT NULL REFERENCES workers ON DELETE CASCADE
);
CREATE INDEX describing_claims_held ON describing_claims (worker);
