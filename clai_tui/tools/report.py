"""`report`: an agent's own verdict on its run."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from msgspec import Meta

from clai_tui.protocol.runs import Report, ReportStatus
from clai_tui.tools.base import Arguments, Caller, Output, Tool


class ReportArguments(Arguments, frozen=True):
    status: ReportStatus
    summary: Annotated[str, Meta(description="One or two sentences for the operator.", max_length=4000)]


class ReportTool(Tool[ReportArguments]):
    name = "report"
    description = (
        "Give your verdict, before your final reply. quiet: nothing worth telling. "
        "done: the work is finished. alert: a person should look now. "
        "blocked: you cannot go on without something. failed: it did not work."
    )
    arguments = ReportArguments
    resumable = True

    def __init__(self, save: Callable[[str, Report], Awaitable[object]]) -> None:
        self._save = save

    async def execute(self, arguments: ReportArguments, caller: Caller) -> Output:
        await self._save(caller.run.id, Report(arguments.status, caller.masker.mask(arguments.summary)))
        return Output("Recorded. Now give your final reply.")
