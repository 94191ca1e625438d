"""`[schedules.NAME]` in workspace.toml."""

import re
from datetime import datetime
from pathlib import PurePosixPath
from zoneinfo import ZoneInfo

from clai_tui.config.models.values import BadValue, Duration, ModelName, Settings
from clai_tui.config.timing import Interval, Once, Timing, parse_cron

TIMING_KEYS = ("every", "cron", "at")


class ScheduleSettings(Settings, frozen=True):
    every: Duration | None = None
    """An interval of a minute or more."""
    cron: str | None = None
    """Five fields or a preset, in the workspace's timezone."""
    at: datetime | None = None
    """A single time."""
    watch: tuple[str, ...] = ()
    """Files, folders or glob patterns, relative to the workspace or absolute."""
    after: str | None = None
    """`WORKSPACE` or `WORKSPACE/SCHEDULE`."""
    webhook: bool = False
    """Deliveries may fire it, once the operator has given it a URL."""
    prompt: str = ""
    """What the agent is asked."""
    command: str | None = None
    """A command to run instead of a model."""
    pipeline: str | None = None
    """Run this pipeline, with the prompt as its input."""
    check: str | None = None
    """A command that decides whether to go on."""
    agent: str | None = None
    """The teammate that runs it. Unset: the main agent."""
    model: str | None = None
    """Unset: as for any turn."""
    continue_chat: bool = False
    """Run in the main chat instead of a fresh one."""
    enabled: bool = True
    """False pauses it."""
    locked: bool = False
    """Agents can only switch `enabled`."""
    catch_up: bool = True
    """Run once after downtime."""
    timeout: Duration = Duration(3600)
    """The run fails after working this long."""

    def __post_init__(self) -> None:
        self._check_triggers()
        self._check_work()

    @property
    def timing(self) -> Timing | None:
        if self.every is not None:
            return Interval(self.every)
        if self.cron is not None:
            return parse_cron(self.cron)
        return None if self.at is None else Once(self.at)

    @property
    def work(self) -> str:
        if self.pipeline:
            return ": ".join(filter(None, (f"Pipeline {self.pipeline}", self.prompt)))
        return self.command or self.prompt

    def words(self, zone: ZoneInfo) -> str:
        parts = [timing.words(zone)] if (timing := self.timing) else []
        if self.watch:
            parts.append(f"when {' or '.join(self.watch)} changes")
        if self.after:
            parts.append(f"after {self.after} finishes")
        if self.webhook:
            parts.append("when its webhook is called")
        text = ", and ".join(parts)
        return text[0].upper() + text[1:]

    def _check_triggers(self) -> None:
        given = [key for key in TIMING_KEYS if getattr(self, key) is not None]
        if len(given) > 1:
            raise BadValue(given[1], f"a schedule takes `{given[0]}` or `{given[1]}`, not both")
        try:
            timing = self.timing
        except ValueError as error:
            raise BadValue(given[0], str(error)) from None
        if self.after is not None and not re.fullmatch(r"[^/]+(/[^/]+)?", self.after):
            raise BadValue("after", f'"{self.after}" is neither "WORKSPACE" nor "WORKSPACE/SCHEDULE"')
        for path in self.watch:
            if not path.strip() or "\0" in path or ".." in PurePosixPath(path).parts:
                raise BadValue("watch", f'"{path}" cannot be watched; name a path or pattern without ".."')
        if not (timing or self.watch or self.after or self.webhook):
            raise BadValue(
                "every",
                "a schedule needs one of `every`, `cron`, `at`, `watch` or `after`, or `webhook = true`",
            )

    def _check_work(self) -> None:
        for key in ("command", "check", "pipeline"):
            if (line := getattr(self, key)) is not None and not line.strip():
                raise BadValue(key, f"`{key}` is empty")
        if not self.command and not self.pipeline and not self.prompt.strip():
            raise BadValue("prompt", "a schedule needs a `prompt` or a `command`, or a `pipeline`")
        for key in ("prompt", "model", "continue_chat", "pipeline"):
            if self.command and getattr(self, key):
                raise BadValue(key, f"a schedule with a `command` runs no model, so it takes no `{key}`")
        for key in ("agent", "model", "continue_chat"):
            if self.pipeline and getattr(self, key):
                raise BadValue(
                    key, f"a `pipeline` takes no `{key}`: each step has its own agent, model and chat"
                )
        if self.model is not None:
            try:
                ModelName.parse(self.model)
            except ValueError as error:
                raise BadValue("model", str(error)) from None
        if self.timeout <= 0:
            raise BadValue("timeout", "`timeout` must be longer than zero")
