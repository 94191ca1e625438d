"""An embedding model on a server: where it is, and what it costs."""

from contextlib import suppress

from clai_tui.config.models.provider import ProviderSettings
from clai_tui.memory.records import Remote
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.runs import Usage
from clai_tui.providers.endpoint import Endpoint
from clai_tui.providers.keys import key_of
from clai_tui.providers.pricing import priced
from clai_tui.runtime.services import Services

_PURPOSE = "(memory)"
"""Stands where the spending of a run names its schedule."""


class EmbeddingProvider:
    def __init__(self, services: Services) -> None:
        self._services = services

    def remote(self, name: str, settings: ProviderSettings) -> Remote:
        endpoint = Endpoint.of(name, settings)
        key = key_of(endpoint, self._services.secrets)
        return Remote(endpoint.base_url, endpoint.query, key, endpoint.local)

    def may_spend(self, workspace: str) -> bool:
        with suppress(ClaiError):
            return not self._paid() or not (
                self._services.journal.problem or self._services.budgets.day_is_spent(workspace)
            )
        return False

    def spent(self, workspace: str, tokens: int) -> None:
        if paid := self._paid():
            (endpoint, model), journal = paid, self._services.journal
            usage, name = priced(Usage(tokens), endpoint, [model]), f"{endpoint.name}:{model}"
            with suppress(ClaiError), journal.transaction():
                journal.store.spending.add_for(journal.clock.today(), workspace, _PURPOSE, True, name, usage)

    def _paid(self) -> tuple[Endpoint, str] | None:
        """A free server of one's own is left out, or its backfill would use up the runs' token caps."""
        home = self._services.config.home()
        if (served := home.memory.embeddings.served) and (settings := home.providers.get(served.provider)):
            endpoint = Endpoint.of(served.provider, settings)
            if settings.prices or not endpoint.local:
                return endpoint, served.model
        return None
