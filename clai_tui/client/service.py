"""The systemd user unit or launchd agent that keeps one home's runtime up."""

import hashlib
import os
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path

from clai_tui.config.paths import Paths
from clai_tui.protocol.errors import ClaiError

_MANAGER_TIMEOUT = 120


def ask_manager(*command: str) -> str:
    """Run systemctl, loginctl or launchctl, and return what it prints."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_MANAGER_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ClaiError(f"Cannot run {command[0]}: {error}") from error
    if done.returncode:
        raise ClaiError(f"`{' '.join(command)}` failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout.strip()


class Service(ABC):
    file: Path

    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.name = "clai"
        if paths.config == paths.data and paths.state.parent == paths.config:
            self.name += "-" + hashlib.sha256(os.fsencode(paths.config)).hexdigest()[:8]

    @property
    def installed(self) -> bool:
        return self.file.exists()

    @property
    def active(self) -> bool:
        try:
            return self._is_active()
        except ClaiError:
            return False

    @abstractmethod
    def enable(self) -> None:
        """Make the manager read `file`, and start the service at boot or login."""

    @abstractmethod
    def disable(self) -> None: ...

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def _is_active(self) -> bool: ...


class Systemd(Service):
    def __init__(self, paths: Paths) -> None:
        super().__init__(paths)
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.file = config / "systemd" / "user" / f"{self.name}.service"

    def enable(self) -> None:
        ask_manager("systemctl", "--user", "daemon-reload")
        self._control("enable")

    def disable(self) -> None:
        self._control("disable", "--now")

    def start(self) -> None:
        self._control("start")

    def _is_active(self) -> bool:
        return self._control("is-active") == "active"

    def _control(self, *action: str) -> str:
        return ask_manager("systemctl", "--user", *action, self.file.name)


class Launchd(Service):
    def __init__(self, paths: Paths) -> None:
        super().__init__(paths)
        self.label = f"local.{self.name}"
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self.label}.plist"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self.label}"

    def enable(self) -> None:
        self.disable()  # launchd reads the file only when it loads the job
        ask_manager("launchctl", "bootstrap", self._domain, str(self.file))

    def disable(self) -> None:
        if self.label in ask_manager("launchctl", "list").split():
            ask_manager("launchctl", "bootout", self._target)

    def start(self) -> None:
        ask_manager("launchctl", "kickstart", self._target)

    def _is_active(self) -> bool:
        return "pid = " in ask_manager("launchctl", "print", self._target)


def service_of(paths: Paths) -> Service:
    return Launchd(paths) if sys.platform == "darwin" else Systemd(paths)
