"""Names the failure of a program that tells of it only in words."""

import re

from clai_tui.providers.base import ProviderError
from clai_tui.providers.cli.launcher import Launcher

_STATUS = r"(status|code|http|error)\W{{0,3}}(code\W{{0,3}})?{0}\b"
_NO_LOGIN = (
    r"not (logged|signed) in|(log|sign) ?in (required|first)|unauthori[sz]ed|unauthenticated"
    r"|authentication (failed|required|error)|(invalid|incorrect|missing|no) (x-)?api[ _-]?key"
    r"|api[ _-]?key (is )?(missing|invalid|not valid)|ProviderAuthError|" + _STATUS.format(401)
)
_LIMITED = r"rate[ _-]?limit|too many requests|usage limit|resource.exhausted|" + _STATUS.format(429)
TOO_LONG = re.compile(
    r"prompt is too long|context[ _]?(length|window|limit|overflow)|token count.{0,40}exceeds", re.IGNORECASE
)
_PASSING = r"overloaded|unavailable|fetch failed|connection (error|refused|reset)|" + _STATUS.format(r"5\d\d")


def named_failure(launcher: Launcher, said: str, status: int = 0) -> ProviderError:
    """`status` counts where it is one of HTTP's."""

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, f"status {status}: {said[:4000]}", re.IGNORECASE))

    if says(_LIMITED):
        return launcher.rate_limited(said)
    if says(_NO_LOGIN):
        return launcher.not_logged_in(said)
    if says(TOO_LONG.pattern):
        return launcher.failed("context", said)
    return launcher.failed("server" if says(_PASSING) else "request", said)
