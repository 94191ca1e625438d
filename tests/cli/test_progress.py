from tests.support import tmux
from tests.support.home import CLAI, until
from tests.support.terminal import Command


def test_long_work_shows_progress_on_a_terminal_and_none_in_a_pipe(home, model, monkeypatch):
    model.reply(model.hang("ok"), model.hang("ok"))
    home.start()
    arguments = ("provider", "test", "local:scripted")
    monkeypatch.setattr(tmux, "CLAI", "sh")
    with Command(home, *arguments) as piped:
        until(lambda: model.prompts)
        with tmux.Terminal(home, "-c", '"$@"; echo ended; read line', "sh", CLAI, *arguments) as terminal:
            terminal.sees("Working: ")
            model.released.set()
            terminal.sees("ended")
            assert "Working" not in terminal.text
        piped.finish()
    assert piped.stdout and not {"\r", "\x1b"} & set(piped.stdout + piped.stderr)
