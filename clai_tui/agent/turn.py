"""The loop of one turn. What comes next follows from the stored steps alone, so it resumes anywhere."""

from itertools import groupby

import anyio

from clai_tui.agent.conversation import Conversation
from clai_tui.agent.ending import Ending
from clai_tui.agent.host import Host
from clai_tui.agent.model_call import ModelCaller
from clai_tui.agent.prompt import tool_spec
from clai_tui.agent.repetition import REPEATS, Repetition
from clai_tui.protocol.messages import Message, ToolCall
from clai_tui.store.runs import Plan
from clai_tui.tools.gate import Gate


class Turn:
    def __init__(self, host: Host, gate: Gate, plan: Plan, earlier: Conversation) -> None:
        self._host = host
        self._gate = gate
        self._run = host.run.id
        tools = [tool_spec(gate.tools[name]) for name in plan.tools if name in gate.tools]
        tools += plan.offered
        self._conversation = earlier.continued(plan.system, tools)
        concurrent = {name for name, tool in gate.tools.items() if tool.concurrent}
        self._model = ModelCaller(host, plan, tools, concurrent, self._conversation)
        self._repetition = Repetition()
        self._last_text = ""

    async def drive(self) -> Ending:
        while True:
            fresh = self._host.take_messages()
            replies = [m for m in fresh if m.run == self._run and m.role == "assistant"]
            self._last_text = next((m.text for m in reversed(replies) if m.text.strip()), self._last_text)
            if replies:
                reply = replies[-1]
                if reply.stop == "refusal" or not await self._goes_on(reply, fresh):
                    return self._ending(reply)
                answered = {result.call for message in fresh for result in message.results}
                await self._execute([call for call in reply.calls if call.id not in answered])
            await self._host.before_reply()
            fresh += self._host.take_messages()
            steps = self._conversation.add(fresh)
            self._repetition.add(message for message in steps if message.run == self._run)
            if self._repetition.stuck:
                error = f"Stopped: the agent made the same calls {REPEATS} times, with the same results."
                return Ending("failed", error, self._last_text)
            await self._model.record_next_reply()

    async def _goes_on(self, reply: Message, fresh: list[Message]) -> bool:
        written_to = any(message.role == "user" and message.id > reply.id for message in fresh)
        return bool(reply.calls) or reply.stop == "pause" or written_to or await self._host.prolong()

    async def _execute(self, calls: list[ToolCall]) -> None:
        for concurrent, neighbours in groupby(calls, self._is_concurrent):
            if concurrent:
                async with anyio.create_task_group() as group:
                    for call in neighbours:
                        group.start_soon(self._gate.execute, call, self._host.caller(call))
            else:
                for call in neighbours:
                    await self._gate.execute(call, self._host.caller(call))

    def _is_concurrent(self, call: ToolCall) -> bool:
        return call.name in self._gate.tools and self._gate.tools[call.name].concurrent

    def _ending(self, reply: Message) -> Ending:
        if reply.stop == "refusal":
            return Ending("blocked", self._host.run.notices[-1], reply.text, "refusal")
        if reply.stop == "length":
            self._host.notice("The reply was cut off at the model's output limit.", denial=True)
        if output := self._last_text or (self._host.run.report and self._host.run.report.summary):
            return Ending("ok", output=output)
        return Ending("failed", f"{reply.origin} ended its turn with an empty reply.")
