"""Summarises a chat on request. A turn does so by itself: see `Compactor`."""

from clai_tui.agent.compaction import Compactor
from clai_tui.agent.conversation import Conversation
from clai_tui.agent.ending import Ending
from clai_tui.config.models.values import ModelName
from clai_tui.providers.base import ProviderError
from clai_tui.runtime.active_run import ActiveRun
from clai_tui.runtime.feature import Feature
from clai_tui.runtime.model_choice import choose_model
from clai_tui.runtime.services import Services
from clai_tui.runtime.supervisor import Supervisor


class Compaction(Feature):
    def __init__(self, services: Services, supervisor: Supervisor) -> None:
        self._services = services

    async def take_over(self, active: ActiveRun, prompt: str) -> Ending | None:
        if not active.job.compact:
            return None
        journal, home = self._services.journal, self._services.config.home()
        conversation = Conversation()
        conversation.add(journal.store.messages.since_summary(active.run.chat))
        # The chat goes to no provider that has not seen it, unless the operator named one for summaries.
        last = journal.store.messages.last_model(active.run.chat)
        usable = last if last and ModelName.parse(last).provider in home.providers else None
        model = choose_model(home, active.agent.settings, usable, "").model
        await journal.persist(lambda: active.mark_started(title="Summarise the chat", model=model))
        if conversation.steps:
            try:
                await Compactor(active, conversation).on_request(ModelName.parse(model), prompt)
            except ProviderError as error:
                return Ending(
                    "failed", f"{model} could not summarise the chat: {error}", error_kind=error.kind
                )
        return Ending(
            "ok", output=conversation.summary.text if conversation.summary else "The chat is empty."
        )
