"""An ordinary user with a clai of their own, installed from local files with no package index."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from clai_tui.protocol.version import VERSION
from tests.support.home import Home

CHECKOUT = Path(__file__).parents[2]
INSTALLED = CHECKOUT / ".interop"
OLDEST, NEWEST = (INSTALLED / f"python-{age}/bin/python" for age in ("oldest", "newest"))
UID = 54321
"""Nobody's: root runs the tests as this, without making an account."""
AS_USER = ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups"] if os.geteuid() == 0 else []
_PACKAGED = ("clai_tui", "sandbox-helper", "man", "pyproject.toml", "README.md", "LICENSE", ".gitignore")
_OFFLINE = f'no-index = true\nfind-links = ["{INSTALLED}/wheels"]\n'


def give_to_user(folder):
    if AS_USER:
        subprocess.run(["chown", "-hR", f"{UID}:{UID}", folder], check=True)


def copy_source(folder):
    folder.mkdir()
    for name in _PACKAGED:
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(CHECKOUT / name, folder)
    return folder


def make_newer(source):
    """Version 99.0.0, with one more format of the database."""
    file = source / "clai_tui/protocol/version.py"
    file.write_text(file.read_text().replace(VERSION, "99.0.0"))
    formats = source / "clai_tui/store/formats"
    (folder := formats / str(len(list(formats.iterdir())) + 1)).mkdir()
    (folder / "later.sql").write_text("CREATE TABLE later (id);")


def build(source, folder):
    """The wheel is built from the sdist, so it shows that both are whole."""
    uv = Path(sys.executable).with_name("uv")
    options = ["--quiet", "--no-config", "--no-index", "--find-links", INSTALLED / "wheels"]
    subprocess.run([uv, "build", *options, "--python", OLDEST, "--out-dir", folder, source], check=True)
    return folder


class UserHome(Home):
    def __init__(self, root, model, cache):
        super().__init__(root, model)
        self.bin = self.user_home / ".local/bin"
        (root / "uv.toml").write_text(_OFFLINE)
        self.env |= {
            "PATH": f"{self.bin}:{self.env['PATH']}:{OLDEST.parent}",
            "UV_CONFIG_FILE": str(root / "uv.toml"),
            "UV_CACHE_DIR": str(cache),
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(INSTALLED / "wheels"),
        }

    def run_as_user(self, *command, code=0, **variables):
        done = subprocess.run(
            [*AS_USER, *map(str, command)],
            env=self.env | variables,
            cwd=self.root,
            input="",
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def clai(self, *arguments, **options):
        return self.run_as_user(self.bin / "clai", *arguments, **options)

    @property
    def runtime(self):
        return json.loads(self.clai("status", "--json").stdout)
