"""The `ssh` command that runs clai on a host."""

import shlex

from clai_tui.config.models.hosts import HostSettings

# Whatever ~/.ssh/config says, the host gets no way back into this machine.
_ALWAYS = (
    *("ForwardAgent=no", "ForwardX11=no", "ClearAllForwardings=yes", "Tunnel=no"),
    *("GSSAPIDelegateCredentials=no", "PermitLocalCommand=no", "RemoteCommand=none", "ControlMaster=no"),
)
_UNATTENDED = (
    *("BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=5", "ServerAliveCountMax=3"),
    "LogLevel=INFO",  # its words tell why it failed
)
# A command's PATH often lacks what a login adds. One line, so that any login shell passes it on.
_FIND_AND_RUN = (
    'PATH="$PATH:$HOME/.local/bin"; command -v "$1" >/dev/null && exec "$@"; '
    r'exec sh -lc "exec \"\$@\"" sh "$@"'
)


def clai_over_ssh(host: HostSettings, *arguments: str, terminal: bool = False) -> list[str]:
    options = [word for option in _ALWAYS + (() if terminal else _UNATTENDED) for word in ("-o", option)]
    program = "./" + host.clai[2:] if host.clai.startswith("~/") else host.clai  # ssh starts at home
    there = shlex.join(["sh", "-c", _FIND_AND_RUN, "sh", program, *arguments])
    return ["ssh", "-t" if terminal else "-T", *options, "--", host.ssh, there]
