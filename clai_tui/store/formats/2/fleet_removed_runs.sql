-- Which runs come back when a removed workspace is restored. Removals of one name share a retired name.
CREATE TABLE removed_runs (
    run TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    removal INTEGER NOT NULL REFERENCES removed_workspaces (n) ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX removed_runs_by_removal ON removed_runs (removal);
