ALTER TABLE workspaces ADD COLUMN starred INTEGER NOT NULL DEFAULT 0;

-- `ongoing` is 1 for the time since a person last acted, and 0 for the absence from which they last returned.
CREATE TABLE absences (
    ongoing INTEGER PRIMARY KEY,
    since REAL NOT NULL,
    spent BLOB NOT NULL                 -- on that day, until then
);
INSERT INTO absences VALUES (1, strftime('%s', 'now'), (
    SELECT CAST(json_object('cost_usd', total(cost_usd), 'unpriced_tokens', ifnull(sum(unpriced_tokens), 0),
        'input_tokens', ifnull(sum(input_tokens), 0), 'output_tokens', ifnull(sum(output_tokens), 0),
        'cache_read_tokens', ifnull(sum(cache_read_tokens), 0),
        'cache_write_tokens', ifnull(sum(cache_write_tokens), 0)) AS BLOB)
    FROM spending WHERE day = date('now', 'localtime')
));

-- Counted as runs end, so that summing up a month takes no longer than summing up an hour.
CREATE TABLE absence_runs (
    ongoing INTEGER NOT NULL,
    workspace TEXT NOT NULL,
    outcome TEXT NOT NULL,
    runs INTEGER NOT NULL,
    last_run TEXT NOT NULL,
    PRIMARY KEY (ongoing, workspace, outcome)
) WITHOUT ROWID;

CREATE TABLE removed_workspaces (
    n INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    folder BLOB NOT NULL UNIQUE,        -- in the trash, or where an adopted folder stayed
    adopted INTEGER NOT NULL,
    at REAL NOT NULL
);
