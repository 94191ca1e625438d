"""The same access as a macOS Seatbelt profile. Its last matching rule wins."""

from clai_tui.sandbox.access import Access, Level
from clai_tui.sandbox.repositories import GIT_CONTROL_PATH

PROGRAM = "/usr/bin/sandbox-exec"
NO_ALLOWLIST = (
    'On macOS, network = "allowlist" gives the shell no network: there is no network namespace to put behind '
    "the proxy. web_fetch and web_search still work."
)

_BASE = """(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.logger"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* (subpath "/private/var/db/timezone"))
(allow file-read* file-write* (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))"""

_HOST_NETWORK = """(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-inbound network-bind (local ip))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"))"""


def command_line(access: Access, host_network: bool) -> list[str]:
    """Paths are parameters, never part of the profile's text."""
    lines, paths = [_BASE], list[str]()

    def parameter(path: str) -> str:
        paths.append(path)
        return f'(param "P{len(paths) - 1}")'

    for path, rule in access.rules.items():
        place = f"(subpath {parameter(path)})"
        lines.append(f"({'allow' if rule.level >= Level.READ else 'deny'} file-read* {place})")
        lines.append(f"({'allow' if rule.level is Level.WRITE else 'deny'} file-write* {place})")
    for path in sorted(access.pinned_folders()):
        lines.append(f"(deny file-write-unlink (literal {parameter(path)}))")
    for path in sorted(access.fixed_links | access.absent):
        lines.append(f"(deny file-write* (literal {parameter(path)}))")
    lines += [f'(deny file-write* (regex #"{GIT_CONTROL_PATH}"))', "(allow file-read-metadata)"]
    if host_network:
        lines.append(_HOST_NETWORK)
    definitions = [word for number, path in enumerate(paths) for word in ("-D", f"P{number}={path}")]
    return [PROGRAM, *definitions, "-p", "\n".join(lines)]
