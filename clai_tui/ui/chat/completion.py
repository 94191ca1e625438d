"""What completes a slash command, its argument, or an @file."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from functools import partial

from clai_tui.protocol.artifacts import BrowseFiles, FindFiles
from clai_tui.protocol.commands import ListProviders
from clai_tui.protocol.mcp import ListMcpServers
from clai_tui.protocol.pipelines import ListPipelines
from clai_tui.ui.chat.attachments import paths_like
from clai_tui.ui.chat.slash import COMMANDS
from clai_tui.ui.chat.suggestions import Suggestion
from clai_tui.ui.link import Link, in_thread

_FILE = re.compile(r"(?<!\S)@(\S{0,200})$")
_COMMAND = re.compile(r"/([a-z]*)")
_ARGUMENT = re.compile(r"/(?:(attach) (.*)|(model|pipeline|prompt|copy) (\S*))")
_MOST = 50
_TYPING_SECONDS = 0.05


def complete(
    link: Link, workspace: str, typed: str, alone: bool
) -> tuple[int, Callable[[], Awaitable[list[Suggestion]]]] | None:
    if alone and (match := _COMMAND.fullmatch(typed)):
        return 0, partial(_commands, match[1])
    if alone and (match := _ARGUMENT.fullmatch(typed)):
        start = match[2] or match[4] or ""
        return len(typed) - len(start), partial(_arguments, link, workspace, match[1] or match[3], start)
    if match := _FILE.search(typed[-202:]):
        return len(typed) - len(match[0]), partial(_files, link, workspace, match[1])
    return None


async def _commands(start: str) -> list[Suggestion]:
    return [
        Suggestion(f"/{name} ", f"/{name} {each.argument}", each.help, each.argument[:1] in ("", "["))
        for name, each in COMMANDS.items()
        if name.startswith(start)
    ]


async def _arguments(link: Link, workspace: str, command: str, start: str) -> list[Suggestion]:
    match command:
        case "attach":
            paths = await in_thread(partial(paths_like, start, link.fleet.cards[workspace].folder))
            return [Suggestion(path, path, whole=not path.endswith("/")) for path in paths[:_MOST]]
        case "model":
            used = sorted({card.model for card in link.fleet.cards.values() if card.model})
            providers = await link.call(ListProviders(), workspace)
            offered = [
                *(Suggestion(model, model, whole=True) for model in used),
                *(Suggestion(f"{p.name}:", f"{p.name}:", "Pick one of its models", True) for p in providers),
                Suggestion("auto", "auto", "As the settings choose", True),
            ]
        case "pipeline":
            offered = [
                Suggestion(f"{p.name} ", p.name, " → ".join(step.name for step in p.steps))
                for p in await link.call(ListPipelines(), workspace)
            ]
        case "prompt":
            servers = await link.call(ListMcpServers(connect=False))
            offered = [Suggestion(f"{s.name} ", s.name, "Pick one of its prompts", True) for s in servers]
        case _:
            offered = [Suggestion("code", "code", "The last block of code", True)] if start else []
    return [each for each in offered if each.text.startswith(start)]


async def _files(link: Link, workspace: str, query: str) -> list[Suggestion]:
    await asyncio.sleep(_TYPING_SECONDS)  # a search walks the whole folder
    rows = await link.call(FindFiles(workspace, query, limit=_MOST) if query else BrowseFiles(workspace))
    paths = [entry.path + "/" * entry.is_folder for entry in rows.entries if entry.path.isprintable()]
    paths.sort(key=lambda path: (not path.rpartition("/")[2].lower().startswith(query.lower()), len(path)))
    return [Suggestion(_mention(path), path) for path in paths[:_MOST]]


def _mention(path: str) -> str:
    return f'@"{path}" ' if " " in path else f"@{path}" + " " * (not path.endswith("/"))
