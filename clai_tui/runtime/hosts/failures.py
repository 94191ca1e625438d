"""Why a host cannot be reached, in words that say what to do."""

from clai_tui.config.models.hosts import HostSettings
from clai_tui.protocol.errors import ClaiError, Unavailable
from clai_tui.protocol.plain_text import one_line

_NOT_FOUND = 127
_SSH_FAILED = 255


class LinkLost(Unavailable):
    """The host may have taken a command that was under way."""


class NeedsPerson(LinkLost):
    """Trying again soon would only fill the host's log, or get this machine banned."""


class Unreadable(ClaiError):
    """An answer that does not decode, as from a newer clai."""


def explain(name: str, host: HostSettings, code: int | None, stderr: str) -> LinkLost:
    again = f"Then: clai host connect {name}"
    if code == _SSH_FAILED and "HOST IDENTIFICATION HAS CHANGED" in stderr:
        return NeedsPerson(
            f"Its host key has changed, so someone may be posing as it. If you know why, `ssh {host.ssh}` "
            f"shows how to replace the key. {again}"
        )
    if code == _SSH_FAILED and "Host key verification failed" in stderr:
        return NeedsPerson(
            f"Its host key is not known yet. Check and accept it with `ssh {host.ssh}`. {again}"
        )
    if code == _SSH_FAILED and ("Permission denied (" in stderr or "Too many authentication" in stderr):
        return NeedsPerson(
            "It accepts no key that ssh can use unasked, and clai cannot type a password or a passphrase. "
            f"Use `ssh-copy-id {host.ssh}` or `ssh-add`. {again}"
        )
    if code == _NOT_FOUND:
        return NeedsPerson(
            f"`{host.clai}` is not found there. Install clai on it, or name the program with "
            f'`clai = "PATH"` under [hosts.{name}]. {again}'
        )
    if "No such command 'host'" in stderr:
        return NeedsPerson(f"Its clai is too old to be a host. Upgrade it there. {again}")
    said = stderr.splitlines() if code and code > 0 else []
    last = next((line for line in reversed(said) if line.strip()), "The connection closed")
    return LinkLost(one_line(last.removeprefix("Error: "), 300).rstrip(".") + ".")
