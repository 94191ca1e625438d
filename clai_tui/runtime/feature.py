"""How a feature takes part in the runtime and in each run."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import TYPE_CHECKING

from clai_tui.agent.ending import Ending
from clai_tui.protocol.fleet import Finding
from clai_tui.protocol.messages import Recollection, ToolSpec

if TYPE_CHECKING:
    from clai_tui.runtime.active_run import ActiveRun


class Feature:
    """Override what applies. A feature adds its own tools to the gate and its own reactors to the journal."""

    problem: str | None = None
    """A standing warning. Call `Services.changed` when it comes or goes."""

    async def serve(self) -> None:
        """Background work, until cancelled. It is started again after a fault."""

    async def diagnose(self) -> Sequence[Finding]:
        return ()

    async def take_over(self, active: ActiveRun, prompt: str) -> Ending | None:
        """Do the whole job instead of a model's turn. Called again after a restart."""
        return None

    async def brief(self, active: ActiveRun) -> str:
        """A section of the system prompt. It should change seldom, so that prompt caches hold."""
        return ""

    async def offer_tools(self, active: ActiveRun) -> Sequence[ToolSpec]:
        """Tools that are not known when the runtime starts."""
        return ()

    async def recall(self, active: ActiveRun, prompt: str) -> Recollection | None:
        """What to put before the turn's prompt, in the same message."""
        return None

    async def before_reply(self, active: ActiveRun) -> None:
        """Before each model call, when every tool call has its result. It may record user messages."""

    def writing(self, active: ActiveRun) -> AbstractAsyncContextManager[None]:
        """Around each tool call or program that may change the workspace's files."""
        return nullcontext()

    async def at_rest(self, active: ActiveRun) -> None:
        """The run is about to wait for a person, or to be recorded as ended, even by a cancel."""

    async def prolong(self, active: ActiveRun) -> bool:
        """The model has given its final reply. True, after recording a user message, asks it again."""
        return False
