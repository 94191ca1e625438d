"""What is written, as a command to the runtime."""

import re
from functools import partial
from typing import Literal

from clai_tui.protocol.chats import RunCommand
from clai_tui.protocol.commands import Decide, StartRun
from clai_tui.protocol.errors import Conflict
from clai_tui.protocol.inbox import Request
from clai_tui.protocol.runs import Run
from clai_tui.protocol.tasks import EditQueued, ListQueued
from clai_tui.ui.chat.attachments import read_all
from clai_tui.ui.chat.keeping import Unsent
from clai_tui.ui.link import Link, in_thread

Target = Run | Request | Literal["new"] | None
"""Where the next message goes: a run's chat, a question, a new chat, or the current one."""


def is_command(text: str) -> bool:
    """Markdown's image, `![…](…)`, is none."""
    return re.match(r"!(?!\[\S)", text) is not None


async def send(link: Link, workspace: str, text: str, target: Target, unsent: Unsent) -> None:
    new_chat, reply_to = target == "new", target.id if isinstance(target, Run) else None
    if isinstance(target, Request):
        await link.call(Decide(target.id, "answer", link.person, text=text))
    elif is_command(text):
        await link.call(RunCommand(text[1:].strip(), workspace, new_chat, reply_to))
    else:
        images = await in_thread(partial(read_all, link.client, workspace, unsent.images, text))
        await link.call(StartRun(text, workspace, unsent.model, new_chat, reply_to, images))
        unsent.images.clear()


async def edit_queued(link: Link, run: Run) -> None:
    from clai_tui.ui.settings.form import Field, Form

    queued = await link.call(ListQueued(run.workspace))
    if not (text := next((each.text for each in queued if each.run.id == run.id), "")):
        raise Conflict("Only a message that is still queued can be edited.")
    field = Field("text", "Message", text, lines=True)
    form = Form("Edit the queued message", [field], lambda v: link.call(EditQueued(run.id, v["text"])))
    await link.app.push_screen_wait(form)
