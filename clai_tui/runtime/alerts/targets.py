"""Sending one message to one `[notify]` URL, through apprise."""

import logging
import os
import re
import warnings
from collections.abc import Callable
from urllib.parse import unquote

import anyio
from msgspec import Struct

from clai_tui.config.masking import Masker
from clai_tui.config.variables import REFERENCE
from clai_tui.protocol.plain_text import one_line
from clai_tui.runtime.alerts.wording import digest

SEND_SECONDS = 60
# Chat services turn these into pings, whatever the format.
_MENTION = re.compile(r"(?<!\w)@(?=(everyone|here|channel|all|room)\b)|<(?=[@!])")


class Failure(Struct, frozen=True):
    reason: str
    misconfigured: bool = False
    """Waiting will not help."""


class Target(Struct, frozen=True):
    position: int
    url: str
    """As written, with its `${NAME}` references."""

    @property
    def key(self) -> str:
        return digest(self.url)

    @property
    def label(self) -> str:
        """Safe to show: any part of a URL after its scheme may be a token."""
        start = re.match(r"[a-zA-Z0-9+]+://|\$\{\w+\}", self.url)
        return f"Notification target {self.position}" + (f" ({start[0]})" if start else "")

    async def send(self, title: str, text: str, secret: Callable[[str], str | None]) -> Failure | None:
        values = {name: secret(name) or os.environ.get(name, "") for name in REFERENCE.findall(self.url)}
        if missing := [name for name, value in values.items() if not value]:
            return Failure(f"{missing[0]} is neither a stored secret nor a variable", misconfigured=True)
        url = REFERENCE.sub(lambda reference: values[reference[1]], self.url)
        text = _MENTION.sub("\\g<0>\u200b", text)
        try:
            with anyio.fail_after(SEND_SECONDS):
                failure = await anyio.to_thread.run_sync(_notify, url, title, text, abandon_on_cancel=True)
        except TimeoutError:
            return Failure(f"no answer in {SEND_SECONDS} seconds")
        except Exception as error:  # a plugin's; its text may quote the URL
            return Failure(f"apprise raised {type(error).__name__}")
        if failure is None:
            return None
        parts = re.split(r"[/:@?&=]", url.partition("://")[2])
        hidden = Masker([*values.values(), *parts, *map(unquote, parts)])
        return Failure(one_line(hidden.mask(failure.reason)).rstrip("."), failure.misconfigured)


def _notify(url: str, title: str, text: str) -> Failure | None:
    warnings.filterwarnings("ignore", "SOCKS support", module="urllib3")
    import apprise

    logging.getLogger(apprise.LOGGER_NAME).propagate = False  # its lines quote URLs
    asset = apprise.AppriseAsset(service_timeout=SEND_SECONDS)
    asset.app_id = "clai"
    if not (service := apprise.Apprise.instantiate(url, asset=asset)):
        return Failure("apprise does not accept its URL", misconfigured=True)
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
        # A service that rejects a long message would reject it at every retry.
        service.overflow_mode = apprise.OverflowMode.SPLIT
    sender = apprise.Apprise(service, asset=asset)
    with sender.notify(text, title, apprise.NotifyType.WARNING, apprise.NotifyFormat.TEXT) as result:
        if result:
            return None
        return Failure(next((entry.message for entry in result.logs()), "it did not take the message"))
