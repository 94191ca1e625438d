ALTER TABLE runs ADD COLUMN origin TEXT;    -- for a wake, the run whose budget it shares
ALTER TABLE runs ADD COLUMN joined TEXT;    -- for a queued message, the run that took it in
CREATE INDEX runs_by_origin ON runs (origin, n) WHERE origin IS NOT NULL;

-- Background tasks that have ended, until their caller's model is told.
CREATE TABLE task_results (
    n INTEGER PRIMARY KEY,
    task TEXT NOT NULL UNIQUE REFERENCES runs (id) ON DELETE CASCADE,
    chat TEXT NOT NULL,                     -- the caller's
    wakes INTEGER NOT NULL                  -- it may still start a run there
);
CREATE INDEX task_results_by_chat ON task_results (chat, n);

-- Tasks that failed or were blocked, until a person marks them reviewed.
CREATE TABLE unreviewed_tasks (
    task TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    workspace TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX unreviewed_by_workspace ON unreviewed_tasks (workspace);
