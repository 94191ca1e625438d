"""Turns what a server said into a `ProviderError` of the right kind."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from clai_tui.providers.base import ErrorKind, ProviderError

# A rate limit's text often links to a billing page, so the bare word proves nothing.
_BILLING = re.compile(
    r"insufficient[_ ](quota|balance|credit|funds)|billing_(error|hard_limit|not_active)|credit balance"
    r"|spending limit|specified (api|workspace api) usage limits|credit_balance_exhausted"
    r"|(spend|usage)_limit_(exceeded|reached)"
)
_CONTEXT = re.compile(
    r"context[_ ](length|window|size|limit)|(prompt|input) (is )?too long|maximum prompt length"
    r"|request_(too_large|json_values)|input token count.*exceeds|reduce the length of the messages"
)
_BAD_KEY = re.compile(r"(invalid|incorrect|valid)[_ ](x-)?api[_ -]key|api key (not valid|expired)")
_STATUS_BY_WORD = {
    "authentication": 401,
    "permission": 403,
    "not_found": 404,
    "rate_limit": 429,
    "invalid_request": 400,
    "invalid_prompt": 400,
    "_policy": 400,
    "image": 400,
    "data_residency": 400,
}
# Gemini names a wait only in the body, and so does any error inside a stream.
_WAIT = re.compile(r"""(?:try again in|retry in|retryDelay["']: ?["']) ?(\d{1,6}(?:\.\d+)?) ?(ms|s)""")


class Rejection(ProviderError):
    """The server answered with an error status, so nothing was generated."""

    said = ""
    """Its own words and codes, in lower case."""


def http_error(status: int, headers: Mapping[str, str], body: bytes, url: str) -> Rejection:
    text = body.decode(errors="replace")
    try:
        message, codes = _read(json.loads(text))
    except ValueError, RecursionError:
        content_type = headers.get("content-type", "")
        message, codes = (f"a page of type {content_type}" if "html" in content_type else text), ""
    if location := headers.get("location"):
        message = f"it redirects to {location.partition('?')[0]}; set base_url to the final address"
    said = f"{message} {codes}".lower()
    summary = f"HTTP {status} from {url}" + (f": {message}" if message.strip() else "")
    error = Rejection(_kind(status, said), summary, retry_after=_retry_after(headers, text))
    if advice := headers.get("x-should-retry"):
        error.retryable = advice == "true"
    error.said = said
    return error


def stream_error(error: Any) -> ProviderError:
    """An error that came inside a response with status 200."""
    message, codes = _read(error)
    said = f"{message} {codes}".lower()
    if number := re.search(r"\b[45]\d\d\b", codes):
        status = int(number[0])
    else:
        status = next((status for word, status in _STATUS_BY_WORD.items() if word in codes.lower()), 500)
    return ProviderError(
        _kind(status, said), f"the reply failed: {message}", retry_after=_wait_in(str(error))
    )


def _read(error: Any) -> tuple[str, str]:
    """The message and the codes, wherever this vendor nests them."""
    if isinstance(error, list) and len(error) == 1:
        error = error[0]
    if not isinstance(error, dict):
        return str(error), ""
    if isinstance(error.get("error"), dict):
        return _read(error["error"])
    message = str(error.get("message") or error.get("error") or error.get("detail") or json.dumps(error))
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):
        message += f" ({metadata['raw']})"
    codes = [error.get(key) for key in ("type", "code", "status", "param")]
    if isinstance(details := error.get("details"), dict):
        codes.append(details.get("error_code"))
    return message, " ".join(str(code) for code in codes if code)


def _kind(status: int, said: str) -> ErrorKind:
    if status == 402 or _BILLING.search(said):
        return "billing"
    if status in (401, 403) or _BAD_KEY.search(said):
        return "auth"
    if status == 429:
        return "rate_limit"
    if status == 413 or _CONTEXT.search(said):
        return "context"
    return "server" if status in (408, 409) or status >= 500 else "request"


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    try:
        if milliseconds := headers.get("retry-after-ms"):
            seconds = float(milliseconds) / 1000
        elif re.fullmatch(r"[\d.]+", value := headers.get("retry-after", "")):
            seconds = float(value)
        else:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return _wait_in(body)
    return max(seconds, 0) if math.isfinite(seconds) else None


def _wait_in(text: str) -> float | None:
    found = _WAIT.search(text)
    return float(found[1]) / (1000 if found[2] == "ms" else 1) if found else None
