CREATE TABLE facts (name TEXT PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE events (
    id INTEGER PRIMARY KEY, body TEXT NOT NULL,
    date TEXT AS (json_extract(body, '$.date')) STORED
);
CREATE INDEX events_by_date ON events (date);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY, body TEXT NOT NULL,
    date TEXT AS (json_extract(body, '$.date')) STORED,
    open INTEGER AS (json_extract(body, '$.ended') IS NULL) STORED
);
CREATE INDEX runs_by_date ON runs (date);
CREATE INDEX runs_by_open ON runs (open);

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY, body TEXT NOT NULL,
    date TEXT AS (json_extract(body, '$.date')) STORED,
    key TEXT AS (json_extract(body, '$.key')) STORED,
    repo TEXT AS (json_extract(body, '$.repo')) STORED,
    outcome TEXT AS (json_extract(body, '$.outcome')) STORED,
    landing TEXT AS (json_extract(body, '$.landing')) STORED,
    live INTEGER AS (coalesce(json_extract(body, '$.live'), 0)) STORED
);
CREATE INDEX jobs_by_date ON jobs (date);
CREATE INDEX jobs_by_key ON jobs (key);
CREATE INDEX jobs_by_outcome ON jobs (outcome);
CREATE INDEX jobs_by_landing ON jobs (landing);
CREATE INDEX jobs_by_live ON jobs (live);

CREATE TABLE charges (
    id INTEGER PRIMARY KEY, body TEXT NOT NULL,
    date TEXT AS (json_extract(body, '$.date')) STORED,
    job TEXT AS (json_extract(body, '$.job')) STORED,
    open INTEGER AS (json_extract(body, '$.cost_usd') IS NULL) STORED,
    usd REAL AS (coalesce(json_extract(body, '$.cost_usd'), json_extract(body, '$.reserved_usd'))) STORED
);
CREATE INDEX charges_by_date ON charges (date, usd);
CREATE INDEX charges_by_job ON charges (job);
CREATE INDEX charges_by_open ON charges (open);
