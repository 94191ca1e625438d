"""The API's tokens, by their hashes."""

import msgspec

from clai_tui.protocol.api import Token
from clai_tui.store.table import Table


class ApiTokens(Table[Token]):
    def save(self, token: Token, digest: bytes) -> None:
        body = msgspec.json.encode(token)
        self.db.execute("INSERT OR REPLACE INTO api_tokens VALUES (?, ?, ?)", (token.name, digest, body))

    def delete(self, name: str) -> None:
        self.db.execute("DELETE FROM api_tokens WHERE name = ?", (name,))

    def named(self, name: str) -> Token | None:
        return self.first("SELECT body FROM api_tokens WHERE name = ?", name)

    def with_digest(self, digest: bytes) -> Token | None:
        return self.first("SELECT body FROM api_tokens WHERE digest = ?", digest)

    def all(self) -> list[Token]:
        return self.select("SELECT body FROM api_tokens ORDER BY name")
