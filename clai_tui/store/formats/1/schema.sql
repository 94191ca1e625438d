-- Format version 1. Times are seconds since the epoch; `body` is the protocol record as JSON.

CREATE TABLE workspaces (
    name TEXT PRIMARY KEY,
    chat TEXT,                          -- the current chat
    unread INTEGER NOT NULL DEFAULT 0,
    flag TEXT                           -- the run that calls for a person, until it is seen
) WITHOUT ROWID;

CREATE TABLE runs (
    n INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    workspace TEXT NOT NULL,
    chat TEXT NOT NULL,
    parent TEXT,
    schedule TEXT,
    status TEXT NOT NULL,
    finished_at REAL,
    restarts INTEGER NOT NULL DEFAULT 0,    -- in a row, with no step between them
    active_seconds REAL NOT NULL DEFAULT 0, -- counted against the deadline
    body BLOB NOT NULL
);
CREATE INDEX runs_by_workspace ON runs (workspace, n);
CREATE INDEX runs_by_schedule ON runs (workspace, schedule, n) WHERE schedule IS NOT NULL;
CREATE INDEX runs_by_parent ON runs (parent, n) WHERE parent IS NOT NULL;
CREATE INDEX runs_delegated ON runs (workspace, n) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_chat ON runs (chat, finished_at);
CREATE INDEX runs_unfinished ON runs (workspace, n) WHERE finished_at IS NULL;
CREATE INDEX runs_outcomes ON runs (workspace, finished_at, n)
    WHERE parent IS NULL AND finished_at IS NOT NULL AND status != 'skipped';

CREATE TABLE jobs (
    run TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    body BLOB NOT NULL
);

CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    chat TEXT NOT NULL,
    timeline TEXT,                      -- the workspace, for a message that its timeline shows
    body BLOB NOT NULL
);
CREATE INDEX messages_by_run ON messages (run, id);
CREATE INDEX messages_by_chat ON messages (chat, id);
CREATE INDEX messages_by_timeline ON messages (timeline, id) WHERE timeline IS NOT NULL;

CREATE TABLE requests (
    n INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    workspace TEXT NOT NULL,
    task TEXT REFERENCES runs (id) ON DELETE CASCADE,
    status TEXT NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX requests_by_task ON requests (task, n);
CREATE INDEX requests_pending ON requests (workspace, n) WHERE status = 'pending';

-- An `allowed` entry is also the mark that its call may have had effects.
CREATE TABLE audit (
    n INTEGER PRIMARY KEY,
    workspace TEXT NOT NULL,
    run TEXT REFERENCES runs (id) ON DELETE CASCADE,
    started_call TEXT UNIQUE,
    body BLOB NOT NULL
);
CREATE INDEX audit_by_workspace ON audit (workspace, n);
CREATE INDEX audit_by_run ON audit (run, n);

CREATE TABLE spending (
    day TEXT NOT NULL,
    workspace TEXT NOT NULL,
    schedule TEXT NOT NULL,
    model TEXT NOT NULL,
    unattended INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost_usd REAL NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    unpriced_tokens INTEGER NOT NULL,
    PRIMARY KEY (day, workspace, schedule, model, unattended)
) WITHOUT ROWID;

CREATE TABLE raised_caps (cap TEXT PRIMARY KEY, value REAL NOT NULL) WITHOUT ROWID;

-- Only the latest events are kept: the other tables hold the state itself.
CREATE TABLE events (seq INTEGER PRIMARY KEY, workspace TEXT NOT NULL, body BLOB NOT NULL);

CREATE TABLE schedules (
    workspace TEXT NOT NULL,
    name TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (workspace, name)
) WITHOUT ROWID;

-- The larger things a schedule remembers: its check's results, and the files it watches.
CREATE TABLE schedule_notes (
    workspace TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (workspace, name, kind),
    FOREIGN KEY (workspace, name) REFERENCES schedules ON DELETE CASCADE
);

CREATE INDEX runs_skipped ON runs (finished_at, n) WHERE status = 'skipped';

-- What a person was told in the last day, so that repeats are counted instead of sent.
CREATE TABLE alert_folds (
    workspace TEXT NOT NULL,
    subject TEXT NOT NULL,
    cause TEXT NOT NULL,
    told_at REAL NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (workspace, subject, cause)
) WITHOUT ROWID;
CREATE INDEX alert_folds_by_age ON alert_folds (told_at);

-- Alerts that some [notify] target has not yet taken.
CREATE TABLE outbox (
    n INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    title TEXT NOT NULL,
    text TEXT NOT NULL,
    request TEXT
);

CREATE TABLE outbox_targets (
    target TEXT PRIMARY KEY,            -- a digest, since the URL may hold a token
    sent INTEGER NOT NULL,              -- it has taken every alert up to this one
    failures INTEGER NOT NULL,
    retry_at REAL NOT NULL,
    error TEXT NOT NULL
) WITHOUT ROWID;
