"""`[ui]` in config.toml."""

from typing import Annotated, Literal, get_args

from msgspec import Meta

from clai_tui.config.models.values import Settings

DrawerTab = Literal["agents", "tasks", "runs", "schedules", "memories", "artifacts"]
ThemeName = Literal["dark", "light", "gruvbox", "solarized-light", "terminal"]
THEMES: tuple[ThemeName, ...] = get_args(ThemeName)
Keys = dict[str, dict[str, str | tuple[str, ...]]]


class UiSettings(Settings, frozen=True):
    theme: ThemeName = "dark"
    """The colours; "terminal" uses the terminal's own."""
    ascii: bool = False
    """Draw borders and symbols in ASCII."""
    mouse: bool = True
    """False leaves the mouse to the terminal."""
    keys: Keys = {}
    """By scope and action. The client checks the names, so that a wrong one stops no agent."""
    drawer_tabs: Annotated[tuple[DrawerTab, ...], Meta(min_length=1)] = get_args(DrawerTab)
    """Those that the drawer shows, in order."""
    drawer_tab: DrawerTab | None = None
    """The one that opens first; by default, or if it is not shown, the leftmost."""
