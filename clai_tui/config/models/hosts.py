"""`[hosts.NAME]` in config.toml."""

import re

from clai_tui.config.models.values import BadValue, Settings


class HostSettings(Settings, frozen=True):
    ssh: str
    """What `ssh` takes: "ops@web1", "ssh://ops@web1:2222" or a name from ~/.ssh/config."""
    clai: str = "clai"
    """The program on that machine."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w\[][\w.@:/%+\[\]-]{0,254}", self.ssh):
            raise BadValue(
                "ssh",
                'write one destination, such as "ops@web1" or "ssh://ops@web1:2222"; '
                "options belong in ~/.ssh/config",
            )
        if not self.clai.isprintable() or self.clai[:1] in ("", "-"):
            raise BadValue("clai", 'write the path of one program, such as "~/venv/bin/clai"')
