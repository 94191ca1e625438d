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
_TOO_LONG = r"prompt is too long|context[ _]?(length|window|overflow)|token count.{0,40}exceeds"
_PASSING = r"overloaded|unavailable|fetch failed|connection (error|refused|reset)|" + _STATUS.format(r"5\d\d")
_QUOTED_CHARACTERS = 600


def named_failure(launcher: Launcher, said: str, status: int = 0) -> ProviderError:
    """`status` counts where it is one of HTTP's."""

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, f"status {status}: {said[:4000]}", re.IGNORECASE))

    if says(_LIMITED):
        return launcher.rate_limited(said)
    if says(_NO_LOGIN):
        return launcher.not_logged_in(said)
    text = f"{launcher.title} failed: {said[:_QUOTED_CHARACTERS]}"
    if says(_TOO_LONG):
        return ProviderError("context", text)
    return ProviderError("server" if says(_PASSING) else "request", text)
