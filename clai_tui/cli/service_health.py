"""Whether the runtime would come back after a reboot, with its keys."""

import os
from collections.abc import Iterator

from clai_tui.cli import service_keys
from clai_tui.cli.service_files import definition
from clai_tui.client.launch import startup_log
from clai_tui.client.service import Service, Systemd, ask_manager, service_of
from clai_tui.config.live import LiveConfig
from clai_tui.config.paths import Paths
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.fleet import Finding

_INSTALL = "clai service install"


def service_findings(paths: Paths) -> list[Finding]:
    service = service_of(paths)
    if service.installed:
        findings = [_state(service), *_keys(paths)]
        if not LiveConfig(paths, read_only=True).home().background:
            detail = "With `background = false`, the service stops with its last client."
            findings.append(Finding("background", "warning", detail, f"Remove it from {paths.config_file}."))
    else:
        findings = [Finding("service", "warning", "Not installed: nothing runs after a reboot.", _INSTALL)]
    return [*findings, _lingering()] if isinstance(service, Systemd) else findings


def _state(service: Service) -> Finding:
    if service.file.read_bytes() != definition(service):
        detail = f"{service.file} was edited, or written by another installation of clai."
        return Finding("service", "warning", detail, _INSTALL)
    if not service.active:
        detail = f"{service.file} is installed but not running. See {startup_log(service.paths)}."
        return Finding("service", "warning", detail, "clai stop && clai start")
    return Finding("service", "ok", f"{service.file} is running.")


def _keys(paths: Paths) -> Iterator[Finding]:
    file = service_keys.environment_file(paths)
    saved = service_keys.saved_environment(paths)
    if not saved:
        yield Finding("service keys", "error", f"{file} is missing or damaged.", _INSTALL)
        return
    needed = service_keys.needed_variables(paths)
    problems = {
        "The settings name variables that the service lacks": sorted(needed - saved.keys()),
        "This shell has other values than the service for": sorted(
            name for name in needed & saved.keys() if os.environ.get(name, saved[name]) != saved[name]
        ),
        "These secrets are only in the keyring, which a reboot locks": service_keys.only_in_keyring(paths),
    }
    for problem, names in problems.items():
        if names:
            fix = f"{_INSTALL}, in a shell that has them"
            yield Finding("service keys", "warning", f"{problem}: {', '.join(names)}.", fix)
    if not any(problems.values()):
        yield Finding("service keys", "ok", f"{file} holds {', '.join(['PATH', *sorted(needed)])}.")


def _lingering() -> Finding:
    user = str(os.getuid())
    try:
        lingers = ask_manager("loginctl", "show-user", user, "--property=Linger", "--value") == "yes"
    except ClaiError as error:
        return Finding("lingering", "warning", f"Cannot tell whether systemd keeps you running: {error}")
    if lingers:
        return Finding("lingering", "ok", "On: your services run while you are logged out.")
    detail = "Off: systemd stops your services when you log out, and does not start them at boot."
    return Finding("lingering", "warning", detail, f"sudo loginctl enable-linger {user}")
