CREATE TABLE decisions (
    id INTEGER PRIMARY KEY, body TEXT NOT NULL,
    number INTEGER AS (coalesce(json_extract(body, '$.number'), 0)) STORED,
    date TEXT AS (json_extract(body, '$.date')) STORED,
    key TEXT AS (json_extract(body, '$.key')) STORED,
    source TEXT AS (json_extract(body, '$.source')) STORED,
    written INTEGER AS (coalesce(json_extract(body, '$.written'), 0)) STORED,
    answered INTEGER AS (json_extract(body, '$.answer') IS NOT NULL) STORED
);
CREATE INDEX decisions_by_number ON decisions (number);
CREATE INDEX decisions_by_date ON decisions (date);
CREATE INDEX decisions_by_key ON decisions (key, answered);
CREATE INDEX decisions_by_source ON decisions (source);
CREATE INDEX decisions_by_written ON decisions (written);
