-- The moves that this machine began and has not finished.
CREATE TABLE moves (
    id TEXT PRIMARY KEY,
    body BLOB NOT NULL
);

-- Workspaces of this machine that are leaving it, whoever began the move.
CREATE TABLE held_workspaces (
    workspace TEXT PRIMARY KEY,
    transfer TEXT NOT NULL
);
