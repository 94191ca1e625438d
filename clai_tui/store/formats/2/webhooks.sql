-- These go with their schedule, so that a later one of the same name inherits no open URL.
CREATE TABLE webhooks (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    name TEXT NOT NULL,
    UNIQUE (workspace, name),
    FOREIGN KEY (workspace, name) REFERENCES schedules ON DELETE CASCADE
);

CREATE TABLE deliveries (
    n INTEGER PRIMARY KEY,
    workspace TEXT NOT NULL,
    name TEXT NOT NULL,
    id TEXT NOT NULL,
    at REAL NOT NULL,
    run TEXT,
    body BLOB NOT NULL,
    UNIQUE (workspace, name, id),
    FOREIGN KEY (workspace, name) REFERENCES schedules ON DELETE CASCADE
);
CREATE INDEX deliveries_by_age ON deliveries (workspace, name, at);
CREATE INDEX deliveries_waiting ON deliveries (workspace, name, n) WHERE run IS NULL;
