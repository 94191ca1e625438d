"""The text of the systemd unit and of the launchd agent. Neither holds a key."""

import plistlib
import sys

from clai_tui.cli.service_keys import environment_file
from clai_tui.client.launch import startup_log
from clai_tui.client.service import Launchd, Service
from clai_tui.protocol.errors import UsageError

_STOP_SECONDS = 90

_UNIT = """\
# Written by `clai service install`, which replaces it. Use `systemctl --user edit` for changes.
[Unit]
Description=clai agent runtime
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart={command}
WorkingDirectory=/
Restart=on-failure
RestartSec=5
# Only the runtime is asked to stop, so that its steps can finish.
KillMode=mixed
TimeoutStopSec={stop_seconds}
# An agent's command that runs out of memory must not take the runtime with it.
OOMPolicy=continue
StandardOutput=append:{log}

[Install]
WantedBy=default.target
"""


def definition(service: Service) -> bytes:
    variables, log = str(environment_file(service.paths)), str(startup_log(service.paths))
    command = [sys.executable, "-P", "-m", "clai_tui", "serve", "--environment", variables]
    if unusable := [word for word in command if not word.isprintable()]:
        raise UsageError(f"A service cannot use a path with control characters: {unusable[0]!r}")
    if isinstance(service, Launchd):
        return plistlib.dumps(
            {
                "Label": service.label,
                "ProgramArguments": command,
                "WorkingDirectory": "/",
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ExitTimeOut": _STOP_SECONDS,
                "StandardOutPath": log,
                "StandardErrorPath": log,
            }
        )
    # The leading colon stops systemd from expanding variables in the line.
    line = " ".join(map(_quoted, [f":{command[0]}", *command[1:]]))
    return _UNIT.format(command=line, stop_seconds=_STOP_SECONDS, log=log.replace("%", "%%")).encode()


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
