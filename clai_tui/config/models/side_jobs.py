"""`[side_jobs.NAME]` in config.toml."""

from clai_tui.config.models.agent import Effort
from clai_tui.config.models.values import Settings


class SideJob(Settings, frozen=True):
    model: str | None = None
    effort: Effort | None = None


class SideJobs(Settings, frozen=True):
    titles: SideJob = SideJob()
    summaries: SideJob = SideJob()
