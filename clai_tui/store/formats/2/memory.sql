-- Runs that have ended, until their note is in memory/runs/.
CREATE TABLE notes_to_write (
    n INTEGER PRIMARY KEY,
    run TEXT NOT NULL UNIQUE REFERENCES runs (id) ON DELETE CASCADE
);

-- Runs that were deleted, until their note is too.
CREATE TABLE notes_to_remove (run TEXT PRIMARY KEY, workspace TEXT NOT NULL, finished_at REAL NOT NULL);

CREATE TRIGGER note_outlived AFTER DELETE ON runs
WHEN OLD.finished_at IS NOT NULL AND json_extract(CAST(OLD.body AS TEXT), '$.output') != '' BEGIN
    INSERT OR IGNORE INTO notes_to_remove VALUES (OLD.id, OLD.workspace, OLD.finished_at);
END;
