"""`[skill_sources.NAME]` in config.toml."""

import re

from clai_tui.config.models.values import BadValue, Settings
from clai_tui.config.pasted_keys import has_password

_GIT_ADDRESS = r"(https?|ssh|git)://[^-\s]\S*|(file://)?/.+|(\w[\w.-]*@)?\w[\w.-]*:(?![:-]|//)\S+"


class SkillSource(Settings, frozen=True):
    path: str | None = None
    """A folder, starting with / or ~/."""
    git: str | None = None
    """A repository's address."""
    ref: str | None = None
    """A branch, a tag or a full commit id."""
    enabled: bool = True

    def __post_init__(self) -> None:
        if self.path is not None and (self.git or self.ref):
            raise BadValue("path", "a skill source has either path, or git with an optional ref")
        if self.path and not (self.path.startswith(("/", "~/")) and self.path.isprintable()):
            raise BadValue("path", "the path of a skill source starts with / or ~/")
        if self.git and has_password(self.git):
            raise BadValue("git", "the address holds a password; use SSH or a git credential helper")
        if self.git and not (self.git.isprintable() and re.fullmatch(_GIT_ADDRESS, self.git)):
            raise BadValue("git", "git takes an https, http, ssh, git or file address, or an absolute path")
        if self.ref is not None and not re.fullmatch(r"\w[\w./@+-]*", self.ref):
            raise BadValue("ref", "ref takes a branch, a tag or a full commit id")
