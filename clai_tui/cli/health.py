"""Testing the settings, the machine and the notifications."""

import sys

import click

from clai_tui.cli.options import json_option
from clai_tui.cli.output import colour_of, examples, out, print_json
from clai_tui.cli.session import connect
from clai_tui.config.paths import Paths
from clai_tui.protocol.commands import Diagnose, SendTestAlert
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.fleet import Finding


def print_findings(findings: list[Finding], as_json: bool) -> None:
    """Exits with 1 if any is an error."""
    if as_json:
        print_json(findings)
    else:
        for finding in findings:
            text = f"{finding.name}: {finding.detail}" + (f"\nfix: {finding.fix}" if finding.fix else "")
            out(f"{finding.level:9}", colour_of(finding.level), end="")
            out(text.replace("\n", "\n" + " " * 11))
    if any(finding.level == "error" for finding in findings):
        sys.exit(ClaiError.exit_code)


@click.command(epilog=examples("clai check", "clai check --json"))
@json_option
def check(as_json: bool) -> None:
    """Validate every settings file.

    Needs no runtime. Exits with 2 if anything is wrong.
    """
    from clai_tui.config.check import check_all
    from clai_tui.ui.actions.rebinding import key_errors

    paths = Paths.from_environment()
    errors = [*check_all(paths), *key_errors(paths)]
    if as_json:
        print_json([{"file": str(each.file), "line": each.line, "message": each.message} for each in errors])
    else:
        out("\n".join(map(str, errors)) or "The settings are valid.")
    if errors:
        sys.exit(UsageError.exit_code)


@click.command(epilog=examples("clai doctor"))
@json_option
def doctor(as_json: bool) -> None:
    """Test the sandbox, the providers and the service, and print fixes.

    Exits with 1 if it finds an error.
    """
    from clai_tui.cli.service_health import service_findings

    try:
        findings = connect().call(Diagnose())
    except ClaiError as error:
        findings = [Finding("runtime", "error", str(error))]
    print_findings([*findings, *service_findings(Paths.from_environment())], as_json)


@click.group(epilog=examples("clai notify test"))
def notify() -> None:
    """Test the targets under [notify] in config.toml."""


@notify.command()
@json_option
def test(as_json: bool) -> None:
    """Send a message to each target. Exits with 1 if one fails."""
    print_findings(connect().call(SendTestAlert()), as_json)
