"""`ask_user`: a question in the inbox."""

from typing import Annotated

from msgspec import Meta

from clai_tui.protocol.inbox import Need
from clai_tui.tools.base import Arguments, Caller, Output, Tool
from clai_tui.tools.gate import Refused, refusal_text


class Question(Arguments, frozen=True):
    question: Annotated[str, Meta(min_length=1, max_length=10_000)]
    options: Annotated[tuple[str, ...], Meta(description="Answers to choose from.", max_length=20)] = ()


class AskUser(Tool[Question]):
    name = "ask_user"
    description = "Ask the operator and wait, perhaps for hours. Use it only when you cannot decide yourself."
    arguments = Question
    concurrent = True
    resumable = True

    async def execute(self, arguments: Question, caller: Caller) -> Output:
        request = await caller.ask(
            Need(kind="question", summary=arguments.question, options=arguments.options)
        )
        if not request.granted:
            raise Refused(refusal_text(request))
        return Output(request.answer)
