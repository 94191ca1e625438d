"""The real `clai` in a tmux server of its own."""

import shlex
import subprocess
import tempfile

from tests.support.home import CLAI, until


class Terminal:
    """Leaving it closes the terminal, as a lost connection would."""

    def __init__(self, home, *arguments, size=(120, 40)):
        self._env = {**home.env, "COLORTERM": "truecolor"}
        self._folder = tempfile.TemporaryDirectory(dir="/tmp")  # a socket's path must be short
        size = ("-x", size[0], "-y", size[1])
        self.tmux("-f", "/dev/null", "new-session", "-d", "-c", home.root, *size, "env", CLAI, *arguments)
        self.pid = int(self.tmux("display-message", "-p", "#{pane_pid}"))

    def tmux(self, *arguments, check=True):
        command = ["tmux", "-u", "-S", f"{self._folder.name}/socket", *map(str, arguments)]
        return subprocess.run(command, env=self._env, capture_output=True, text=True, check=check).stdout

    @property
    def text(self):
        return self.tmux("capture-pane", "-p")

    def record(self, file):
        """From now on, what the UI writes is added to `file`."""
        file.touch()
        self.tmux("pipe-pane", f"cat >> {shlex.quote(str(file))}")

    def press(self, *keys):
        """By tmux's names: `Enter`, `C-j`, `Down`."""
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def fill(self, *values):
        for value in values:
            self.type(f"{value}\r")

    def sees(self, *texts):
        self._until(lambda screen: all(text in screen for text in texts), texts)

    def loses(self, text):
        self._until(lambda screen: text not in screen, f"{text!r} to go")

    def _until(self, check, what):
        try:
            until(lambda: check(self.text), what)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.text}") from None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.tmux("kill-server", check=False)
        self._folder.cleanup()
