"""The command line while it runs: in the background, or on a terminal of its own."""

import os
import pty
import subprocess
import threading
from contextlib import suppress

from tests.support.home import CLAI, PATIENCE, until


class Command:
    """`stdout` and `stderr` grow as it writes. On a terminal, stdin and stdout are that terminal."""

    def __init__(self, home, *arguments, terminal=False):
        self.stdout = self.stderr = ""
        self._keyboard, screen = pty.openpty() if terminal else os.pipe()
        errors, their_errors = os.pipe()
        self.process = subprocess.Popen(
            [CLAI, *map(str, arguments)],
            env={**home.env, "NO_COLOR": "1"},
            cwd=home.root,
            stdin=screen if terminal else subprocess.DEVNULL,
            stdout=screen,
            stderr=their_errors,
            start_new_session=True,
        )
        os.close(screen)
        os.close(their_errors)
        self._sources = {"stdout": self._keyboard, "stderr": errors}
        self._readers = [threading.Thread(target=self._read, args=(name,)) for name in self._sources]
        for reader in self._readers:
            reader.start()

    def _read(self, name):
        with suppress(OSError):
            while data := os.read(self._sources[name], 65536):
                setattr(self, name, getattr(self, name) + data.decode().replace("\r\n", "\n"))

    def expect(self, text):
        until(lambda: text in self.stdout + self.stderr or not any(r.is_alive() for r in self._readers), text)
        assert text in self.stdout + self.stderr, self.stdout + self.stderr

    def type(self, line):
        os.write(self._keyboard, f"{line}\n".encode())

    def finish(self, code=0):
        self.process.wait(PATIENCE)
        for reader in self._readers:
            reader.join()
        assert self.process.returncode == code, self.stdout + self.stderr

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.finish(self.process.wait())
        for source in self._sources.values():
            os.close(source)
