"""Fetches one commit's files. Nothing that the repository holds is run, and nobody is prompted."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import anyio

from clai_tui.protocol.plain_text import one_line
from clai_tui.runtime.skills.folders import MOST_BYTES, MOST_FILES, TOO_LARGE, SourceError

FETCH_SECONDS = 120
_POLL_SECONDS = 0.2
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.autocrlf=false",
    "credential.interactive=false",
    "fetch.unpackLimit=1",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
)
_NO_FILTERS = "* -filter -ident -text -working-tree-encoding\n"
_KEPT_VARIABLES = ("GIT_SSH", "GIT_SSL_", "GIT_CONFIG_", "GIT_PROXY_", "GIT_EXEC_PATH")
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "LC_ALL": "C",
}


async def fetch(address: str, ref: str | None, work: Path, programs: list[str]) -> str:
    """Puts the files in `work/files` and returns the commit. `programs` is the PATH. Raises `SourceError`."""
    git = _Git(work, programs)
    (work / "files").mkdir(parents=True)
    try:
        with anyio.fail_after(FETCH_SECONDS):
            await git.fetch(address, ref or "HEAD", "sha1", shallow=True)
            _check_size(await git.run("ls-tree", "-r", "-t", "-l", "FETCH_HEAD"))
            await git.run("checkout", "--quiet", "--detach", "FETCH_HEAD")
            return (await git.run("rev-parse", "HEAD")).read_text().strip()
    except TimeoutError:
        raise SourceError(f"git took longer than {FETCH_SECONDS} seconds") from None


def _check_size(listing: Path) -> None:
    """Before the checkout: a small pack can hold far more."""
    size = 0
    with open(listing, "rb") as lines:
        for number, line in enumerate(lines, 1):
            size += int(field) if (field := line.split()[3]).isdigit() else 0
            if size > MOST_BYTES or number > MOST_FILES:
                raise SourceError(TOO_LARGE)


class _Git:
    def __init__(self, work: Path, programs: list[str]) -> None:
        self._work = work
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
        }
        self._environment = inherited | _ENVIRONMENT | {"PATH": os.pathsep.join(programs)}

    async def fetch(self, address: str, ref: str, hashes: str, *, shallow: bool) -> None:
        """Only the first answer tells whether it is a plain web server, and which hashes it has."""
        shutil.rmtree(self._work / "git", ignore_errors=True)
        self._environment["GIT_DEFAULT_HASH"] = hashes
        await self.run("init", "--quiet", "--template=")
        (self._work / "git/info").mkdir(exist_ok=True)
        (self._work / "git/info/attributes").write_text(_NO_FILTERS)
        options = ["--quiet", "--no-tags", "--no-recurse-submodules", *["--depth=1"] * shallow]
        try:
            await self.run("fetch", *options, "--", address, ref)
        except SourceError as error:
            if shallow and "does not support shallow" in str(error):
                await self.fetch(address, ref, hashes, shallow=False)
            elif hashes == "sha1" and re.search("mismatched algorithms|object format", str(error)):
                await self.fetch(address, ref, "sha256", shallow=shallow)
            else:
                raise

    async def run(self, *arguments: str) -> Path:
        """Returns the file that holds its output."""
        output, errors = self._work / "output", self._work / "errors"
        options = [part for setting in _SETTINGS for part in ("-c", setting)]
        with open(output, "wb") as stdout, open(errors, "wb") as stderr:
            try:
                process = await anyio.open_process(
                    ["git", "--git-dir=git", "--work-tree=files", *options, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=self._work,
                    env=self._environment,
                    start_new_session=True,  # without a terminal, ssh cannot prompt
                )
            except FileNotFoundError:
                raise SourceError("git is not installed") from None
        try:
            while process.returncode is None:
                with anyio.move_on_after(_POLL_SECONDS):
                    await process.wait()
                if await anyio.to_thread.run_sync(self._bytes_taken) > MOST_BYTES:
                    raise SourceError(TOO_LARGE)
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            with anyio.CancelScope(shield=True):
                await process.aclose()
        if process.returncode:
            with open(errors, errors="replace") as said:
                raise SourceError(one_line(said.read(2000).replace("fatal: ", ""), 300) or "git failed")
        return output

    def _bytes_taken(self) -> int:
        size = 0
        for file in (self._work / "output", self._work / "errors", *self._work.glob("git/objects/*/*")):
            with suppress(FileNotFoundError):
                size += file.stat().st_size
        return size
