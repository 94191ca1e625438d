"""What every handler is given."""

from dataclasses import dataclass

from clai_tui.runtime.runtime import Runtime
from clai_tui.server.lifecycle import Lifecycle


@dataclass(frozen=True)
class Context:
    runtime: Runtime
    lifecycle: Lifecycle

    def check_workspace(self, name: str | None) -> None:
        """A misspelt name is an error, not an empty list. Without a name, look for new folders."""
        if name is None:
            self.runtime.config.refresh()
        else:
            self.runtime.config.workspace(name)
