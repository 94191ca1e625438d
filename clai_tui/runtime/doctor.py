"""Tests the machine and the set-up, as the runtime finds them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import anyio

from clai_tui.config.check import check_all
from clai_tui.config.models.provider import ProviderSettings
from clai_tui.protocol.fleet import Finding
from clai_tui.providers.base import ProviderError
from clai_tui.runtime.runtime import Runtime

_LOW_DISK_BYTES = 500 << 20
_PROVIDER_SECONDS = 15


async def diagnose(runtime: Runtime) -> list[Finding]:
    home = runtime.config.home()
    mistakes = await anyio.to_thread.run_sync(check_all, runtime.paths)
    errors = [Finding("settings", "error", str(mistake)) for mistake in mistakes]
    findings = [
        *(errors or [Finding("settings", "ok", str(runtime.paths.config_file))]),
        await runtime.sandbox.probe(),
        await anyio.to_thread.run_sync(_database, runtime.paths.database),
        _disk(runtime.paths.state),
    ]
    runtime.fleet.touch()
    if not home.enabled:
        return [*findings, Finding("agents", "warning", "All agent work is stopped.", "Check config.toml.")]
    if not home.default_model:
        findings.append(Finding("model", "warning", "There is no default model.", "Run `clai provider add`."))
    findings += [await _provider(runtime, name, settings) for name, settings in home.providers.items()]
    for feature in runtime.services.features:
        findings += await feature.diagnose()
    if problem := runtime.notifier.problem:
        findings.append(Finding("alerts", "error", problem, "Run `clai notify test`."))
    elif not home.notify.urls:
        fix = "Add `urls` under [notify] in config.toml."
        findings.append(Finding("alerts", "warning", "Alerts reach only an open Fleet.", fix))
    return findings


def _database(path: Path) -> Finding:
    try:
        with closing(sqlite3.connect(path)) as db:
            (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict == "ok":
        return Finding("database", "ok", str(path))
    return Finding("database", "error", f"{path}: {verdict}", "Stop clai and restore a `clai backup`.")


def _disk(folder: Path) -> Finding:
    free = shutil.disk_usage(folder).free
    if free < _LOW_DISK_BYTES:
        return Finding("disk", "warning", f"{free >> 20:,} MB free", "Work pauses when the disk is full.")
    return Finding("disk", "ok", f"{free >> 20:,} MB free")


async def _provider(runtime: Runtime, name: str, settings: ProviderSettings) -> Finding:
    """Lists its models, or asks a coding CLI for its version and login, which costs nothing."""
    label, fix = f"provider {name}", f"Run `clai provider test {name}`."
    try:
        if settings.is_cli:
            return await runtime.providers.diagnose_cli(name, settings, label)
        with anyio.fail_after(_PROVIDER_SECONDS):
            models = await (await runtime.providers.get(name, settings)).list_models()
    except TimeoutError:
        return Finding(label, "error", f"No answer in {_PROVIDER_SECONDS} s.", fix)
    except ProviderError as error:  # some providers have no list of models, and work all the same
        return Finding(
            label, "warning" if error.kind == "request" and not settings.is_cli else "error", str(error), fix
        )
    return Finding(label, "ok", f"It lists {len(models)} model(s).")
