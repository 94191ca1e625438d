"""Codex's account of a failed turn, in our terms."""

from typing import Any

from clai_tui.providers.base import ProviderError
from clai_tui.providers.cli.launcher import Launcher

_LIMITS = ("usageLimitExceeded", "rateLimitExceeded")
_PASSING = ("serverOverloaded", "internalServerError", "flexUnavailable", "policyCapacityUnavailable")
_REFUSALS = ("cyberPolicy", "bioPolicy", "misalignmentPolicyViolation")


def is_refusal(error: dict[str, Any]) -> bool:
    return error.get("codexErrorInfo") in _REFUSALS


def failure(launcher: Launcher, error: dict[str, Any], resets_at: float | None = None) -> ProviderError:
    said = str(error.get("additionalDetails") or error.get("message") or "")
    name, status = error.get("codexErrorInfo"), None
    connection = isinstance(name, dict)
    if isinstance(name, dict):
        status = next((v.get("httpStatusCode") for v in name.values() if isinstance(v, dict)), None)
    if name == "unauthorized" or status == 401:
        return launcher.not_logged_in(said)
    if name in _LIMITS or status == 429:
        return launcher.rate_limited(said, resets_at)
    if status == 402 or str(name).endswith("SpendLimitExceeded"):
        return launcher.failed("billing", said)
    if name == "contextWindowExceeded":
        return launcher.failed("context", said)
    lost = (connection and (status or 500) >= 500) or "stream disconnected" in said
    return launcher.failed("server" if lost or name in _PASSING else "request", said)
