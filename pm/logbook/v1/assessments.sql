CREATE TABLE assessments (
    id INTEGER PRIMARY KEY, body TEXT NOT NULL,
    date TEXT AS (json_extract(body, '$.date')) STORED,
    job TEXT AS (json_extract(body, '$.job')) STORED
);
CREATE UNIQUE INDEX assessments_by_job ON assessments (job, date);
CREATE INDEX assessments_by_date ON assessments (date);
