"""What a source offers. A source is a file, a folder or a git URL, and never a name in a package index."""

import json
import os
import re
import subprocess
from contextlib import suppress
from importlib.metadata import Distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import urlsplit

from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from clai_tui.protocol.errors import ClaiError, UsageError

DISTRIBUTION = "clai-tui"
_VERSION_FILE = "clai_tui/protocol/version.py"
_GIT_SECONDS = 300
_NAME_ONE = "Name a wheel, an sdist, a checkout or a git+ URL: `clai upgrade SOURCE`."


class Offer(NamedTuple):
    version: Version
    url: str


def recorded_offer(installed: Distribution) -> Offer:
    """From the source that the installer recorded (PEP 610)."""
    record = json.loads(installed.read_text("direct_url.json") or "{}")
    if not (url := record.get("url")):
        raise UsageError(f"This clai has no record of the file or URL it was installed from. {_NAME_ONE}")
    if record.get("vcs_info", {}).get("vcs") == "git":
        return _from_git(url, record["vcs_info"].get("requested_revision"))
    if "vcs_info" in record or not url.startswith("file:"):
        raise UsageError(f"This clai came from {url}, where it cannot look for other versions. {_NAME_ONE}")
    path = Path.from_uri(url)
    if record.get("dir_info", {}).get("editable"):
        raise UsageError(
            f"This clai runs from the checkout {path}. Use `clai stop`, `git pull` and `make run`."
        )
    return _from_checkout(path) if "dir_info" in record else _newest_archive(path.parent)


def named_offer(source: str) -> Offer:
    if source.startswith("git+"):
        url = source.removeprefix("git+")
        return _from_git(*url.rsplit("@", 1)) if "@" in urlsplit(url).path else _from_git(url)
    path = Path(source).expanduser().absolute()
    if path.is_dir():
        return _from_checkout(path)
    if path.is_file() and (offer := _from_archive(path)):
        return offer
    raise UsageError(f"{source} is not a release of clai on this machine. {_NAME_ONE}")


def _from_git(url: str, revision: str | None = None) -> Offer:
    with TemporaryDirectory() as folder:

        def git(*arguments: str) -> str:
            try:
                done = subprocess.run(
                    ["git", "--git-dir", folder, *arguments],
                    capture_output=True,
                    text=True,
                    timeout=_GIT_SECONDS,
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                raise ClaiError(f"Cannot read {url} with git: {error}") from error
            if done.returncode:
                raise ClaiError(f"Cannot read a clai from {url}: {done.stderr.strip()}")
            return done.stdout

        git("init", "--bare")
        git("fetch", "--quiet", "--depth=1", "--", url, revision or "HEAD")
        version = _version_in(git("show", f"FETCH_HEAD:{_VERSION_FILE}"), url)
    return Offer(version, f"git+{url}@{revision}" if revision else f"git+{url}")


def _from_checkout(folder: Path) -> Offer:
    if not (folder / _VERSION_FILE).is_file():
        raise UsageError(f"There is no checkout of clai in {folder}. {_NAME_ONE}")
    return Offer(_version_in((folder / _VERSION_FILE).read_text(), str(folder)), folder.as_uri())


def _newest_archive(folder: Path) -> Offer:
    """Only the user's own files and root's count: anyone can leave one in a folder such as /tmp."""
    files = [file for file in folder.glob("clai_tui-*") if file.lstat().st_uid in (0, os.geteuid())]
    offers = [offer for file in files if (offer := _from_archive(file))]
    if not offers:
        raise UsageError(f"This clai came from {folder}, which has no release of yours now. {_NAME_ONE}")
    return max(offers, key=lambda offer: (offer.version, offer.url.endswith(".whl")))


def _from_archive(file: Path) -> Offer | None:
    with suppress(ValueError):
        name, version = (parse_wheel_filename if file.suffix == ".whl" else parse_sdist_filename)(file.name)[
            :2
        ]
        if name == DISTRIBUTION:
            return Offer(version, file.as_uri())
    return None


def _version_in(text: str, place: str) -> Version:
    with suppress(ValueError):
        if found := re.search(r'VERSION = "([^"]+)"', text):
            return Version(found[1])
    raise ClaiError(f"{_VERSION_FILE} in {place} names no version.")
