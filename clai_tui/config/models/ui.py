"""`[ui]` in config.toml."""

from typing import Annotated, Literal, get_args

from msgspec import Meta

from clai_tui.config.models.values import Settings

DrawerTab = Literal["agents", "tasks", "runs", "schedules", "memories", "artifacts"]


class UiSettings(Settings, frozen=True):
    theme: str = "dark"
    drawer_tabs: Annotated[tuple[DrawerTab, ...], Meta(min_length=1)] = get_args(DrawerTab)
    drawer_tab: DrawerTab | None = None
    """The one that opens first; by default, or if it is not shown, the leftmost."""
