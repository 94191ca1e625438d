"""Starts a provider's program in a private folder, with a clean environment."""

import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio

from clai_tui.config.agents import Agent
from clai_tui.config.coding_clis import CODING_CLIS
from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.models.provider import ProviderSettings
from clai_tui.config.variables import REFERENCE, describes_machine
from clai_tui.providers.base import ErrorKind, ProviderError
from clai_tui.providers.cli.child import Child, ErrorOutput
from clai_tui.sandbox.cell import StartFailed
from clai_tui.sandbox.program import start_program
from clai_tui.sandbox.program_plan import Program
from clai_tui.sandbox.sandbox import Sandbox

FOLDERS = "cli"
_UNCONFINED = AgentSettings(sandbox=False, network="host")
_FINDS_LOGIN = ("USER", "LOGNAME", "DBUS_SESSION_BUS_ADDRESS")
_OUTPUT_SECONDS = 30
_QUOTED_CHARACTERS = 600
_LARGEST_OUTPUT = 16 << 20


@dataclass(frozen=True)
class Surroundings:
    """What coding CLIs need of the runtime."""

    sandbox: Sandbox
    agents_write: Callable[[], list[str]]
    agent_of: Callable[[str], Agent | None]
    """By run."""
    lookup: Callable[[str], str | None]
    mask: Callable[[str], str]
    spawn: Callable[[Callable[[], Coroutine[Any, Any, None]]], Awaitable[None]]
    """Starts work that outlives the caller."""


class Launcher:
    def __init__(
        self,
        around: Surroundings,
        name: str,
        settings: ProviderSettings,
        key: str | None,
        place: str,
        agent: Agent | None = None,
    ) -> None:
        """`place` names the folder: a chat keeps its own, since CLIs file conversations by folder."""
        self.around = around
        self.name = name
        self.settings = settings
        self.key = key
        """Only if the provider has one of its own. `start` passes it in the CLI's usual variable."""
        self.agent = agent
        """None for a side job or a probe."""
        self._known = CODING_CLIS.get(settings.kind)
        self.command = os.path.expanduser(settings.program or "")
        self.title = self._known.title if self._known else os.path.basename(self.command)
        self._program_name = f"{FOLDERS}/{name}/{place}"
        self.scratch = Path(os.path.realpath(around.sandbox.paths.scratch(f".{self._program_name}")))
        self.folder = self.scratch / "work"
        """The CLI's working directory."""
        self.heard: Callable[[], None] = lambda: None
        self.notice: Callable[[str], None] = lambda _: None

    def write(self, name: str, text: str) -> str:
        """Put a file in the folder of a CLI that is not sandboxed. Returns its path."""
        file = self.folder / name
        try:
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
        except OSError as error:
            raise ProviderError("server", f"{file} cannot be written: {error.strerror}") from error
        return str(file)

    def environment(self, *, sandboxed: bool = False) -> dict[str, str]:
        """What lets the CLI find its login, then the provider's `env` and key. No key is inherited."""
        wanted = (*_FINDS_LOGIN, *(self._known.inherited if self._known else ()))
        inherited = {} if sandboxed else os.environ
        variables = {n: v for n, v in inherited.items() if n in wanted or _is_harmless(n)}
        for name, value in self.settings.env.items():
            variables[name] = REFERENCE.sub(lambda found: self._referenced(found[1]), value)
        if not sandboxed and any(name.lower().endswith("_proxy") for name in variables):
            # Or calls of our tools, and their token, would go to the proxy.
            direct = variables.get("no_proxy") or variables.get("NO_PROXY")
            direct = direct if direct == "*" else ",".join(filter(None, (direct, "127.0.0.1")))
            variables |= {"no_proxy": direct, "NO_PROXY": direct}
        key_variable = (self._known and self._known.key_variable) or self.settings.api_key_env
        return variables | ({key_variable: self.key} if self.key and key_variable else {})

    @asynccontextmanager
    async def start(
        self,
        arguments: Sequence[str],
        environment: Mapping[str, str] | None = None,
        rights: AgentSettings = _UNCONFINED,
        *,
        works_for: Agent | None = None,
        local_port: int | None = None,
    ) -> AsyncIterator[Child]:
        """The driver places `settings.args` among `arguments`. Its `environment` wins over the provider's.

        Leaving closes stdin, then sends TERM, then KILL. No process outlives the runtime.
        """
        program = Program(
            name=self._program_name,
            arguments=(self.command, *arguments),
            environment={**self.environment(sandboxed=rights.sandbox), **(environment or {})},
            rights=rights,
            works_for=works_for,
            local_port=local_port,
        )
        stderr, failure = ErrorOutput(), None
        async with AsyncExitStack() as stack:
            try:
                running = await stack.enter_async_context(
                    start_program(
                        self.around.sandbox, program, self.around.agents_write(), stderr.hear, self.notice
                    )
                )
            except (StartFailed, OSError) as error:
                fix = f"Check `command` under [providers.{self.name}]."
                cause = f"{self.title} cannot start: {str(error).rstrip('.')}. {fix}"
                raise ProviderError("request", cause) from error
            try:
                yield Child(self.title, running, stderr, self.heard)
            except Exception as error:  # raised outside, or task groups would wrap it
                failure = error
        if failure:
            raise failure

    async def output(self, arguments: Sequence[str], environment: Mapping[str, str] | None = None) -> str:
        """Run a short command of the CLI, outside the sandbox. Its stdout, or if that is empty its stderr."""
        written = bytearray()
        with anyio.move_on_after(_OUTPUT_SECONDS):
            async with self.start(arguments, environment) as child:
                child.program.close_input()
                while len(written) < _LARGEST_OUTPUT and (data := await child.read()):
                    written += data
                await child.program.ended()
                return written.decode(errors="replace") or str(child.stderr)
        raise ProviderError("stall", f"`{self.command} {' '.join(arguments)}` did not end.")

    def not_logged_in(self, detail: str = "") -> ProviderError:
        return ProviderError("auth", f"{self.title} is not logged in. {self.login_fix}{_quoted(detail)}")

    @property
    def login_fix(self) -> str:
        if self.key:
            return f"Check the key of [providers.{self.name}], or remove it to use the CLI's own login."
        if self._known:
            return f"Run `{self._known.login}` as the user that clai runs as."
        return f"Log in with {self.title} itself, and name the folder of its login in the provider's `read`."

    def rate_limited(self, detail: str = "", resets_at: float | None = None) -> ProviderError:
        retry_after = max(resets_at - time.time(), 0) if resets_at else None
        fix = "Wait for its limit to reset, or give the agent `fallback_models`."
        text = f"{self.title} is rate limited. {fix}{_quoted(detail)}"
        return ProviderError("rate_limit", text, retry_after=retry_after)

    def failed(self, kind: ErrorKind, said: str) -> ProviderError:
        return ProviderError(kind, f"{self.title} failed: {said[:_QUOTED_CHARACTERS]}")

    def not_connected(self, status: object = None) -> ProviderError:
        why = f" ({status})" if status else ""
        return ProviderError("server", f"{self.title} did not connect to clai's tools{why}.")

    def refuse_any(self, still_on: Collection[str]) -> None:
        """Of its own tools, servers or features."""
        if still_on:
            raise self.lockdown_failed(f"It still has: {', '.join(still_on)}.")

    def lockdown_failed(self, detail: str) -> ProviderError:
        tested = f" clai was tested with version {self._known.tested}." if self._known else ""
        return ProviderError(
            "request", f"{self.title} was stopped: its lockdown did not hold. {detail}{tested}"
        )

    def _referenced(self, name: str) -> str:
        if (value := self.around.lookup(name)) is None:
            raise ProviderError("auth", f"${{{name}}} is not set. Run `clai secret set {name}`.")
        return value


def _is_harmless(variable: str) -> bool:
    """PATH and HOME are set for it, and the shared /tmp of a variable may be an agent's."""
    return describes_machine(variable) and variable not in ("PATH", "HOME", "TMPDIR")


def _quoted(detail: str) -> str:
    return f" It said: {detail.strip()[:_QUOTED_CHARACTERS]}" if detail.strip() else ""
