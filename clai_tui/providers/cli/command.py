"""Any program as a model: it gets the prompt, and what it prints is the reply."""

import codecs
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from clai_tui.providers.base import ProviderError
from clai_tui.providers.cli.child import Child
from clai_tui.providers.cli.command_failures import named_failure
from clai_tui.providers.cli.command_rights import WrappedDriver, start_wrapped
from clai_tui.providers.cli.driver import Conversation, Events, Prompt, Setup, TurnEnd
from clai_tui.providers.cli.launcher import Launcher

LONGEST_ARGUMENT = 128 * 1024 - 1
"""In bytes: Linux's limit."""
_PLACEHOLDER = re.compile(r"\{(prompt|system|model)\}")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "fish")


class CommandDriver(WrappedDriver):
    has_tools = False
    remembers = False
    usage_as_it_goes = False

    @asynccontextmanager
    async def open(self, launcher: Launcher, setup: Setup, events: Events) -> AsyncIterator[Conversation]:
        if setup.interrupted:
            cause = "It may have done part of its work, so it is not run again."
            raise ProviderError("request", f"{launcher.title} was interrupted by a restart. {cause}")
        yield _Command(launcher, setup, events)


class _Command:
    def __init__(self, launcher: Launcher, setup: Setup, events: Events) -> None:
        self._launcher = launcher
        self._setup = setup
        self._events = events

    async def turn(self, prompt: Prompt) -> TurnEnd:
        launcher, setup = self._launcher, self._setup
        if prompt.images:
            self._events.notice(f"{launcher.title} takes no images, so they were left out.")
        used = {name for template in launcher.settings.args for name in _PLACEHOLDER.findall(template)}
        # An agent's whole system prompt is about tools that a command does not have.
        system = launcher.agent.settings.instructions if launcher.agent else setup.system
        text = prompt.text if "system" in used or not system else f"{system}\n\n{prompt.text}"
        arguments = self._arguments({"prompt": text, "system": system, "model": setup.model or "default"})
        async with start_wrapped(launcher, arguments) as child:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_feed, child, "" if "prompt" in used else text)
                last_words = await self._stream(child)
                await child.program.ended()
                tasks.cancel_scope.cancel()
            if child.program.code != 0:
                said = str(child.stderr).strip()[-400:] or last_words
                raise named_failure(launcher, f"{child.program.ending}. {said}".strip())
        return TurnEnd()

    def _arguments(self, values: dict[str, str]) -> list[str]:
        templates, where = self._launcher.settings.args, f"`args` of [providers.{self._launcher.name}]"
        arguments = []
        for before, template in zip((self._launcher.command, *templates), templates, strict=False):
            if _PLACEHOLDER.search(template) and self._is_script(before):
                cause = f"A shell would run the prompt as code. In {where}, give it as an argument of its own"
                raise ProviderError("request", f"""{cause}: ["-c", 'tool "$1"', "sh", "{{prompt}}"].""")
            argument = _PLACEHOLDER.sub(lambda found: values[found[1]], template)
            # Many programs take @NAME for a file of arguments, also after "--".
            active = ("@",) if before == "--" else ("@", "-")
            if _PLACEHOLDER.match(template) and argument.startswith(active):
                argument = f" {argument}"
            if len(argument.encode()) > LONGEST_ARGUMENT:
                cause = f"The prompt is over 128 kB, too long for an argument. Without {{prompt}} in {where}"
                raise ProviderError("context", f"{cause}, it goes to stdin.")
            arguments.append(argument)
        return arguments

    def _is_script(self, after: str) -> bool:
        words = (self._launcher.command, *self._launcher.settings.args)
        return bool(re.fullmatch(r"-[a-z]*c", after)) and any(os.path.basename(w) in _SHELLS for w in words)

    async def _stream(self, child: Child) -> str:
        """All but the last line end. Returns the last words."""
        decoder, held, last = codecs.getincrementaldecoder("utf-8-sig")("replace"), "", ""
        while True:
            data = await child.read()
            text = held + decoder.decode(data, final=not data)
            shown = text.removesuffix("\n").removesuffix("\r")
            held, last = text[len(shown) :], (last + shown)[-400:]
            self._events.text(shown)
            if not data:
                return last


async def _feed(child: Child, text: str) -> None:
    await child.write(text.encode())
    child.program.close_input()
