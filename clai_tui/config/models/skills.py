"""`[skill_sources.NAME]` in config.toml."""

from clai_tui.config.models.values import Settings


class SkillSource(Settings, frozen=True):
    path: str | None = None
    git: str | None = None
    ref: str | None = None
    enabled: bool = True
