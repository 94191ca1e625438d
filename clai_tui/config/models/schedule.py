"""`[schedules.NAME]` in workspace.toml."""

from datetime import datetime

from clai_tui.config.models.values import Duration, Settings


class ScheduleSettings(Settings, frozen=True):
    every: Duration | None = None
    cron: str | None = None
    at: datetime | None = None
    watch: tuple[str, ...] = ()
    after: str | None = None
    prompt: str = ""
    command: str | None = None
    check: str | None = None
    agent: str | None = None
    model: str | None = None
    continue_chat: bool = False
    enabled: bool = True
    locked: bool = False
    catch_up: bool = True
    timeout: Duration = Duration(3600)
