"""Gets one reply, through retries, compaction and fallback models, where the operator can see them all."""

from collections.abc import Collection, Sequence
from functools import partial

from clai_tui.agent.attempts import complete, with_retries
from clai_tui.agent.compaction import Compactor
from clai_tui.agent.conversation import Conversation
from clai_tui.agent.ending import Ending, RunEnded
from clai_tui.agent.host import Host
from clai_tui.config.models.values import ModelName
from clai_tui.protocol.messages import ToolCall, ToolSpec
from clai_tui.providers.base import ModelRequest, ProviderError
from clai_tui.store.runs import Plan

_MOST_CALLS = 200
_OVERFLOW = (
    "The chat could not be made to fit the model: shorten the message, use a larger model, "
    "or start a new chat (`clai run --new`)."
)


class _Refusal(Exception):
    pass


class ModelCaller:
    def __init__(
        self,
        host: Host,
        plan: Plan,
        tools: Sequence[ToolSpec],
        concurrent: Collection[str],
        conversation: Conversation,
    ) -> None:
        self._host = host
        self._plan = plan
        self._tools = tools
        self._concurrent = concurrent
        self._conversation = conversation
        self._compactor = Compactor(host, conversation, plan.max_output_tokens)
        run = host.run
        self._run, self._chat = run.id, run.chat
        # A turn that fell back stays there, also after a restart.
        self._models = list(plan.models[plan.models.index(run.model) if run.model in plan.models else 0 :])

    async def record_next_reply(self) -> None:
        while True:
            model, *fallbacks = self._models
            try:
                return await self._within_window(ModelName.parse(model), can_fall_back=bool(fallbacks))
            except ProviderError as error:
                if not fallbacks:
                    cause = f"{model}: {error}" + (f"\n{_OVERFLOW}" if error.kind == "context" else "")
                    raise RunEnded(Ending("failed", cause, error_kind=error.kind)) from error
                self._host.notice(f"Fell back to {fallbacks[0]}, because {model} failed: {error}")
            except _Refusal as refusal:
                self._host.notice(f"Fell back to {fallbacks[0]}, because {model} refused. {refusal}".strip())
            self._models = fallbacks

    async def _within_window(self, name: ModelName, can_fall_back: bool) -> None:
        attempt = partial(self._attempt, name, can_fall_back)
        await self._compactor.if_nearly_full(name)
        try:
            return await with_retries(self._host, name, attempt, can_fall_back)
        except ProviderError as error:
            if error.kind != "context" or not await self._compactor.after_overflow(name, error):
                raise
        return await with_retries(self._host, name, attempt, can_fall_back)

    async def _attempt(self, name: ModelName, can_fall_back: bool) -> None:
        host, model = self._host, str(name)
        request = ModelRequest(
            model=name.model,
            system=self._plan.system,
            messages=self._conversation.messages,
            tools=self._tools,
            concurrent_tools=self._concurrent,
            effort=self._plan.effort,
            thinking=self._plan.thinking,
            max_output_tokens=self._plan.max_output_tokens,
            cache_key=self._chat,
            run=self._run,
        )
        bill = partial(host.record_usage, model=model)
        async with host.model_step(name.provider) as provider:
            reply = await complete(provider, request, host.new_draft(), bill)
            if reply.stop == "refusal" and can_fall_back:
                bill(reply.usage)
                raise _Refusal(reply.refusal)
            if (calls := sum(isinstance(part, ToolCall) for part in reply.parts)) > _MOST_CALLS:
                bill(reply.usage)
                raise ProviderError(
                    "request", f"the reply has {calls:,} tool calls; {_MOST_CALLS} is the most"
                )
            await host.record_reply(reply, model)
