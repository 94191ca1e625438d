"""Gets one reply, through retries and fallback models, where the operator can see both."""

import random
from collections.abc import Sequence

import anyio

from clai_tui.agent.ending import Ending, RunEnded
from clai_tui.agent.host import Host
from clai_tui.config.models.values import ModelName
from clai_tui.protocol.messages import Message, ToolCall, ToolSpec
from clai_tui.providers.base import ModelRequest, ProviderError
from clai_tui.store.runs import Plan

_LONGEST_BACKOFF = 60
_LONGEST_RETRY_AFTER = 15 * 60
_MOST_CALLS = 200
_OVERFLOW = "This chat no longer fits the model: start a new chat (`clai run --new`), or use a larger model."


class _Refusal(Exception):
    pass


class ModelCaller:
    def __init__(self, host: Host, plan: Plan, tools: Sequence[ToolSpec]) -> None:
        self._host = host
        self._plan = plan
        self._tools = tools
        self._chat = host.run.chat
        current = host.run.model
        # A turn that fell back stays there, also after a restart.
        self._models = list(plan.models[plan.models.index(current) if current in plan.models else 0 :])

    async def record_next_reply(self, history: Sequence[Message]) -> None:
        while True:
            model, *fallbacks = self._models
            try:
                return await self._with_retries(model, history, can_fall_back=bool(fallbacks))
            except ProviderError as error:
                if not fallbacks:
                    cause = f"{model}: {error}" + (f"\n{_OVERFLOW}" if error.kind == "context" else "")
                    raise RunEnded(Ending("failed", cause, error_kind=error.kind)) from error
                self._host.notice(f"Fell back to {fallbacks[0]}, because {model} failed: {error}")
            except _Refusal as refusal:
                self._host.notice(f"Fell back to {fallbacks[0]}, because {model} refused. {refusal}".strip())
            self._models = fallbacks

    async def _with_retries(self, model: str, history: Sequence[Message], can_fall_back: bool) -> None:
        name = ModelName.parse(model)
        request = ModelRequest(
            model=name.model,
            system=self._plan.system,
            messages=history,
            tools=self._tools,
            effort=self._plan.effort,
            thinking=self._plan.thinking,
            max_output_tokens=self._plan.max_output_tokens,
            cache_key=self._chat,
        )
        patience = _LONGEST_BACKOFF if can_fall_back else _LONGEST_RETRY_AFTER
        attempt = 0
        while True:
            try:
                return await self._attempt(name, request, can_fall_back)
            except ProviderError as error:
                retries = self._host.retries(name.provider)
                delay = _backoff(attempt) if error.retry_after is None else error.retry_after
                attempt += 1
                if not error.retryable or attempt > retries or delay > patience:
                    raise
                self._host.remark(f"Retry {attempt} of {retries} in {delay:.0f} s. {model}: {error}")
            await self._host.sleep(delay)

    async def _attempt(self, name: ModelName, request: ModelRequest, can_fall_back: bool) -> None:
        host, model = self._host, str(name)
        async with host.model_step(name.provider) as provider:
            draft = host.new_draft()
            try:
                reply = await provider.complete(request, draft)
            except ProviderError as error:
                if error.usage or draft.characters:
                    host.record_usage(error.usage or provider.estimate(request, draft.characters), model)
                raise
            except anyio.get_cancelled_exc_class():
                host.record_usage(provider.estimate(request, draft.characters), model)
                raise
            if reply.stop == "refusal" and can_fall_back:
                host.record_usage(reply.usage, model)
                raise _Refusal(reply.refusal)
            if (calls := sum(isinstance(part, ToolCall) for part in reply.parts)) > _MOST_CALLS:
                host.record_usage(reply.usage, model)
                raise ProviderError(
                    "request", f"the reply has {calls:,} tool calls; {_MOST_CALLS} is the most"
                )
            await host.record_reply(reply, model)


def _backoff(attempt: int) -> float:
    """With jitter, so that runs that failed together do not return together."""
    return min(_LONGEST_BACKOFF, 2.0 ** min(attempt, 10) * random.uniform(1, 1.5))
