"""Every secret that the runtime knows, for masking."""

import json
import os
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from clai_tui.config.live import LiveConfig
from clai_tui.config.masking import Masker
from clai_tui.config.models.mcp import McpServer, is_public
from clai_tui.config.models.provider import ProviderSettings
from clai_tui.config.secrets import Secrets

_SHORTEST_PROVIDER_KEY = 8
"""Local servers take placeholders such as "none" or "ollama", which ordinary text is full of."""


class KnownSecrets:
    def __init__(self, config: LiveConfig, secrets: Secrets) -> None:
        self._config = config
        self._secrets = secrets
        self._masker: Masker | None = None
        self._ever_known: set[str] = set()
        secrets.on_change = self.changed
        config.listeners.append(self.changed)

    def changed(self, _workspace: str | None = None) -> None:
        self._masker = None

    def lookup(self, name: str) -> str | None:
        return self._secrets.get(name) or os.environ.get(name)

    def masker(self) -> Masker:
        """A secret that was revoked stays masked: a command or a file may still hold it."""
        if self._masker is None:
            home, workspaces = self._config.home(), self._config.known.values()
            stored = {name: self._secrets.get(name) or "" for name in self._secrets.names()}
            keys = [stored.pop(name) for name in list(stored) if name.startswith("provider:")]
            keys += [os.environ.get(p.api_key_env or "", "").strip() for p in home.providers.values()]
            variables = {name for w in workspaces for agent in w.team.values() for name in agent.env}
            self._ever_known.update(
                stored.values(),
                (key for key in keys if len(key) >= _SHORTEST_PROVIDER_KEY),
                (os.environ.get(name, "") for name in (*variables, home.search.secret or "")),
                self._given_to_servers([*home.mcp.values(), *home.providers.values()]),
            )
            self._masker = Masker([*self._ever_known, *self._secrets.login_tokens()])
        return self._masker

    def _given_to_servers(self, servers: Iterable[McpServer | ProviderSettings]) -> Iterator[str]:
        """Also as a server would repeat them in JSON or in an address."""
        for name in {name for server in servers for name in server.references}:
            if (value := self.lookup(name)) and (self._secrets.get(name) or not is_public(name, value)):
                yield from (value, json.dumps(value)[1:-1], quote(value, safe=""))
