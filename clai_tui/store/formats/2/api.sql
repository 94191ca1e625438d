CREATE TABLE api_tokens (
    name TEXT PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,        -- SHA-256 of the token, which is kept nowhere
    body BLOB NOT NULL
) WITHOUT ROWID;
