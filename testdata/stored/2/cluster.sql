-- pg_dump of a cluster into which the archive beside it was moved. River's own tables are left out.
-- River's version: 8
SET LOCAL check_function_bodies = false;
CREATE DOMAIN sheaf.plain AS text COLLATE pg_catalog."C";
CREATE FUNCTION sheaf.assign_pull_state() RETURNS void
    LANGUAGE sql
    AS $$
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
CREATE TABLE sheaf.batches (
    round bigint NOT NULL,
    number integer NOT NULL,
    job bigint,
    worker text,
    queue text DEFAULT ''::text NOT NULL,
    queued bigint DEFAULT 0 NOT NULL,
    due boolean DEFAULT false NOT NULL,
    closed boolean DEFAULT false NOT NULL,
    live json,
    url_rate double precision DEFAULT 0 NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    trouble text DEFAULT ''::text NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE sheaf.campaigns (
    name sheaf.plain NOT NULL,
    status text NOT NULL
);
CREATE TABLE sheaf.describing (
    id bigint NOT NULL,
    name text NOT NULL,
    collection text NOT NULL,
    plugins text[] NOT NULL,
    retry_before timestamp with time zone NOT NULL,
    worker text,
    not_before timestamp with time zone DEFAULT now() NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    done boolean DEFAULT false NOT NULL,
    trouble text DEFAULT ''::text NOT NULL,
    captures bigint DEFAULT 0 NOT NULL,
    described bigint DEFAULT 0 NOT NULL,
    failed bigint DEFAULT 0 NOT NULL,
    damaged bigint DEFAULT 0 NOT NULL,
    unresolved bigint DEFAULT 0 NOT NULL
);
CREATE TABLE sheaf.describing_claims (
    payload sheaf.plain NOT NULL,
    worker text NOT NULL
);
ALTER TABLE sheaf.describing ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sheaf.describing_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sheaf.descriptions (
    payload sheaf.plain NOT NULL,
    warc bigint NOT NULL,
    "offset" bigint NOT NULL,
    "time" bigint NOT NULL,
    type text NOT NULL,
    runs text NOT NULL,
    facts text NOT NULL
);
CREATE TABLE sheaf.hosts (
    harvest bigint NOT NULL,
    host sheaf.plain NOT NULL,
    standing sheaf.plain NOT NULL,
    address sheaf.plain NOT NULL,
    country sheaf.plain NOT NULL,
    language sheaf.plain NOT NULL,
    links bigint NOT NULL,
    alias_of sheaf.plain NOT NULL
);
CREATE TABLE sheaf.items (
    endpoint sheaf.plain NOT NULL,
    identifier sheaf.plain NOT NULL,
    url sheaf.plain NOT NULL,
    datestamp bigint NOT NULL,
    sets sheaf.plain NOT NULL,
    fingerprint sheaf.plain NOT NULL,
    deleted boolean NOT NULL,
    seen_by bigint NOT NULL,
    collection sheaf.plain DEFAULT ''::text NOT NULL
);
CREATE TABLE sheaf.journal (
    id sheaf.plain NOT NULL,
    sequence bigint NOT NULL,
    kind sheaf.plain NOT NULL,
    subject bigint NOT NULL,
    "time" bigint NOT NULL,
    payload text NOT NULL
);
CREATE TABLE sheaf.journal_head (
    one bigint NOT NULL,
    archive sheaf.plain NOT NULL,
    sequence bigint NOT NULL,
    CONSTRAINT journal_head_one_check CHECK ((one = 1))
);
CREATE TABLE sheaf.leases (
    name sheaf.plain NOT NULL,
    worker text,
    wanted_by text,
    rested timestamp with time zone
);
CREATE TABLE sheaf.litter (
    name sheaf.plain NOT NULL,
    worker text
);
CREATE TABLE sheaf.log (
    harvest bigint NOT NULL,
    host sheaf.plain NOT NULL,
    "time" bigint NOT NULL,
    url sheaf.plain NOT NULL,
    fate sheaf.plain NOT NULL,
    cause sheaf.plain NOT NULL,
    reason sheaf.plain NOT NULL,
    status bigint NOT NULL,
    mime sheaf.plain NOT NULL,
    size bigint NOT NULL,
    digest sheaf.plain NOT NULL,
    via sheaf.plain NOT NULL,
    hops sheaf.plain NOT NULL,
    rule sheaf.plain NOT NULL,
    robots sheaf.plain NOT NULL,
    pattern sheaf.plain NOT NULL,
    redirect sheaf.plain NOT NULL,
    original sheaf.plain NOT NULL,
    server sheaf.plain NOT NULL,
    step bigint NOT NULL,
    rowid bigint NOT NULL
);
ALTER TABLE sheaf.log ALTER COLUMN rowid ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sheaf.log_rowid_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sheaf.mail (
    round bigint NOT NULL,
    batch integer NOT NULL,
    id bigint NOT NULL,
    letters bytea NOT NULL
);
ALTER TABLE sheaf.mail ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sheaf.mail_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sheaf.orders (
    id bigint NOT NULL,
    "time" bigint NOT NULL,
    kind sheaf.plain NOT NULL,
    campaign sheaf.plain NOT NULL,
    site sheaf.plain NOT NULL,
    value text NOT NULL,
    reason text NOT NULL,
    author text NOT NULL
);
CREATE TABLE sheaf.owed (
    endpoint sheaf.plain NOT NULL,
    identifier sheaf.plain NOT NULL,
    sets sheaf.plain NOT NULL,
    collection sheaf.plain DEFAULT ''::text NOT NULL
);
CREATE TABLE sheaf.progress (
    endpoint sheaf.plain NOT NULL,
    set_spec sheaf.plain NOT NULL,
    state text NOT NULL,
    collection sheaf.plain DEFAULT ''::text NOT NULL
);
CREATE TABLE sheaf.records (
    warc bigint NOT NULL,
    "offset" bigint NOT NULL,
    length bigint NOT NULL,
    crc bigint NOT NULL,
    id sheaf.plain NOT NULL,
    kind sheaf.plain NOT NULL,
    url sheaf.plain NOT NULL,
    "time" bigint NOT NULL,
    status bigint NOT NULL,
    mime sheaf.plain NOT NULL,
    digest sheaf.plain NOT NULL,
    refers_to sheaf.plain NOT NULL,
    key sheaf.plain NOT NULL,
    method sheaf.plain DEFAULT 'GET'::text NOT NULL,
    body_digest sheaf.plain DEFAULT ''::text NOT NULL,
    encoded_body sheaf.plain DEFAULT ''::text NOT NULL,
    loose_key bigint DEFAULT 0 NOT NULL,
    is_part boolean DEFAULT false NOT NULL,
    payload_size bigint,
    page_title sheaf.plain
);
CREATE TABLE sheaf.reports (
    round bigint NOT NULL,
    id bigint NOT NULL,
    figures json NOT NULL
);
ALTER TABLE sheaf.reports ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sheaf.reports_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sheaf.rounds (
    id bigint NOT NULL,
    name text NOT NULL,
    batches integer NOT NULL,
    options json NOT NULL,
    geoip text NOT NULL,
    harvest bigint NOT NULL,
    run bigint NOT NULL,
    seeds text DEFAULT ''::text NOT NULL,
    seeds_through bigint DEFAULT 0 NOT NULL,
    steps_done integer DEFAULT 0 NOT NULL,
    wanted_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    stopping boolean DEFAULT false NOT NULL,
    figures json DEFAULT '{}'::json NOT NULL
);
ALTER TABLE sheaf.rounds ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sheaf.rounds_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sheaf.runs (
    id bigint NOT NULL,
    resumes bigint,
    collection sheaf.plain NOT NULL,
    settings text NOT NULL,
    started bigint NOT NULL,
    ended bigint,
    outcome text
);
ALTER TABLE sheaf.runs ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME sheaf.runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sheaf.settings (
    is_only boolean DEFAULT true NOT NULL,
    id text NOT NULL,
    archive text NOT NULL,
    s3_endpoint text NOT NULL,
    opensearch text NOT NULL,
    batches integer NOT NULL,
    CONSTRAINT settings_is_only_check CHECK (is_only)
);
CREATE TABLE sheaf.sites (
    round bigint NOT NULL,
    domain bigint NOT NULL,
    batch integer NOT NULL
);
CREATE TABLE sheaf.stops (
    harvest bigint NOT NULL,
    domain sheaf.plain NOT NULL,
    step bigint NOT NULL,
    reached sheaf.plain NOT NULL,
    final boolean NOT NULL,
    urls bigint NOT NULL,
    bytes bigint NOT NULL
);
CREATE TABLE sheaf.texts (
    warc bigint NOT NULL,
    job bigint,
    worker text
);
CREATE TABLE sheaf.versions (
    part text NOT NULL,
    version integer NOT NULL
);
CREATE TABLE sheaf.warcs (
    id bigint NOT NULL,
    name sheaf.plain NOT NULL,
    collection sheaf.plain NOT NULL,
    size bigint NOT NULL,
    imported boolean NOT NULL,
    captures bigint NOT NULL,
    earliest bigint,
    latest bigint,
    text sheaf.plain DEFAULT 'due'::text NOT NULL,
    lacks_keys boolean DEFAULT false NOT NULL,
    CONSTRAINT warcs_text_check CHECK (((text)::text = ANY (ARRAY['due'::text, 'waiting'::text, 'done'::text])))
);
ALTER TABLE sheaf.warcs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sheaf.warcs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sheaf.workers (
    id text NOT NULL,
    host text NOT NULL,
    version text NOT NULL,
    joined timestamp with time zone DEFAULT now() NOT NULL,
    lease interval NOT NULL,
    expires timestamp with time zone NOT NULL,
    draining boolean DEFAULT false NOT NULL,
    figures json DEFAULT '{}'::json NOT NULL
);
INSERT INTO sheaf.descriptions VALUES
	('cadabe0ce5340c53a8ad76a48a500a76', 9, 394, 1798773215729427, 'inode/x-empty', '[{"p":"md5","v":"1"},{"p":"sha1","v":"1"},{"p":"sha256","v":"1"},{"p":"sha512","v":"1"},{"p":"file","v":"2"},{"p":"pronom","v":"2; signatures: built-in (3efaedb1)"}]', '{"mime":"inode/x-empty","unidentified":true}'),
	('2e790445259450bc950911b85dabd924', 9, 1549, 1798773215734151, 'text/plain; charset=utf-8', '[{"p":"md5","v":"1"},{"p":"sha1","v":"1"},{"p":"sha256","v":"1"},{"p":"sha512","v":"1"},{"p":"file","v":"2"},{"p":"wc","v":"1"},{"p":"summary","v":"1"},{"p":"validate","v":"2"},{"p":"pronom","v":"2; signatures: built-in (3efaedb1)"}]', '{"mime":"text/plain","puid":"x-fmt/111","format":"Plain Text File","well_formed":"true","valid":"true"}'),
	('fdc28d059506be8015ce57935b753397', 9, 2950, 1798773215734060, 'text/html; charset=utf-8', '[{"p":"md5","v":"1"},{"p":"sha1","v":"1"},{"p":"sha256","v":"1"},{"p":"sha512","v":"1"},{"p":"file","v":"2"},{"p":"wc","v":"1"},{"p":"dc","v":"2"},{"p":"summary","v":"1"},{"p":"validate","v":"2"},{"p":"pronom","v":"2; signatures: built-in (3efaedb1)"}]', '{"mime":"text/html","unidentified":true,"well_formed":"true","valid":"false","problem":"there is no doctype","title":"The town"}');
INSERT INTO sheaf.items VALUES
	('http://town.example/oai', 'http://town.example/draft.txt', 'http://town.example/draft.txt', 1798773205000000, 'mime:text:plain', '', true, 1, 'pulled'),
	('http://town.example/oai', 'http://town.example/index.html', 'http://town.example/index.html', 1798773205000000, 'mime:text:html', 'd7fe3212bb2b66d8ea7823d731b0f99e', false, 1, 'pulled'),
	('http://town.example/oai', 'http://town.example/map.txt', 'http://town.example/map.txt', 1798773205000000, 'mime:text:plain', 'c854b46b100f66deb93ead1f39a21c46', false, 1, 'pulled'),
	('http://town.example/oai', 'http://town.example/minutes.txt', 'http://town.example/minutes.txt', 1798773205000000, 'mime:text:plain', '1850c895796f97ea1190ca9592f7def4', false, 1, 'pulled');
INSERT INTO sheaf.journal VALUES
	('<urn:uuid:2fb0ba5d-f281-4e3a-b398-50f6fd5ab172>', 1, 'log', 1, 1798773208166822, ''),
	('<urn:uuid:5ee72490-abcd-41ae-9067-314f26d54872>', 1, 'log', 1, 1798773208181963, ''),
	('<urn:uuid:407337a9-9105-46aa-be36-9efa8196a1e4>', 1, 'log', 1, 1798773208206154, ''),
	('<urn:uuid:ee42cc3d-5120-4e3c-ac64-e1ee1f22a4c0>', 1, 'log', 1, 1798773208213219, ''),
	('<urn:uuid:d453dd85-b555-4907-93a2-2ccd0015e37f>', 1, 'log', 1, 1798773208218611, ''),
	('<urn:uuid:3ed1ef80-d621-44bf-9289-28289015fb80>', 2, 'log', 2, 1798773208324500, ''),
	('<urn:uuid:135ceb5a-62d8-40bf-b623-b06535d1bd93>', 2, 'log', 2, 1798773208343389, ''),
	('<urn:uuid:4b3bbea3-0d68-48da-9acb-e6b59acdc34b>', 2, 'log', 2, 1798773208346814, ''),
	('<urn:uuid:6a70c4eb-3420-4470-8a96-b67822a918e3>', 3, 'log', 3, 1798773208480585, ''),
	('<urn:uuid:5bf79083-2b40-419f-9f16-17010832e4ae>', 3, 'log', 3, 1798773208506828, ''),
	('<urn:uuid:8a00b31e-5d31-4f13-b966-ef29be161bb2>', 3, 'log', 3, 1798773208510388, ''),
	('<urn:uuid:d5b9d91c-7064-4dd4-9c44-534bc262d8fd>', 4, 'log', 4, 1798773208643108, ''),
	('<urn:uuid:f9e46468-133f-49d8-9dca-024ddad175e2>', 4, 'log', 4, 1798773209552710, ''),
	('<urn:uuid:d116f983-bd46-4670-a5d9-7667c8570dae>', 4, 'log', 4, 1798773214062220, ''),
	('<urn:uuid:f61ebb76-83ac-4132-8532-8af452a0c450>', 4, 'log', 4, 1798773215649565, ''),
	('<urn:uuid:8080e4ab-a478-41fc-a04f-b43fec7144dc>', 5, 'collections', 0, 1798773217309463, '{"name":"crawled","title":"The town"}
'),
	('<urn:uuid:dd5dc803-33a8-4fd9-8260-a6ea834a1283>', 6, 'closures', 0, 1798773217376860, '{"action":"close","time":"2027-01-01T03:13:37.376787Z","target":{"url":"http://town.example/map.txt","scope":"exact"},"reason":"they complained","user":"root"}
'),
	('<urn:uuid:f97306f6-78b3-4276-852a-20cccf1e0951>', 7, 'orders', 1, 1798773233306472, '{"id":1,"time":"2027-01-01T03:13:53.302372Z","kind":"block","campaign":"","site":"other.example","value":"","reason":"they asked","author":"root"}
');
INSERT INTO sheaf.journal_head VALUES
	(1, 'f3458feb04159391', 7);
INSERT INTO sheaf.log OVERRIDING SYSTEM VALUE VALUES
	(1, 'town.example', 1798773208177364, 'http://town.example/', 'consulted', '', '', 200, '', 57, '', '', '', '', '', '', '', '', '127.0.0.1', 1, 1),
	(1, 'town.example', 1798773208179296, 'http://town.example/oai?verb=Identify', 'consulted', '', '', 200, '', 1016, '', '', '', '', '', '', '', '', '127.0.0.1', 1, 2),
	(1, 'town.example', 1798773208180066, 'http://town.example/oai?verb=ListMetadataFormats', 'consulted', '', '', 200, '', 1800, '', '', '', '', '', '', '', '', '127.0.0.1', 1, 3),
	(1, 'town.example', 1798773208180736, 'http://town.example/robots.txt', 'consulted', '', '', 404, '', 0, '', '', '', '', '', '', '', '', '127.0.0.1', 1, 4),
	(1, 'town.example', 1798773208189082, 'http://town.example/index.html', 'new', '', '', 200, 'text/html', 57, 'sha256:9b8e88fb666c5827fc8f08b74d9dbbdfcdfa2450a06e3119991e21ec8b7a673d', 'http://town.example/oai', 'O', 'host', 'allowed', '', '', '', '', 1, 5),
	(1, 'town.example', 1798773208192203, 'http://town.example/map.txt', 'new', '', '', 200, 'text/plain', 13, 'sha256:58faf8633a6b37865fc5893ac3438c3d3549dd3b84f57c6a416edc233850c8ed', 'http://town.example/oai', 'O', 'host', 'allowed', '', '', '', '', 1, 6),
	(1, 'town.example', 1798773208204138, 'http://town.example/minutes.txt', 'new', '', '', 200, 'text/plain', 20, 'sha256:f84300a2f110f18ad449035034d1e6870ad3a6a1ce52c3adcd4478ba24e5390b', 'http://town.example/oai', 'O', 'host', 'allowed', '', '', '', '', 1, 7),
	(1, 'town.example', 1798773208204759, 'http://town.example/draft.txt', 'deleted', '', '', 0, '', 0, '', 'http://town.example/oai', '', '', '', '', '', '', '', 1, 8),
	(1, 'town.example', 1798773208204812, 'http://town.example/oai?verb=ListRecords&metadataPrefix=oai_crate', 'consulted', '', '', 200, '', 9211, '', '', '', '', '', '', '', '', '127.0.0.1', 1, 9),
	(1, 'town.example', 1798773208212981, 'http://town.example/', 'consulted', '', 'pulled from http://town.example/oai', 200, '', 0, '', '', '', 'seed', '', '', '', '', '', 1, 10),
	(2, 'town.example', 1798773208331279, 'http://town.example/robots.txt', 'missing', '', 'the server answered HTTP 404', 404, 'application/octet-stream', 0, 'sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855', 'http://town.example/', 'P', 'prerequisite', '', '', '', '', '127.0.0.1', 1, 11),
	(2, 'town.example', 1798773208338391, 'http://town.example/sitemap.xml', 'consulted', '', '', 404, '', 0, '', 'http://town.example/robots.txt', 'PM', 'host', 'allowed', '', '', '', '127.0.0.1', 1, 12),
	(2, 'town.example', 1798773208335463, 'http://town.example/', 'new', '', '', 200, 'text/html', 57, 'sha256:9b8e88fb666c5827fc8f08b74d9dbbdfcdfa2450a06e3119991e21ec8b7a673d', '', '', 'seed', 'allowed', '', '', 'http://town.example/index.html', '127.0.0.1', 1, 13),
	(2, 'town.example', 1798773208339869, 'http://town.example/minutes.txt', 'unchanged', '', '', 200, 'text/plain', 20, 'sha256:f84300a2f110f18ad449035034d1e6870ad3a6a1ce52c3adcd4478ba24e5390b', 'http://town.example/', 'L', 'host', 'allowed', '', '', 'http://town.example/minutes.txt', '127.0.0.1', 1, 14),
	(3, 'town.example', 1798773208485949, 'http://town.example/robots.txt', 'missing', '', 'the server answered HTTP 404', 404, 'application/octet-stream', 0, 'sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855', 'http://town.example/', 'P', 'prerequisite', '', '', '', 'http://town.example/robots.txt', '127.0.0.1', 1, 15),
	(3, 'town.example', 1798773208492890, 'http://town.example/', 'unchanged', '', '', 304, 'text/html', 0, 'sha256:9b8e88fb666c5827fc8f08b74d9dbbdfcdfa2450a06e3119991e21ec8b7a673d', '', '', 'seed', 'allowed', '', '', 'http://town.example/index.html', '127.0.0.1', 1, 16),
	(3, 'town.example', 1798773208503930, 'http://town.example/sitemap.xml', 'consulted', '', '', 404, '', 0, '', 'http://town.example/robots.txt', 'PM', 'host', 'allowed', '', '', '', '127.0.0.1', 1, 17),
	(3, 'town.example', 1798773208504321, 'http://town.example/minutes.txt', 'unchanged', '', '', 304, 'text/plain', 0, 'sha256:f84300a2f110f18ad449035034d1e6870ad3a6a1ce52c3adcd4478ba24e5390b', 'http://town.example/', 'L', 'host', 'allowed', '', '', 'http://town.example/minutes.txt', '127.0.0.1', 1, 18),
	(4, 'town.example', 1798773208651132, 'http://town.example/robots.txt', 'missing', '', 'the server answered HTTP 404', 404, 'application/octet-stream', 0, 'sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855', 'http://town.example/', 'P', 'prerequisite', '', '', '', 'http://town.example/robots.txt', '127.0.0.1', 1, 19),
	(4, 'town.example', 1798773213653895, 'http://town.example/', 'unchanged', '', '', 200, 'text/html', 57, 'sha256:9b8e88fb666c5827fc8f08b74d9dbbdfcdfa2450a06e3119991e21ec8b7a673d', '', '', 'seed', 'allowed', '', '', 'http://town.example/index.html', '127.0.0.1', 1, 20),
	(4, 'town.example', 1798773215648921, 'http://town.example/minutes.txt', 'outstanding', '', 'it was still queued when the harvest stopped', 0, '', 0, '', 'http://town.example/', 'L', 'host', '', '', '', '', '', 1, 21);
INSERT INTO sheaf.orders VALUES
	(1, 1798773233302372, 'block', '', 'other.example', '', 'they asked', 'root');
INSERT INTO sheaf.progress VALUES
	('http://town.example/', '#announcement', '{"endpoint":"http://town.example/oai","page":"http://town.example/"}', 'pulled'),
	('http://town.example/oai', '', '{"mark":"2027-01-01T03:13:28Z","basis":{"state_id":"PNYTLEJMY63ZCTER2LCU6YH5IZ-IT2SFH6R","base_url":"http://town.example/oai","format":"oai_crate"},"withdrawals":"F5JOHBUH"}', 'pulled');
INSERT INTO sheaf.records VALUES
	(1, 0, 385, 1860867000, '<urn:uuid:0bb3bb73-8a3f-4cbe-b7a9-363f09115161>', '', '', 1798773208165959, 0, 'application/warc-fields', 'sha256:782b4ed5fe377432662cd391bb51f0f965a122acc2901753507f6d93d4e00f4f', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(1, 385, 769, 3399087827, '<urn:uuid:2fb0ba5d-f281-4e3a-b398-50f6fd5ab172>', '', '', 1798773208166822, 0, 'application/x-ndjson', 'sha256:b525c07ebc6c30a5c7f84c8901f0a2b527b30a4f47f7aa3f744d72ec87e5d58d', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(1, 1154, 508, 481791932, '<urn:uuid:5ee72490-abcd-41ae-9067-314f26d54872>', '', '', 1798773208181963, 0, 'application/x-ndjson', 'sha256:efd12b01818244097ff0cf7ecc239c1fffae05071c99224eb32f2fd7830d10a1', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(1, 1662, 741, 948334431, '<urn:uuid:407337a9-9105-46aa-be36-9efa8196a1e4>', '', '', 1798773208206154, 0, 'application/x-ndjson', 'sha256:0b131cb9daff0b98dfed2ede2badf058171c8f81e1c054b213cc8626199adc87', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(1, 2403, 431, 3083328128, '<urn:uuid:ee42cc3d-5120-4e3c-ac64-e1ee1f22a4c0>', '', '', 1798773208213219, 0, 'application/x-ndjson', 'sha256:a1e06a84aa683245d1f276ab05c4e5ffbdd1c2d1aeec8879f04332dd9bc2914b', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(1, 2834, 791, 1226579064, '<urn:uuid:d453dd85-b555-4907-93a2-2ccd0015e37f>', '', '', 1798773208218611, 0, 'application/x-ndjson', 'sha256:9679a7a1c2712f6743f74b35654c05b19f917359585098d1bf2de1e360222f6d', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(2, 0, 411, 828095902, '<urn:uuid:a5d44661-ae9c-4b04-b10c-a17e7d0bb999>', '', '', 1798773208190712, 0, 'application/warc-fields', 'sha256:e3e5395de2407b448a4a0969fb76ddff46da57bc7132d564bbc8ac3f00bc1d9f', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(2, 411, 407, 93968043, '<urn:uuid:14cea594-e12c-4d97-a56d-3d92b53e8edd>', 'content', 'http://town.example/index.html', 1798773208189082, 200, 'text/html', 'sha256:9b8e88fb666c5827fc8f08b74d9dbbdfcdfa2450a06e3119991e21ec8b7a673d', '', 'example,town)/index.html', 'GET', '', '', 0, false, 57, 'The town'),
	(2, 818, 1444, 3894027277, '<urn:uuid:d667967e-5b13-429d-84bd-bda5d1ae1787>', '', 'http://town.example/index.html', 1798773208189082, 0, 'application/xml', 'sha256:8b8e2b55320abd820d60cede55a70daa63b73dbe372d4a2c07fb842ee88f3319', '<urn:uuid:14cea594-e12c-4d97-a56d-3d92b53e8edd>', 'example,town)/index.html', 'GET', '', '', 0, false, NULL, NULL),
	(2, 2262, 457, 3809929616, '<urn:uuid:19fe3c88-18ef-459d-98ec-002fa469faa6>', '', 'http://town.example/index.html', 1798773208189082, 0, 'warc/revisit', 'sha256:9b8e88fb666c5827fc8f08b74d9dbbdfcdfa2450a06e3119991e21ec8b7a673d', '', 'example,town)/index.html', 'GET', '', '', 0, false, NULL, NULL),
	(2, 2719, 378, 6648925, '<urn:uuid:5241a6e8-ef79-4e93-90d0-df1d481fec35>', 'content', 'http://town.example/map.txt', 1798773208192203, 200, 'text/plain', 'sha256:58faf8633a6b37865fc5893ac3438c3d3549dd3b84f57c6a416edc233850c8ed', '', 'example,town)/map.txt', 'GET', '', '', 0, false, 13, NULL),
	(2, 3097, 1318, 532746935, '<urn:uuid:b5ac8524-72ee-41f4-98d7-84da4e212e5d>', '', 'http://town.example/map.txt', 1798773208192203, 0, 'application/xml', 'sha256:f269e1836b8a70ca5ea7b58c716a630e06ffbd7328e841983e3cf6c8480854d7', '<urn:uuid:5241a6e8-ef79-4e93-90d0-df1d481fec35>', 'example,town)/map.txt', 'GET', '', '', 0, false, NULL, NULL),
	(2, 4415, 386, 514845041, '<urn:uuid:f54563bf-f57c-436f-bd88-9aceb6a544b9>', 'content', 'http://town.example/minutes.txt', 1798773208204138, 200, 'text/plain', 'sha256:f84300a2f110f18ad449035034d1e6870ad3a6a1ce52c3adcd4478ba24e5390b', '', 'example,town)/minutes.txt', 'GET', '', '', 0, false, 20, NULL),
	(2, 4801, 1323, 2406135159, '<urn:uuid:da8afde8-be5b-4c06-a1b4-1ef72d5b9507>', '', 'http://town.example/minutes.txt', 1798773208204138, 0, 'application/xml', 'sha256:74787aa9390be2f383897402ae56bf7275dc22c6100b7b202a47afcbc3aea4a0', '<urn:uuid:f54563bf-f57c-436f-bd88-9aceb6a544b9>', 'example,town)/minutes.txt', 'GET', '', '', 0, false, NULL, NULL),
	(2, 6124, 501, 644734163, '<urn:uuid:518a5699-caef-426d-ac3a-d757eabe9306>', 'deletion', 'http://town.example/draft.txt', 1798773208204759, 0, 'application/xml', 'sha256:8885985a1eadd71cae54a471d1b2e7af0ff8fe321733505588fd60a94025a982', '', 'example,town)/draft.txt', 'GET', '', '', 0, false, NULL, NULL),
	(3, 0, 385, 1322432039, '<urn:uuid:111cb202-48ed-448c-a0f6-06ba98299aca>', '', '', 1798773208323982, 0, 'application/warc-fields', 'sha256:782b4ed5fe377432662cd391bb51f0f965a122acc2901753507f6d93d4e00f4f', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(3, 385, 770, 4053231983, '<urn:uuid:3ed1ef80-d621-44bf-9289-28289015fb80>', '', '', 1798773208324500, 0, 'application/x-ndjson', 'sha256:3789c8b9d6f861fc3e65c3c1d32a1f0953f0676b370cba618aa479e32447ae3b', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(3, 1155, 788, 1428792959, '<urn:uuid:135ceb5a-62d8-40bf-b623-b06535d1bd93>', '', '', 1798773208343389, 0, 'application/x-ndjson', 'sha256:1c38069c08c9bc063ada2f23e566017d0e1a2e7bfd92e5df6cfd033a4c823a66', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(3, 1943, 785, 3178045454, '<urn:uuid:4b3bbea3-0d68-48da-9acb-e6b59acdc34b>', '', '', 1798773208346814, 0, 'application/x-ndjson', 'sha256:4368a7708ae8d9a5ac3ba48bca005e7e46bc0f63e42558105a19a511e9b1de42', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(4, 0, 414, 520095683, '<urn:uuid:9f9a2409-b132-4998-b004-36dc20283c7d>', '', '', 1798773208334828, 0, 'application/warc-fields', 'sha256:44bc2128fac4052333a4b8ba30625007589444c32172e53d30a405ee2fca1353', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(4, 414, 445, 751378880, '<urn:uuid:6afaf3ad-6329-42e8-89b5-7248db9027c0>', '', 'http://town.example/robots.txt', 1798773208331279, 0, 'application/http', 'sha256:c99eaaa0aa276d71985808d87ea0565031177c3ce7bd86c2fc549d4b3e1c15b8', '', 'example,town)/robots.txt', 'GET', '', '', 0, false, NULL, NULL),
	(4, 859, 452, 913007082, '<urn:uuid:995f26b7-ce0b-42be-bcd8-7a3b2c287228>', 'content', 'http://town.example/robots.txt', 1798773208331279, 404, 'application/octet-stream', 'sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855', '', 'example,town)/robots.txt', 'GET', '', '', 0, false, 0, NULL),
	(4, 1311, 438, 2147245962, '<urn:uuid:c8b4460a-6cd7-42d9-bd72-371699f1e617>', '', 'http://town.example/', 1798773208335463, 0, 'application/http', 'sha256:b21706d69fcc7b7a9cebd47a7c9ae754c2a565f4e4214834f40111294273105d', '', 'example,town)/', 'GET', '', '', 0, false, NULL, NULL),
	(4, 1749, 788, 2667666612, '<urn:uuid:9852a99b-9da3-4aa6-9f2c-687218c0dc13>', 'revisit', 'http://town.example/', 1798773208335463, 200, 'text/html', 'sha256:9b8e88fb666c5827fc8f08b74d9dbbdfcdfa2450a06e3119991e21ec8b7a673d', '<urn:uuid:14cea594-e12c-4d97-a56d-3d92b53e8edd>', 'example,town)/', 'GET', '', '', 0, false, NULL, NULL),
	(4, 2537, 458, 1562847596, '<urn:uuid:0c542d48-ce97-4d5a-b3ad-9893b4e58ee5>', '', 'http://town.example/minutes.txt', 1798773208339869, 0, 'application/http', 'sha256:84bae47b3fe8f0d2ece30b32a4c623df1dc0734ba17d0e1f4e1f3c29894bfac3', '', 'example,town)/minutes.txt', 'GET', '', '', 0, false, NULL, NULL),
	(4, 2995, 747, 470477571, '<urn:uuid:d78ee2a1-8007-4490-96e0-bb8cd28a0895>', 'revisit', 'http://town.example/minutes.txt', 1798773208339869, 200, 'text/plain', 'sha256:f84300a2f110f18ad449035034d1e6870ad3a6a1ce52c3adcd4478ba24e5390b', '<urn:uuid:f54563bf-f57c-436f-bd88-9aceb6a544b9>', 'example,town)/minutes.txt', 'GET', '', '', 0, false, NULL, NULL),
	(5, 0, 384, 2033088550, '<urn:uuid:15c9f464-db84-4861-9eed-3159f10712e2>', '', '', 1798773208480016, 0, 'application/warc-fields', 'sha256:782b4ed5fe377432662cd391bb51f0f965a122acc2901753507f6d93d4e00f4f', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(5, 384, 770, 2052824555, '<urn:uuid:6a70c4eb-3420-4470-8a96-b67822a918e3>', '', '', 1798773208480585, 0, 'application/x-ndjson', 'sha256:72e304336312173a31881dc8f8b5d2d895847e3bd4e51d6b76af62ec9eaa01a1', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(5, 1154, 782, 151514203, '<urn:uuid:5bf79083-2b40-419f-9f16-17010832e4ae>', '', '', 1798773208506828, 0, 'application/x-ndjson', 'sha256:6216ee2b8d470ac021c16721e117a5815fe063d44fdda38e21e303f8c0c96c78', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(5, 1936, 789, 3960027261, '<urn:uuid:8a00b31e-5d31-4f13-b966-ef29be161bb2>', '', '', 1798773208510388, 0, 'application/x-ndjson', 'sha256:112c34b012667bfef800fd3f53431826056a31136b561e3076ba9ba176ddb0e5', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(6, 0, 413, 1329403716, '<urn:uuid:0091d3b4-ef87-4501-8115-3fa49b80ee1a>', '', '', 1798773208491236, 0, 'application/warc-fields', 'sha256:44bc2128fac4052333a4b8ba30625007589444c32172e53d30a405ee2fca1353', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(6, 413, 445, 3150912775, '<urn:uuid:f4cebc9c-1055-45c1-b6ea-3e17445e3ec7>', '', 'http://town.example/robots.txt', 1798773208485949, 0, 'application/http', 'sha256:c99eaaa0aa276d71985808d87ea0565031177c3ce7bd86c2fc549d4b3e1c15b8', '', 'example,town)/robots.txt', 'GET', '', '', 0, false, NULL, NULL),
	(6, 858, 554, 488366481, '<urn:uuid:b9983f2d-c4ef-469b-99bb-e20784631897>', 'revisit', 'http://town.example/robots.txt', 1798773208485949, 404, 'application/octet-stream', 'sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855', '<urn:uuid:995f26b7-ce0b-42be-bcd8-7a3b2c287228>', 'example,town)/robots.txt', 'GET', '', '', 0, false, NULL, NULL),
	(6, 1412, 500, 3461839768, '<urn:uuid:ff91eed8-7bae-4482-ba1b-cd707b456921>', '', 'http://town.example/', 1798773208492890, 0, 'application/http', 'sha256:45118fc7d3c0d3333ddf36cc8f0af20a41530c4d0083dbd28a4f0e764f0e4ec0', '', 'example,town)/', 'GET', '', '', 0, false, NULL, NULL),
	(6, 1912, 513, 2521527382, '<urn:uuid:b1422ae0-8242-4e14-af7f-b2179a57afdb>', 'revisit', 'http://town.example/', 1798773208492890, 304, 'application/octet-stream', 'sha256:9b8e88fb666c5827fc8f08b74d9dbbdfcdfa2450a06e3119991e21ec8b7a673d', '<urn:uuid:14cea594-e12c-4d97-a56d-3d92b53e8edd>', 'example,town)/', 'GET', '', '', 0, false, NULL, NULL),
	(6, 2425, 567, 1647237062, '<urn:uuid:4210be44-d1b8-4d3f-b2b8-9c54cb638b74>', '', 'http://town.example/', 1798773208492890, 0, 'application/http', 'sha256:f6b416a731877fe7ab4da7c95c357845ccc565f1374b214c2f31f6b7728c514d', '<urn:uuid:b1422ae0-8242-4e14-af7f-b2179a57afdb>', 'example,town)/', 'GET', '', '', 0, false, NULL, NULL),
	(6, 2992, 521, 1939889753, '<urn:uuid:b076cc00-8b98-4f61-a249-5acdc95e576f>', '', 'http://town.example/minutes.txt', 1798773208504321, 0, 'application/http', 'sha256:31ea937b214bfdd3ad7ad4ca6a5b9beb838f8c277e7a55f0a2d84027242d1071', '', 'example,town)/minutes.txt', 'GET', '', '', 0, false, NULL, NULL),
	(6, 3513, 515, 760810027, '<urn:uuid:0e855dc8-01f6-440f-8149-82f5d6164966>', 'revisit', 'http://town.example/minutes.txt', 1798773208504321, 304, 'application/octet-stream', 'sha256:f84300a2f110f18ad449035034d1e6870ad3a6a1ce52c3adcd4478ba24e5390b', '<urn:uuid:f54563bf-f57c-436f-bd88-9aceb6a544b9>', 'example,town)/minutes.txt', 'GET', '', '', 0, false, NULL, NULL),
	(6, 4028, 574, 1866163974, '<urn:uuid:1dd2108d-07c6-4a94-af2c-dab2af443be4>', '', 'http://town.example/minutes.txt', 1798773208504321, 0, 'application/http', 'sha256:9eb815960a3063fcfa346f9381d9de65299918f6d933e78e156d34273ca1ff13', '<urn:uuid:0e855dc8-01f6-440f-8149-82f5d6164966>', 'example,town)/minutes.txt', 'GET', '', '', 0, false, NULL, NULL),
	(7, 0, 386, 2513167516, '<urn:uuid:0b342202-c26c-438b-ac64-021506d0b377>', '', '', 1798773208642652, 0, 'application/warc-fields', 'sha256:782b4ed5fe377432662cd391bb51f0f965a122acc2901753507f6d93d4e00f4f', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(7, 386, 775, 3993398596, '<urn:uuid:d5b9d91c-7064-4dd4-9c44-534bc262d8fd>', '', '', 1798773208643108, 0, 'application/x-ndjson', 'sha256:3947ee1ffcf13738be8eaa3d159b676fece7af0c9c986a74d5c9958561a39c20', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(7, 1161, 564, 307937873, '<urn:uuid:f9e46468-133f-49d8-9dca-024ddad175e2>', '', '', 1798773209552710, 0, 'application/x-ndjson', 'sha256:c36241ffe540125f58e46a859d66798f1c12a829892572fd6f2fba01f273ee4d', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(7, 1725, 531, 385456417, '<urn:uuid:d116f983-bd46-4670-a5d9-7667c8570dae>', '', '', 1798773214062220, 0, 'application/x-ndjson', 'sha256:7c1644072bac3c3599717d4578b58f16f763a90b864e766176c8e9f0c5377cc1', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(7, 2256, 933, 1521496330, '<urn:uuid:f61ebb76-83ac-4132-8532-8af452a0c450>', '', '', 1798773215649565, 0, 'application/x-ndjson', 'sha256:e1572325f1884739b9cf89abc199cefaee01aea0b0e1f775d0f928cdb3b37a64', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(8, 0, 415, 2843941350, '<urn:uuid:bfa213e6-4a8b-49fc-a3ac-97019e8391fc>', '', '', 1798773208656757, 0, 'application/warc-fields', 'sha256:104a13dc5bb1699b227cfd1d4f13efe831bda26e15311c7ed6ad668330f438fa', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(8, 415, 446, 1673831353, '<urn:uuid:7e96e215-33cc-4d5b-9812-fd5c149cd4af>', '', 'http://town.example/robots.txt', 1798773208651132, 0, 'application/http', 'sha256:c99eaaa0aa276d71985808d87ea0565031177c3ce7bd86c2fc549d4b3e1c15b8', '', 'example,town)/robots.txt', 'GET', '', '', 0, false, NULL, NULL),
	(8, 861, 554, 2534616796, '<urn:uuid:cc8423a0-cb72-4182-af34-641fa0c21b6a>', 'revisit', 'http://town.example/robots.txt', 1798773208651132, 404, 'application/octet-stream', 'sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855', '<urn:uuid:995f26b7-ce0b-42be-bcd8-7a3b2c287228>', 'example,town)/robots.txt', 'GET', '', '', 0, false, NULL, NULL),
	(8, 1415, 437, 1084398875, '<urn:uuid:c6c267b4-e40c-4dc8-ac99-f8c5674378d9>', '', 'http://town.example/', 1798773213653895, 0, 'application/http', 'sha256:b21706d69fcc7b7a9cebd47a7c9ae754c2a565f4e4214834f40111294273105d', '', 'example,town)/', 'GET', '', '', 0, false, NULL, NULL),
	(8, 1852, 786, 713520530, '<urn:uuid:d7e6d027-79d3-448e-ae19-0a10b0eef01e>', 'revisit', 'http://town.example/', 1798773213653895, 200, 'text/html', 'sha256:9b8e88fb666c5827fc8f08b74d9dbbdfcdfa2450a06e3119991e21ec8b7a673d', '<urn:uuid:14cea594-e12c-4d97-a56d-3d92b53e8edd>', 'example,town)/', 'GET', '', '', 0, false, NULL, NULL),
	(9, 0, 394, 3287053957, '<urn:uuid:6a57c108-b14c-4d35-90c6-593e869971a3>', '', '', 1798773215730110, 0, 'application/warc-fields', 'sha256:7cc9778920d60f7f53728faf5f460c9798e1440adb73d32b405c4cd3c5559684', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(9, 394, 1155, 1129348954, '<urn:uuid:82d6a89f-72df-48d4-9735-472037b35570>', '', 'http://town.example/robots.txt', 1798773215729427, 0, 'application/xml', 'sha256:633ab7c81538be06bf4009f2b63a2abdc67e2e9938ba0ff52b2fb14dacb7b2a1', '<urn:uuid:995f26b7-ce0b-42be-bcd8-7a3b2c287228>', 'example,town)/robots.txt', 'GET', '', '', 0, false, NULL, NULL),
	(9, 1549, 1401, 2936711905, '<urn:uuid:54aa6757-01e5-4631-8bae-895ea782700d>', '', 'http://town.example/minutes.txt', 1798773215734151, 0, 'application/xml', 'sha256:237142590f50a9db5e5c04dcc85268bf9574feb1f49f770234eee3f2f32e7951', '<urn:uuid:d78ee2a1-8007-4490-96e0-bb8cd28a0895>', 'example,town)/minutes.txt', 'GET', '', '', 0, false, NULL, NULL),
	(9, 2950, 1541, 2202004638, '<urn:uuid:9c73721a-5cd4-4272-a134-56664811f4ca>', '', 'http://town.example/', 1798773215734060, 0, 'application/xml', 'sha256:e385ddd1667108811d0686b8200f40fe3313f044db063c494dcb97ca8bee412d', '<urn:uuid:9852a99b-9da3-4aa6-9f2c-687218c0dc13>', 'example,town)/', 'GET', '', '', 0, false, NULL, NULL),
	(10, 0, 379, 2977611325, '<urn:uuid:799f4fef-c755-4d5b-a8ee-b6250244a856>', '', '', 1798773217315437, 0, 'application/warc-fields', 'sha256:782b4ed5fe377432662cd391bb51f0f965a122acc2901753507f6d93d4e00f4f', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(10, 379, 353, 3193632703, '<urn:uuid:8080e4ab-a478-41fc-a04f-b43fec7144dc>', '', '', 1798773217309463, 0, 'application/x-ndjson', 'sha256:ea99bc5392eaf6a6e83d18b5ae83f7127403f4eee8f0b64dc7a8ed9aa8aeab3c', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(11, 0, 380, 2225503111, '<urn:uuid:0ba21998-e7a2-49c5-a454-d73eba998b7b>', '', '', 1798773217378755, 0, 'application/warc-fields', 'sha256:782b4ed5fe377432662cd391bb51f0f965a122acc2901753507f6d93d4e00f4f', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(11, 380, 422, 2089948838, '<urn:uuid:dd5dc803-33a8-4fd9-8260-a6ea834a1283>', '', '', 1798773217376860, 0, 'application/x-ndjson', 'sha256:6699ecccf194db6c1c0d0774d6e8375b30bf09e2338b26e6caccfec1da0b3c15', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(12, 0, 380, 2456780764, '<urn:uuid:04686f7d-338a-4874-87ad-fd0fcaf4e5e0>', '', '', 1798773233311763, 0, 'application/warc-fields', 'sha256:782b4ed5fe377432662cd391bb51f0f965a122acc2901753507f6d93d4e00f4f', '', '', 'GET', '', '', 0, false, NULL, NULL),
	(12, 380, 417, 1417375200, '<urn:uuid:f97306f6-78b3-4276-852a-20cccf1e0951>', '', '', 1798773233306472, 0, 'application/x-ndjson', 'sha256:3b8ccec1d594d11284e9abd3c3e035541853613eedf206a0535d609d793ed75c', '', '', 'GET', '', '', 0, false, NULL, NULL);
INSERT INTO sheaf.runs VALUES
	(1, NULL, 'pulled', '[{"name":"user-agent","value":"sheaf/0.1.0"},{"name":"url","value":"http://town.example/"},{"name":"seeds","value":""},{"name":"collection","value":"pulled"},{"name":"mode","value":"oai"},{"name":"restart","value":"false"},{"name":"dry-run","value":"false"},{"name":"patch","value":"0"},{"name":"from","value":""},{"name":"until","value":""},{"name":"set","value":""},{"name":"full","value":"false"},{"name":"by-reference","value":"false"},{"name":"browser","value":"never"},{"name":"browser-path","value":""},{"name":"browsers","value":"0"},{"name":"max-page-time","value":"45s"},{"name":"scope","value":"host"},{"name":"exclude-regex","value":""},{"name":"robots","value":"obey"},{"name":"max-hops","value":"1000"},{"name":"max-file-size","value":"100000000"},{"name":"max-fetch-time","value":"20m0s"},{"name":"max-urls-per-host","value":"0"},{"name":"max-bytes-per-domain","value":"0"},{"name":"max-time","value":"0s"},{"name":"min-free-space","value":"0"},{"name":"max-warc-size","value":"1000000000"},{"name":"delay","value":"0s"},{"name":"connections","value":"1"},{"name":"hosts-at-once","value":"256"},{"name":"contact","value":""},{"name":"login","value":""},{"name":"header","value":""},{"name":"cookies","value":""},{"name":"login-post","value":"false"},{"name":"proxy","value":""},{"name":"dns","value":""},{"name":"connect-to","value":"*=127.0.0.1:18090"},{"name":"allow-private","value":"false"}]', 1798773208163001, 1798773208218391, 'done'),
	(2, NULL, 'crawled', '[{"name":"user-agent","value":"sheaf/0.1.0"},{"name":"url","value":"http://town.example/"},{"name":"seeds","value":""},{"name":"collection","value":"crawled"},{"name":"mode","value":"crawl"},{"name":"restart","value":"false"},{"name":"dry-run","value":"false"},{"name":"patch","value":"0"},{"name":"from","value":""},{"name":"until","value":""},{"name":"set","value":""},{"name":"full","value":"false"},{"name":"by-reference","value":"false"},{"name":"browser","value":"never"},{"name":"browser-path","value":""},{"name":"browsers","value":"0"},{"name":"max-page-time","value":"45s"},{"name":"scope","value":"host"},{"name":"exclude-regex","value":""},{"name":"robots","value":"obey"},{"name":"max-hops","value":"1000"},{"name":"max-file-size","value":"100000000"},{"name":"max-fetch-time","value":"20m0s"},{"name":"max-urls-per-host","value":"0"},{"name":"max-bytes-per-domain","value":"0"},{"name":"max-time","value":"0s"},{"name":"min-free-space","value":"0"},{"name":"max-warc-size","value":"1000000000"},{"name":"delay","value":"0s"},{"name":"connections","value":"1"},{"name":"hosts-at-once","value":"256"},{"name":"contact","value":""},{"name":"login","value":""},{"name":"header","value":""},{"name":"cookies","value":""},{"name":"login-post","value":"false"},{"name":"proxy","value":""},{"name":"dns","value":""},{"name":"connect-to","value":"*=127.0.0.1:18090"},{"name":"allow-private","value":"false"}]', 1798773208321350, 1798773208346645, 'done'),
	(3, NULL, 'crawled', '[{"name":"user-agent","value":"sheaf/0.1.0"},{"name":"url","value":"http://town.example/"},{"name":"seeds","value":""},{"name":"collection","value":"crawled"},{"name":"mode","value":"crawl"},{"name":"restart","value":"false"},{"name":"dry-run","value":"false"},{"name":"patch","value":"0"},{"name":"from","value":""},{"name":"until","value":""},{"name":"set","value":""},{"name":"full","value":"false"},{"name":"by-reference","value":"false"},{"name":"browser","value":"never"},{"name":"browser-path","value":""},{"name":"browsers","value":"0"},{"name":"max-page-time","value":"45s"},{"name":"scope","value":"host"},{"name":"exclude-regex","value":""},{"name":"robots","value":"obey"},{"name":"max-hops","value":"1000"},{"name":"max-file-size","value":"100000000"},{"name":"max-fetch-time","value":"20m0s"},{"name":"max-urls-per-host","value":"0"},{"name":"max-bytes-per-domain","value":"0"},{"name":"max-time","value":"0s"},{"name":"min-free-space","value":"0"},{"name":"max-warc-size","value":"1000000000"},{"name":"delay","value":"0s"},{"name":"connections","value":"1"},{"name":"hosts-at-once","value":"256"},{"name":"contact","value":""},{"name":"login","value":""},{"name":"header","value":""},{"name":"cookies","value":""},{"name":"login-post","value":"false"},{"name":"proxy","value":""},{"name":"dns","value":""},{"name":"connect-to","value":"*=127.0.0.1:18090"},{"name":"allow-private","value":"false"}]', 1798773208477604, 1798773208509514, 'done'),
	(4, NULL, 'stopped', '[{"name":"user-agent","value":"sheaf/0.1.0"},{"name":"url","value":"http://town.example/"},{"name":"seeds","value":""},{"name":"collection","value":"stopped"},{"name":"mode","value":"crawl"},{"name":"restart","value":"false"},{"name":"dry-run","value":"false"},{"name":"patch","value":"0"},{"name":"from","value":""},{"name":"until","value":""},{"name":"set","value":""},{"name":"full","value":"false"},{"name":"by-reference","value":"false"},{"name":"browser","value":"never"},{"name":"browser-path","value":""},{"name":"browsers","value":"0"},{"name":"max-page-time","value":"45s"},{"name":"scope","value":"host"},{"name":"exclude-regex","value":""},{"name":"robots","value":"obey"},{"name":"max-hops","value":"1000"},{"name":"max-file-size","value":"100000000"},{"name":"max-fetch-time","value":"20m0s"},{"name":"max-urls-per-host","value":"0"},{"name":"max-bytes-per-domain","value":"0"},{"name":"max-time","value":"7s"},{"name":"min-free-space","value":"0"},{"name":"max-warc-size","value":"1000000000"},{"name":"delay","value":"5s"},{"name":"connections","value":"1"},{"name":"hosts-at-once","value":"256"},{"name":"contact","value":""},{"name":"login","value":""},{"name":"header","value":""},{"name":"cookies","value":""},{"name":"login-post","value":"false"},{"name":"proxy","value":""},{"name":"dns","value":""},{"name":"connect-to","value":"*=127.0.0.1:18090"},{"name":"allow-private","value":"false"}]', 1798773208639282, 1798773215648952, 'stopped by --max-time; run the same command to resume');
INSERT INTO sheaf.settings VALUES
	(true, 'ymmlqth342', '$ARCHIVE', '', '', 32);
INSERT INTO sheaf.versions VALUES
	('archive', 8),
	('work', 2);
INSERT INTO sheaf.warcs OVERRIDING SYSTEM VALUE VALUES
	(1, 'sheaf.journal/f3458feb04159391/journal-0000000001-00000-20270101031328-mfidrdkoab.warc.gz', '', 3625, false, 0, NULL, NULL, 'due', false),
	(2, 'pulled/sheaf-20270101031328190-00000-mfidrdkoab.warc.gz', 'pulled', 6625, false, 3, 1798773208189082, 1798773208204138, 'due', false),
	(3, 'sheaf.journal/f3458feb04159391/journal-0000000002-00000-20270101031328-iwtenvnm53.warc.gz', '', 2728, false, 0, NULL, NULL, 'due', false),
	(4, 'crawled/sheaf-20270101031328334-00000-iwtenvnm53.warc.gz', 'crawled', 3742, false, 3, 1798773208331279, 1798773208339869, 'due', false),
	(5, 'sheaf.journal/f3458feb04159391/journal-0000000003-00000-20270101031328-4lhgbmi2sb.warc.gz', '', 2725, false, 0, NULL, NULL, 'due', false),
	(6, 'crawled/sheaf-20270101031328490-00000-4lhgbmi2sb.warc.gz', 'crawled', 4602, false, 3, 1798773208485949, 1798773208504321, 'due', false),
	(7, 'sheaf.journal/f3458feb04159391/journal-0000000004-00000-20270101031328-ebrhqjtoms.warc.gz', '', 3189, false, 0, NULL, NULL, 'due', false),
	(8, 'stopped/sheaf-20270101031328654-00000-ebrhqjtoms.warc.gz', 'stopped', 2638, false, 2, 1798773208651132, 1798773213653895, 'due', false),
	(9, 'crawled/sheaf-20270101031335729-00000-63qimgoko6.warc.gz', 'crawled', 4491, false, 0, NULL, NULL, 'due', false),
	(10, 'sheaf.journal/f3458feb04159391/journal-0000000005-00000-20270101031337-journal.warc.gz', '', 732, false, 0, NULL, NULL, 'due', false),
	(11, 'sheaf.journal/f3458feb04159391/journal-0000000006-00000-20270101031337-journal.warc.gz', '', 802, false, 0, NULL, NULL, 'due', false),
	(12, 'sheaf.journal/f3458feb04159391/journal-0000000007-00000-20270101031353-journal.warc.gz', '', 797, false, 0, NULL, NULL, 'due', false);
SELECT pg_catalog.setval('sheaf.describing_id_seq', 1, false);
SELECT pg_catalog.setval('sheaf.log_rowid_seq', 21, true);
SELECT pg_catalog.setval('sheaf.mail_id_seq', 1, false);
SELECT pg_catalog.setval('sheaf.reports_id_seq', 1, false);
SELECT pg_catalog.setval('sheaf.rounds_id_seq', 1, false);
SELECT pg_catalog.setval('sheaf.runs_id_seq', 4, true);
SELECT pg_catalog.setval('sheaf.warcs_id_seq', 12, true);
ALTER TABLE ONLY sheaf.batches
    ADD CONSTRAINT batches_pkey PRIMARY KEY (round, number);
ALTER TABLE ONLY sheaf.campaigns
    ADD CONSTRAINT campaigns_pkey PRIMARY KEY (name);
ALTER TABLE ONLY sheaf.describing_claims
    ADD CONSTRAINT describing_claims_pkey PRIMARY KEY (payload);
ALTER TABLE ONLY sheaf.describing
    ADD CONSTRAINT describing_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sheaf.journal_head
    ADD CONSTRAINT journal_head_pkey PRIMARY KEY (one);
ALTER TABLE ONLY sheaf.journal
    ADD CONSTRAINT journal_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sheaf.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (name);
ALTER TABLE ONLY sheaf.litter
    ADD CONSTRAINT litter_pkey PRIMARY KEY (name);
ALTER TABLE ONLY sheaf.log
    ADD CONSTRAINT log_pkey PRIMARY KEY (rowid);
ALTER TABLE ONLY sheaf.mail
    ADD CONSTRAINT mail_pkey PRIMARY KEY (round, batch, id);
ALTER TABLE ONLY sheaf.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sheaf.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (warc, "offset");
ALTER TABLE ONLY sheaf.reports
    ADD CONSTRAINT reports_pkey PRIMARY KEY (round, id);
ALTER TABLE ONLY sheaf.rounds
    ADD CONSTRAINT rounds_name_key UNIQUE (name);
ALTER TABLE ONLY sheaf.rounds
    ADD CONSTRAINT rounds_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sheaf.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sheaf.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (is_only);
ALTER TABLE ONLY sheaf.sites
    ADD CONSTRAINT sites_pkey PRIMARY KEY (round, domain);
ALTER TABLE ONLY sheaf.texts
    ADD CONSTRAINT texts_pkey PRIMARY KEY (warc);
ALTER TABLE ONLY sheaf.versions
    ADD CONSTRAINT versions_pkey PRIMARY KEY (part);
ALTER TABLE ONLY sheaf.warcs
    ADD CONSTRAINT warcs_name_key UNIQUE (name);
ALTER TABLE ONLY sheaf.warcs
    ADD CONSTRAINT warcs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sheaf.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);
CREATE INDEX aliases ON sheaf.hosts USING hash (host) WHERE ((standing)::text = 'alias'::text);
CREATE INDEX captures ON sheaf.records USING btree (key, "time", warc, "offset") INCLUDE (kind, method, status, is_part);
CREATE INDEX departures ON sheaf.records USING btree (key, "time") WHERE (((kind)::text = 'deletion'::text) OR (status = ANY (ARRAY[(404)::bigint, (410)::bigint])));
CREATE INDEX describing_claims_held ON sheaf.describing_claims USING btree (worker);
CREATE INDEX describing_due ON sheaf.describing USING btree (not_before, id) WHERE (NOT done);
CREATE INDEX describing_held ON sheaf.describing USING btree (worker) WHERE (worker IS NOT NULL);
CREATE INDEX descriptions_by_payload ON sheaf.descriptions USING btree (payload);
CREATE UNIQUE INDEX hosts_by_harvest ON sheaf.hosts USING btree (harvest, md5((host)::text));
CREATE UNIQUE INDEX items_by_endpoint ON sheaf.items USING btree (md5((endpoint)::text), collection, md5((identifier)::text));
CREATE INDEX journal_by_kind ON sheaf.journal USING btree (kind, subject);
CREATE INDEX leases_held ON sheaf.leases USING btree (worker) WHERE (worker IS NOT NULL);
CREATE INDEX leases_wanted ON sheaf.leases USING btree (wanted_by) WHERE (wanted_by IS NOT NULL);
CREATE INDEX log_by_harvest ON sheaf.log USING btree (harvest, rowid);
CREATE INDEX log_by_url ON sheaf.log USING hash (url);
CREATE INDEX loose_keys ON sheaf.records USING btree (loose_key, "time") WHERE (loose_key <> 0);
CREATE UNIQUE INDEX owed_by_endpoint ON sheaf.owed USING btree (md5((endpoint)::text), collection, md5((identifier)::text));
CREATE INDEX pauses ON sheaf.orders USING btree (campaign, id) WHERE ((kind)::text = ANY (ARRAY['pause'::text, 'resume'::text]));
CREATE INDEX payloads ON sheaf.records USING btree (substr((digest)::text, 8, 12)) WHERE ((kind)::text = 'content'::text);
CREATE UNIQUE INDEX progress_by_endpoint ON sheaf.progress USING btree (md5((endpoint)::text), collection, md5((set_spec)::text));
CREATE UNIQUE INDEX stops_by_harvest ON sheaf.stops USING btree (harvest, md5((domain)::text), step);
CREATE INDEX unfinished_texts ON sheaf.warcs USING btree (text) WHERE ((text)::text <> 'done'::text);
ALTER TABLE ONLY sheaf.batches
    ADD CONSTRAINT batches_round_fkey FOREIGN KEY (round) REFERENCES sheaf.rounds(id) ON DELETE CASCADE;
ALTER TABLE ONLY sheaf.batches
    ADD CONSTRAINT batches_worker_fkey FOREIGN KEY (worker) REFERENCES sheaf.workers(id) ON DELETE SET NULL;
ALTER TABLE ONLY sheaf.describing_claims
    ADD CONSTRAINT describing_claims_worker_fkey FOREIGN KEY (worker) REFERENCES sheaf.workers(id) ON DELETE CASCADE;
ALTER TABLE ONLY sheaf.describing
    ADD CONSTRAINT describing_worker_fkey FOREIGN KEY (worker) REFERENCES sheaf.workers(id) ON DELETE SET NULL;
ALTER TABLE ONLY sheaf.leases
    ADD CONSTRAINT leases_wanted_by_fkey FOREIGN KEY (wanted_by) REFERENCES sheaf.workers(id) ON DELETE SET NULL;
ALTER TABLE ONLY sheaf.leases
    ADD CONSTRAINT leases_worker_fkey FOREIGN KEY (worker) REFERENCES sheaf.workers(id) ON DELETE SET NULL;
ALTER TABLE ONLY sheaf.litter
    ADD CONSTRAINT litter_worker_fkey FOREIGN KEY (worker) REFERENCES sheaf.workers(id) ON DELETE SET NULL;
ALTER TABLE ONLY sheaf.mail
    ADD CONSTRAINT mail_round_batch_fkey FOREIGN KEY (round, batch) REFERENCES sheaf.batches(round, number) ON DELETE CASCADE;
ALTER TABLE ONLY sheaf.reports
    ADD CONSTRAINT reports_round_fkey FOREIGN KEY (round) REFERENCES sheaf.rounds(id) ON DELETE CASCADE;
ALTER TABLE ONLY sheaf.runs
    ADD CONSTRAINT runs_resumes_fkey FOREIGN KEY (resumes) REFERENCES sheaf.runs(id);
ALTER TABLE ONLY sheaf.texts
    ADD CONSTRAINT texts_worker_fkey FOREIGN KEY (worker) REFERENCES sheaf.workers(id) ON DELETE SET NULL;
