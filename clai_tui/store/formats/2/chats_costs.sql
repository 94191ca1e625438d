-- What each chat's runs have cost, kept up as they go: adding up a long chat would hold up the runtime.
CREATE TABLE chat_costs (
    chat TEXT PRIMARY KEY,
    dollars REAL NOT NULL,
    unpriced INTEGER NOT NULL
) WITHOUT ROWID;

CREATE VIEW run_costs AS
SELECT n, chat, coalesce(json_extract(CAST(body AS TEXT), '$.usage.cost_usd'), 0) AS dollars,
    coalesce(json_extract(CAST(body AS TEXT), '$.usage.unpriced_tokens'), 0) AS unpriced
FROM runs WHERE parent IS NULL;

INSERT INTO chat_costs SELECT chat, total(dollars), sum(unpriced) FROM run_costs GROUP BY chat;

CREATE TRIGGER chat_cost_added AFTER INSERT ON runs BEGIN
    INSERT INTO chat_costs SELECT chat, dollars, unpriced FROM run_costs WHERE n = NEW.n
    ON CONFLICT (chat) DO UPDATE SET dollars = dollars + excluded.dollars, unpriced = unpriced + excluded.unpriced;
END;

CREATE TRIGGER chat_cost_grown AFTER UPDATE OF body ON runs WHEN NEW.parent IS NULL BEGIN
    UPDATE chat_costs SET
        dollars = dollars + coalesce(json_extract(CAST(NEW.body AS TEXT), '$.usage.cost_usd'), 0)
            - coalesce(json_extract(CAST(OLD.body AS TEXT), '$.usage.cost_usd'), 0),
        unpriced = unpriced + coalesce(json_extract(CAST(NEW.body AS TEXT), '$.usage.unpriced_tokens'), 0)
            - coalesce(json_extract(CAST(OLD.body AS TEXT), '$.usage.unpriced_tokens'), 0)
    WHERE chat = NEW.chat;
END;

CREATE TRIGGER chat_cost_emptied AFTER DELETE ON runs
WHEN NOT EXISTS (SELECT 1 FROM runs WHERE chat = OLD.chat) BEGIN
    DELETE FROM chat_costs WHERE chat = OLD.chat;
END;
