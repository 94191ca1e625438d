"""`[[routes]]` in config.toml."""

from typing import TYPE_CHECKING

from clai_tui.config.models.values import BadValue, Settings

if TYPE_CHECKING:
    import regex


class Route(Settings, frozen=True):
    match: str
    """A regular expression, which ignores case."""
    model: str

    def __post_init__(self) -> None:
        import regex

        if "\b" in self.match:
            raise BadValue("match", "in double quotes, TOML reads \\b as a backspace; use single quotes")
        try:
            self.compile()
        except (regex.error, ValueError, KeyError, RecursionError, OverflowError) as error:
            raise BadValue("match", f"this is not a regular expression: {error}") from None

    def compile(self) -> regex.Pattern[str]:
        import regex  # unlike `re`, it can time out

        return regex.compile(self.match, regex.IGNORECASE)
