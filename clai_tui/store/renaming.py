"""Files everything about a workspace under another name."""

import sqlite3

from clai_tui.store.spending import Spending

_NAMED_IN_BODY = ("runs", "requests", "audit", "alert_folds")


def rename_workspace(db: sqlite3.Connection, old: str, new: str) -> None:
    """Inside a transaction. Any table with a `workspace` column follows."""
    names = {"old": old, "new": new}
    db.execute("PRAGMA defer_foreign_keys = ON")
    Spending(db).rename(old, new)
    tables = db.execute(
        """SELECT t.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c
        WHERE t.type = 'table' AND c.name = 'workspace' AND t.name != 'events'"""
    )
    for (table,) in tables.fetchall():
        body = ", body = CAST(json_set(CAST(body AS TEXT), '$.workspace', :new) AS BLOB)"
        changes = "workspace = :new" + (body if table in _NAMED_IN_BODY else "")
        db.execute(f"UPDATE OR REPLACE {table} SET {changes} WHERE workspace = :old", names)
    db.execute("UPDATE messages SET timeline = :new WHERE timeline = :old", names)
    db.execute("UPDATE workspaces SET name = :new WHERE name = :old", names)
