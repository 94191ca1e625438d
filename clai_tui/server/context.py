"""What every handler is given."""

from dataclasses import dataclass, field

from clai_tui.protocol.api import Token
from clai_tui.runtime.outside_edits import OutsideEdits
from clai_tui.runtime.runtime import Runtime
from clai_tui.server.artifact_server import ArtifactServer
from clai_tui.server.lifecycle import Lifecycle
from clai_tui.server.listener import Listener
from clai_tui.server.tally import Tally
from clai_tui.server.tokens import Tokens


@dataclass(frozen=True)
class Context:
    runtime: Runtime
    lifecycle: Lifecycle
    tokens: Tokens
    listener: Listener
    tally: Tally
    outside_edits: OutsideEdits
    token: Token | None = None
    """The caller's. None is the operator, on the Unix socket."""
    host: str | None = None
    """The machine that the caller has asked for. Without one, the names in a command decide."""
    artifacts: ArtifactServer = field(default_factory=ArtifactServer)

    def check_workspace(self, name: str | None) -> None:
        """A misspelt name is an error, not an empty list. Without a name, look for new folders."""
        if name is None:
            self.runtime.config.refresh()
        else:
            self.runtime.config.workspace(name)
