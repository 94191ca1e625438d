"""Any agent that speaks ACP. Its own tools stay on, so it runs in the sandbox."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from msgspec.structs import replace

from clai_tui.providers.base import ProviderError
from clai_tui.providers.cli.acp_conversation import AcpConversation
from clai_tui.providers.cli.command_rights import WrappedDriver, start_wrapped
from clai_tui.providers.cli.driver import SERVER, Conversation, Events, Prompt, Setup, TurnEnd
from clai_tui.providers.cli.launcher import Launcher

_INTERRUPTED = """\
[From clai, not the operator.] You began this turn before, and were interrupted. What your own tools did \
then is not recorded here, and may have had effects: check before you repeat anything."""


class AcpDriver(WrappedDriver):
    usage_as_it_goes = False

    @asynccontextmanager
    async def open(self, launcher: Launcher, setup: Setup, events: Events) -> AsyncIterator[Conversation]:
        port = setup.bridge.port if setup.bridge else None
        async with start_wrapped(launcher, launcher.settings.args, port) as child:
            conversation = _AnyAgent(child, launcher, setup, events)
            await conversation.begin(child.program.folder)
            yield conversation


class _AnyAgent(AcpConversation):
    locked_down = False
    _briefed = False

    async def turn(self, prompt: Prompt) -> TurnEnd:
        """ACP has no system prompt, so ours comes before the first message that this process gets."""
        if not self._briefed:
            self._briefed, setup = True, self.setup
            sections = [f"<instructions>\n{setup.system}\n</instructions>"] if setup.system else []
            sections += [_INTERRUPTED] * setup.interrupted
            prompt = replace(prompt, text="\n\n".join([*sections, prompt.text]))
        async with AsyncExitStack() as stack:
            if agent := self.launcher.agent:  # so that what is undone is told with this turn's reply
                await stack.enter_async_context(self.child.program.working_for(agent, self.events.notice))
            return await super().turn(prompt)

    def servers(self, capabilities: dict[str, Any]) -> list[dict[str, Any]]:
        if not (bridge := self.setup.bridge):
            return []
        if not (capabilities.get("mcpCapabilities") or {}).get("http"):
            self.events.notice(f"{self.launcher.title} takes no MCP over HTTP, so it lacks clai's tools.")
            return []
        headers = [{"name": "Authorization", "value": f"Bearer {bridge.token}"}]
        return [{"type": "http", "name": SERVER, "url": bridge.url, "headers": headers}]

    async def prepare(self, session: dict[str, Any]) -> None:
        if not self.model or await self.choose(session, "model", self.model):
            return
        if not session.get("models"):
            cause = f"{self.launcher.title} offers no choice of model. Use {self.launcher.name}:default."
            raise ProviderError("request", cause)
        await self.ask("session/set_model", modelId=self.model)
