import json
import plistlib
import shlex
import shutil
import subprocess
import sys

import pytest

from clai_tui.cli.service_files import definition
from clai_tui.client.service import Launchd, Systemd
from clai_tui.config.paths import Paths
from tests.support.home import until
from tests.support.model import bash

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these stand in for systemd")

# Starts the unit's command as systemd does at boot: with nothing from any shell.
SYSTEMCTL = """
import os, pathlib, shlex, subprocess, sys
here = pathlib.Path(sys.argv[0]).parent
with open(here / "calls", "a") as calls:
    print(*sys.argv[1:], file=calls)
if (here / "no-bus").exists():
    sys.exit("Failed to connect to bus")
if sys.argv[2] == "start":
    unit = (pathlib.Path.home() / ".config/systemd/user" / sys.argv[3]).read_text()
    keys = dict(line.split("=", 1) for line in unit.splitlines() if "=" in line)
    command = [word.removeprefix(":") for word in shlex.split(keys["ExecStart"])]
    log = open(keys["StandardOutput"].removeprefix("append:"), "a")
    (here / "pid").write_text(str(subprocess.Popen(command, env={}, cwd="/", stdout=log, stderr=log).pid))
if sys.argv[2] == "is-active":
    if not os.path.exists(f"/proc/{(here / 'pid').read_text()}/cwd"):
        sys.exit(3)
    print("active")
"""

KEYRING = """
import json, pathlib
from keyring.backend import KeyringBackend

FILE = pathlib.Path(__file__).with_name("keyring.json")

class Keyring(KeyringBackend):
    priority = 1

    def get_password(self, service, name):
        return json.loads(FILE.read_text()).get(name)

    def set_password(self, service, name, value):
        FILE.write_text(json.dumps({name: value}))

    def delete_password(self, service, name):
        FILE.write_text("{}")
"""


@pytest.fixture
def stubs(home):
    folder = home.root / "stubs"
    folder.mkdir()
    linger = shlex.quote(str(folder / "linger"))
    programs = {
        "systemctl": f"#!{sys.executable} -S{SYSTEMCTL}",
        "loginctl": f'#!/bin/sh\n[ "$1" = show-user ] && {{ cat {linger} || echo no; }}\n',
    }
    for name, text in programs.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    home.env["PATH"] = f"{folder}:{home.env['PATH']}"
    return folder


def levels(findings):
    return {finding["name"]: finding["level"] for finding in findings}


def test_the_service_has_its_keys_and_path_after_a_reboot(home, model, stubs):
    (stubs / "desktop.py").write_text(KEYRING)
    desktop = {"DISPLAY": "none", "DBUS_SESSION_BUS_ADDRESS": "disabled:", "PYTHONPATH": str(stubs)}
    keys = {"MODEL_KEY": "dummy-model-key", "REGION": "north 'pole' $x", "UNRELATED": "dummy-other"}
    boot_environment = dict(home.env)
    home.env |= desktop | keys | {"PYTHON_KEYRING_BACKEND": "desktop.Keyring"}
    home.env["TRACKER_KEY"] = "dummy-tracker-key"
    server = '[mcp.tracker]\ncommand = "true"\nenv = { KEY = "${TRACKER_KEY}" }'
    home.configure(provider='api_key_env = "MODEL_KEY"', tables=server)
    home.workspace(toml='[agent]\nenv = ["REGION"]\nsecrets = ["TOKEN"]')
    assert "keyring" in home.clai("secret", "set", "TOKEN", stdin="dummy-token").stdout

    found = levels(home.json("service", "install"))
    assert found == {"service": "ok", "service keys": "ok", "lingering": "warning"}
    (unit,) = (home.user_home / ".config/systemd/user").iterdir()
    assert f"--user enable {unit.name}" in (stubs / "calls").read_text()
    assert "dummy" not in unit.read_text()
    saved = home.paths.state / "service-environment.json"
    assert {file.stat().st_mode & 0o777 for file in (saved, home.paths.state / "secrets.json")} == {0o600}
    variables = json.loads(saved.read_text())
    assert variables["PATH"] == home.env["PATH"] and "UNRELATED" not in variables
    assert variables["TRACKER_KEY"] == "dummy-tracker-key"

    home.kill()
    home.env = boot_environment
    model.reply(bash("echo ${#TOKEN} ${#REGION}"), lambda prompt: prompt.texts("tool")[-1])
    assert "11 15" in home.clai("run", "-w", "work", "go").stdout
    assert model.prompts[-1].headers["authorization"] == "Bearer dummy-model-key"
    assert home.pid == int((stubs / "pid").read_text())

    (stubs / "linger").write_text("yes")
    home.workspace("later", '[agent]\nenv = ["ADDED_LATER"]')
    findings = home.json("doctor")
    assert levels(findings)["lingering"] == "ok" and "ADDED_LATER" in json.dumps(findings)

    home.clai("service", "uninstall")
    assert not unit.exists() and not saved.exists()
    until(lambda: home.pid is None)


def test_nothing_is_left_when_there_is_no_service_manager(home, stubs):
    (stubs / "no-bus").touch()
    assert "Failed to connect to bus" in home.clai("service", "install", code=1).stderr
    assert levels(home.json("service", "status"))["service"] == "warning"
    assert not list(home.user_home.rglob("*.service"))
    assert not (home.paths.state / "service-environment.json").exists()


def test_a_service_that_fails_to_start_shows_its_cause(home, stubs):
    home.paths.log.mkdir()
    assert "Is a directory" in home.clai("service", "install", code=1).stderr


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
def test_systemd_accepts_the_unit_whatever_the_homes_name(tmp_path):
    unit = tmp_path / "clai.service"
    unit.write_bytes(definition(Systemd(Paths.under(tmp_path / 'a 100% "odd" $home\\'))))
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
    verify = [shutil.which("systemd-analyze"), "--user", "verify", unit]
    done = subprocess.run(verify, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "clai.service" not in done.stderr, done.stderr


def test_the_launchd_agent_restarts_after_a_crash_only(tmp_path):
    agent = plistlib.loads(definition(Launchd(Paths.under(tmp_path / "<home>"))))
    assert agent["RunAtLoad"] and agent["KeepAlive"] == {"SuccessfulExit": False}
    assert agent["ProgramArguments"][-1] == str(tmp_path / "<home>/state/service-environment.json")
