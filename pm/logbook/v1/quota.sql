CREATE TABLE readings (
    id INTEGER PRIMARY KEY, body TEXT NOT NULL,
    account TEXT AS (json_extract(body, '$.account')) STORED,
    name TEXT AS (json_extract(body, '$.name')) STORED,
    at REAL AS (json_extract(body, '$.at')) STORED
);
CREATE INDEX readings_by_account ON readings (account, name, at);

CREATE TABLE holds (
    id INTEGER PRIMARY KEY, body TEXT NOT NULL,
    account TEXT AS (json_extract(body, '$.account')) STORED,
    until REAL AS (json_extract(body, '$.until')) STORED
);
