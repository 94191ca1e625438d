"""The workspace of work that names none."""

from clai_tui.config import workspaces
from clai_tui.config.live import LiveConfig, Workspace
from clai_tui.protocol.commands import CreateWorkspace
from clai_tui.protocol.errors import NotFound

_DEFAULT = "default"


def workspace_or_default(config: LiveConfig, name: str | None) -> Workspace:
    """`default` is made on first use."""
    name = name or _DEFAULT
    try:
        return config.workspace(name)
    except NotFound:
        if name != _DEFAULT:
            raise
    workspaces.create(config, CreateWorkspace(name))
    return config.workspace(name)
