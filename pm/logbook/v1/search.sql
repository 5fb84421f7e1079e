CREATE TABLE indexed (path TEXT PRIMARY KEY, stamp TEXT NOT NULL);

CREATE TABLE passages (
    id INTEGER PRIMARY KEY, path TEXT NOT NULL, line INTEGER NOT NULL,
    date TEXT NOT NULL, key TEXT NOT NULL, repo TEXT NOT NULL, title TEXT NOT NULL, text TEXT NOT NULL
);
CREATE INDEX passages_by_path ON passages (path);

CREATE VIRTUAL TABLE words USING fts5 (
    title, text, content = passages, content_rowid = id, tokenize = 'porter unicode61'
);
CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN
    INSERT INTO words (rowid, title, text) VALUES (new.id, new.title, new.text); END;
CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
    INSERT INTO words (words, rowid, title, text) VALUES ('delete', old.id, old.title, old.text); END;
