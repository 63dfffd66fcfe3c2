-- +goose Up
-- +goose StatementBegin
-- The work of a cluster. River's tables hold the jobs, and these what the jobs are about.

CREATE TABLE settings (
    is_only     boolean PRIMARY KEY DEFAULT true CHECK (is_only),
    id          text NOT NULL,
    archive     text NOT NULL,
    s3_endpoint text NOT NULL,
    opensearch  text NOT NULL,
    batches     integer NOT NULL
);

-- Whatever names a worker is that worker's until its row is deleted.
CREATE TABLE workers (
    id       text PRIMARY KEY,
    host     text NOT NULL,
    version  text NOT NULL,
    joined   timestamptz NOT NULL DEFAULT now(),
    lease    interval NOT NULL,
    expires  timestamptz NOT NULL,
    draining boolean NOT NULL DEFAULT false,
    figures  json NOT NULL DEFAULT '{}'
);

CREATE TABLE leases (
    name      plain PRIMARY KEY, -- of a server, or of a site that was ordered to be slow
    worker    text REFERENCES workers ON DELETE SET NULL,
    wanted_by text REFERENCES workers ON DELETE SET NULL,
    rested    timestamptz -- when the pause after its last request began
);
CREATE INDEX leases_held ON leases (worker) WHERE worker IS NOT NULL;
CREATE INDEX leases_wanted ON leases (wanted_by) WHERE wanted_by IS NOT NULL;

-- An unfinished harvest. Only its planner writes this row.
CREATE TABLE rounds (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name          text NOT NULL UNIQUE,
    batches       integer NOT NULL,
    options       json NOT NULL,
    geoip         text NOT NULL, -- in the store
    harvest       bigint NOT NULL,
    run           bigint NOT NULL,
    seeds         text NOT NULL DEFAULT '', -- their fingerprint, once all are posted
    seeds_through bigint NOT NULL DEFAULT 0, -- the last order whose seed was posted
    steps_done    integer NOT NULL DEFAULT 0,
    -- Workers leave it alone after this time, which is in the past while it is paused or has no planner.
    wanted_until  timestamptz NOT NULL DEFAULT '-infinity',
    stopping      boolean NOT NULL DEFAULT false,
    figures       json NOT NULL DEFAULT '{}'
);

CREATE TABLE batches (
    round    bigint NOT NULL REFERENCES rounds ON DELETE CASCADE,
    number   integer NOT NULL,
    job      bigint, -- the only one that may work on it
    worker   text REFERENCES workers ON DELETE SET NULL,
    queue    text NOT NULL DEFAULT '', -- in the store
    queued   bigint NOT NULL DEFAULT 0,
    due      boolean NOT NULL DEFAULT false, -- it has more to do in this step
    closed   boolean NOT NULL DEFAULT false, -- what is queued has been logged as outstanding
    live     json, -- the figures of the turn that is running
    url_rate float NOT NULL DEFAULT 0,
    failures integer NOT NULL DEFAULT 0,
    trouble  text NOT NULL DEFAULT '',
    PRIMARY KEY (round, number)
) WITH (fillfactor = 50);

-- The domains that are in the batch of their server. The hash of any other names its batch.
CREATE TABLE sites (
    round  bigint NOT NULL,
    domain bigint NOT NULL,
    batch  integer NOT NULL,
    PRIMARY KEY (round, domain)
);

CREATE TABLE mail (
    round   bigint NOT NULL,
    batch   integer NOT NULL,
    id      bigint GENERATED ALWAYS AS IDENTITY,
    letters bytea NOT NULL, -- lines of JSON, compressed with zstd
    PRIMARY KEY (round, batch, id),
    FOREIGN KEY (round, batch) REFERENCES batches ON DELETE CASCADE
);

-- The figures of finished turns, until the planner has added them up.
CREATE TABLE reports (
    round   bigint NOT NULL REFERENCES rounds ON DELETE CASCADE,
    id      bigint GENERATED ALWAYS AS IDENTITY,
    figures json NOT NULL,
    PRIMARY KEY (round, id)
);

-- The WARC files that have a job to index their text.
CREATE TABLE texts (
    warc   bigint PRIMARY KEY,
    job    bigint,
    worker text REFERENCES workers ON DELETE SET NULL
);

-- Files in the store to which nothing points. They are removed once no worker has them.
CREATE TABLE litter (
    name   plain PRIMARY KEY,
    worker text REFERENCES workers ON DELETE SET NULL
);
-- +goose StatementEnd
