-- A chat has a row from the first time a person writes to it. Triggers keep it in step with its runs.
CREATE TABLE chats (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    agent TEXT NOT NULL,
    title TEXT NOT NULL,
    titled_by TEXT NOT NULL DEFAULT 'prompt',   -- or 'model', 'operator'
    used_at REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX chats_by_workspace ON chats (workspace, used_at);

CREATE VIEW chat_turns AS
SELECT n, chat, workspace, agent, at,
    iif(length(title) > 60, rtrim(substr(title, 1, 59)) || '…', title) AS title
FROM (
    SELECT n, chat, workspace, json_extract(CAST(body AS TEXT), '$.title') AS title,
        json_extract(CAST(body AS TEXT), '$.agent') AS agent,
        (julianday(json_extract(CAST(body AS TEXT), '$.created_at')) - julianday('1970-01-01')) * 86400 AS at
    FROM runs WHERE parent IS NULL AND json_extract(CAST(body AS TEXT), '$.trigger') = 'chat'
);

INSERT INTO chats (id, workspace, agent, title, used_at)
SELECT chat, workspace, agent, title, at FROM chat_turns WHERE true ORDER BY n
ON CONFLICT (id) DO UPDATE SET used_at = excluded.used_at;

CREATE TRIGGER chat_used AFTER INSERT ON runs BEGIN
    INSERT INTO chats (id, workspace, agent, title, used_at)
    SELECT chat, workspace, agent, title, at FROM chat_turns WHERE n = NEW.n
    ON CONFLICT (id) DO UPDATE SET used_at = excluded.used_at;
END;

CREATE TRIGGER chat_moved AFTER UPDATE OF workspace ON runs BEGIN
    UPDATE chats SET workspace = NEW.workspace WHERE id = NEW.chat;
END;

CREATE TRIGGER chat_emptied AFTER DELETE ON runs
WHEN NOT EXISTS (SELECT 1 FROM runs WHERE chat = OLD.chat) BEGIN
    DELETE FROM chats WHERE id = OLD.chat;
END;

-- Each message's text, folded for searching, under the message's id. It is filled apart from any step.
CREATE VIRTUAL TABLE message_words USING fts5 (
    words, tokenize = "unicode61 remove_diacritics 0 categories 'L* N* M* So'", columnsize = 0
);
CREATE TABLE message_words_progress (last_message INTEGER NOT NULL);
INSERT INTO message_words_progress VALUES (0);

CREATE TRIGGER message_words_deleted AFTER DELETE ON messages BEGIN
    DELETE FROM message_words WHERE rowid = OLD.id;
END;
