"""`clai service`."""

import os
from contextlib import suppress

import click

from clai_tui.cli.health import print_findings
from clai_tui.cli.options import json_option
from clai_tui.cli.output import examples, result, say
from clai_tui.client import launch
from clai_tui.config.paths import Paths
from clai_tui.protocol.errors import ClaiError


@click.group(epilog=examples("clai service install", "clai service status", "clai service uninstall"))
def service() -> None:
    """Keep the runtime up across crashes, logouts and reboots."""


@service.command()
@json_option
def install(as_json: bool) -> None:
    """Install and start a systemd user unit or a launchd agent.

    Saves this shell's PATH, the variables that the settings name, and keyring secrets in private files.
    Run it again when those change.
    """
    from clai_tui.cli import service_keys
    from clai_tui.cli.service_files import definition
    from clai_tui.cli.service_health import service_findings
    from clai_tui.client.service import Systemd, ask_manager, service_of

    paths = Paths.from_environment()
    paths.create()
    unit = service_of(paths)
    text, was_installed = definition(unit), unit.installed
    unit.file.parent.mkdir(parents=True, exist_ok=True)
    try:
        service_keys.save_environment(paths)
        unit.file.write_bytes(text)
        unit.enable()
    except ClaiError as error:
        if not was_installed:
            unit.file.unlink(missing_ok=True)
            service_keys.environment_file(paths).unlink(missing_ok=True)
        raise ClaiError(f"{error}\nThe service was not installed.") from error
    if isinstance(unit, Systemd):
        with suppress(ClaiError):  # it may need root; the findings below say so
            ask_manager("loginctl", "--no-ask-password", "enable-linger", str(os.getuid()))
    launch.stop(paths, say)
    try:
        for name in service_keys.move_keyring_secrets(paths):
            say(f"Moved {name} from the keyring to a private file.")
    except ClaiError as error:
        say(f"! {error}", "yellow")
    launch.connect(paths, say)
    print_findings(service_findings(paths), as_json)


@service.command()
@json_option
def uninstall(as_json: bool) -> None:
    """Stop the service, and remove it and its saved variables."""
    from clai_tui.cli.service_keys import environment_file
    from clai_tui.client.service import service_of

    paths = Paths.from_environment()
    unit = service_of(paths)
    if not unit.installed:
        result(as_json, {"removed": None}, "No service is installed.")
        return
    if unit.active:
        launch.stop(paths, say)
    try:
        unit.disable()
    except ClaiError as error:
        say(f"! {error}", "yellow")
    unit.file.unlink()
    environment_file(paths).unlink(missing_ok=True)
    result(as_json, {"removed": str(unit.file)}, f"Removed {unit.file}")


@service.command()
@json_option
def status(as_json: bool) -> None:
    """Say whether the runtime would come back after a reboot, with its keys."""
    from clai_tui.cli.service_health import service_findings

    print_findings(service_findings(Paths.from_environment()), as_json)
