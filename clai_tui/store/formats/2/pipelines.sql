-- The steps that a pipeline's run began with.
CREATE TABLE pipeline_steps (
    run TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    body BLOB NOT NULL
);
