-- Kept up as a chat goes on: working them out for a long chat, or for thousands, would hold up the runtime.
CREATE TABLE chat_facts (
    chat TEXT PRIMARY KEY,
    dollars REAL NOT NULL,
    unpriced INTEGER NOT NULL,
    model TEXT,                                 -- the one that replied last
    context_tokens INTEGER NOT NULL DEFAULT 0   -- at the last whole reply or summary
) WITHOUT ROWID;

CREATE VIEW run_costs AS
SELECT n, chat, coalesce(json_extract(CAST(body AS TEXT), '$.usage.cost_usd'), 0) AS dollars,
    coalesce(json_extract(CAST(body AS TEXT), '$.usage.unpriced_tokens'), 0) AS unpriced
FROM runs WHERE parent IS NULL;

INSERT INTO chat_facts (chat, dollars, unpriced, model)
SELECT chat, total(dollars), sum(unpriced), (
    SELECT json_extract(CAST(body AS TEXT), '$.origin') AS origin FROM messages
    WHERE chat = run_costs.chat AND json_extract(CAST(body AS TEXT), '$.role') = 'assistant' AND origin != ''
    ORDER BY id DESC
) FROM run_costs GROUP BY chat;

CREATE TRIGGER chat_cost_added AFTER INSERT ON runs BEGIN
    INSERT INTO chat_facts (chat, dollars, unpriced) SELECT chat, dollars, unpriced FROM run_costs WHERE n = NEW.n
    ON CONFLICT (chat) DO UPDATE SET dollars = dollars + excluded.dollars, unpriced = unpriced + excluded.unpriced;
END;

CREATE TRIGGER chat_cost_grown AFTER UPDATE OF body ON runs
WHEN NEW.parent IS NULL AND NEW.workspace = OLD.workspace BEGIN
    UPDATE chat_facts SET
        dollars = dollars + coalesce(json_extract(CAST(NEW.body AS TEXT), '$.usage.cost_usd'), 0)
            - coalesce(json_extract(CAST(OLD.body AS TEXT), '$.usage.cost_usd'), 0),
        unpriced = unpriced + coalesce(json_extract(CAST(NEW.body AS TEXT), '$.usage.unpriced_tokens'), 0)
            - coalesce(json_extract(CAST(OLD.body AS TEXT), '$.usage.unpriced_tokens'), 0)
    WHERE chat = NEW.chat;
END;

CREATE TRIGGER chat_facts_emptied AFTER DELETE ON runs
WHEN NOT EXISTS (SELECT 1 FROM runs WHERE chat = OLD.chat) BEGIN
    DELETE FROM chat_facts WHERE chat = OLD.chat;
END;
