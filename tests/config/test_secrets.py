import subprocess
import sys

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.backends import fail, null

from clai_tui.config.secrets import KEYRING, Secrets, clean_key
from clai_tui.protocol.errors import ClaiError, NotFound, UsageError

pytestmark = pytest.mark.anyio
DESKTOP = {"DISPLAY": ":none", "DBUS_SESSION_BUS_ADDRESS": "disabled:"}


class MemoryKeyring(KeyringBackend):
    priority = 0

    def __init__(self):
        self.entries = {}

    def get_password(self, service, username):
        return self.entries.get((service, username))

    def set_password(self, service, username, password):
        self.entries[service, username] = password

    def delete_password(self, service, username):
        del self.entries[service, username]


@pytest.fixture(autouse=True)
def no_real_keyring(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", fail.Keyring())


@pytest.fixture
def ring(monkeypatch):
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    for name, value in DESKTOP.items():
        monkeypatch.setenv(name, value)
    keyring.set_keyring(MemoryKeyring())
    return keyring.get_keyring()


async def loaded(files):
    secrets = Secrets(files.paths)
    await secrets.load()
    return secrets


def test_space_around_a_pasted_key_is_trimmed():
    assert clean_key(" \tdummy-key\r\n") == "dummy-key"


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        ("\n", "line break"),
        ("\u200b", "zero width space"),
        ("é", "not ASCII"),
        (" ", "space"),
        ("\0", "control"),
    ],
)
def test_an_odd_character_in_a_key_is_told_by_position_only(odd, words):
    with pytest.raises(UsageError, match=f"character 6 .*{words}") as refusal:
        clean_key(f"dummy{odd}value")
    assert "dummy" not in str(refusal.value) and "value" not in str(refusal.value)


async def test_without_a_keyring_secrets_live_in_a_private_file(files):
    secrets = await loaded(files)
    assert await secrets.store("provider:local", " dummy-key\n") == str(secrets.file)
    await secrets.store("PEM", "line one\nline two\n")
    assert secrets.file.stat().st_mode & 0o777 == 0o600
    again = await loaded(files)
    assert (again.get("provider:local"), again.get("PEM")) == ("dummy-key", "line one\nline two\n")
    await again.delete("PEM")
    assert (await loaded(files)).names() == ["provider:local"] and list(again.values()) == ["dummy-key"]
    with pytest.raises(NotFound):
        await again.delete("PEM")


@pytest.mark.parametrize(
    ("name", "value"), [("a b", "x"), ("", "x"), ("A", " "), ("A", "x\0"), ("A", "x" * 70_000)], ids=range(5)
)
async def test_an_unusable_secret_is_refused(files, name, value):
    secrets = await loaded(files)
    with pytest.raises(UsageError):
        await secrets.store(name, value)
    assert secrets.names() == []


@pytest.mark.parametrize(
    ("env", "action"), [({"SSH_CONNECTION": "1"}, "await secrets.store('A', 'dummy')"), (DESKTOP, "pass")]
)
def test_the_keyring_is_not_imported_when_headless_or_unused(files, env, action):
    program = f"""
import sys, anyio
from clai_tui.config.secrets import Paths, Secrets
async def main():
    secrets = Secrets(Paths.from_environment())
    await secrets.load()
    {action}
anyio.run(main)
print("keyring" in sys.modules)
"""
    env = {**env, "CLAI_HOME": str(files.paths.config)}
    assert subprocess.check_output([sys.executable, "-c", program], env=env) == b"False\n"


async def test_with_a_keyring_the_file_holds_only_names(files, ring):
    secrets = await loaded(files)
    assert await secrets.store("TOKEN", "dummy-value") == KEYRING
    assert "dummy-value" not in secrets.file.read_text() and secrets.in_keyring() == ["TOKEN"]
    assert (await loaded(files)).get("TOKEN") == "dummy-value"
    await secrets.delete("TOKEN")
    assert ring.entries == {}


@pytest.mark.parametrize("backend", [fail, null])
async def test_a_keyring_that_fails_or_forgets_is_passed_over(files, ring, backend):
    keyring.set_keyring(backend.Keyring())
    await (await loaded(files)).store("TOKEN", "dummy-value")
    assert (await loaded(files)).get("TOKEN") == "dummy-value"


async def test_a_locked_keyring_is_told_and_loses_nothing(files, ring):
    await (await loaded(files)).store("TOKEN", "dummy-value")
    keyring.set_keyring(fail.Keyring())
    secrets = await loaded(files)
    assert secrets.get("TOKEN") is None and "TOKEN" in secrets.problem
    with pytest.raises(ClaiError, match="TOKEN"):
        await secrets.move_to_file()
    keyring.set_keyring(ring)
    assert (await loaded(files)).get("TOKEN") == "dummy-value"


@pytest.mark.parametrize("earlier", [[], ["OLD"]])
async def test_after_the_move_a_service_has_old_and_new_secrets_without_the_keyring(files, ring, earlier):
    secrets = await loaded(files)
    for name in earlier:
        await secrets.store(name, "dummy-old")
    assert await secrets.move_to_file() == earlier
    await (await loaded(files)).store("NEW", "dummy-new")
    assert ring.entries == {}
    service = await loaded(files)
    assert len(list(service.values())) == len(earlier) + 1 and service.problem is None


async def test_a_damaged_file_is_told_and_never_overwritten(files):
    secrets = Secrets(files.paths)
    secrets.file.write_text('{"values": {"A": "dummy')
    await secrets.load()
    assert "damaged" in secrets.problem and "dummy" not in secrets.problem
    with pytest.raises(ClaiError, match="damaged"):
        await secrets.store("B", "value")
    assert secrets.file.read_text() == '{"values": {"A": "dummy'
