import pytest

from tests.support.home import results
from tests.support.model import bash


@pytest.mark.parametrize("command", ["touch a && /bin/rm  'a'", 'c=touch\n$c "a b"; rm a*'])
def test_a_command_allowed_always_does_not_ask_in_the_next_run(home, model, command):
    home.workspace()
    home.start()
    model.on("go", bash(f"{command} && echo done"), "ok")
    first = home.begin()
    home.decide(home.request(), scope="always")
    for transcript in (home.wait(first), home.run()):
        assert transcript.status == "ok" and "done" in results(transcript)[0]


def test_no_part_of_a_refused_line_runs(home, model):
    folder = home.workspace(toml='[agent]\nshell = "restricted"\nallow = ["mkdir"]\n')
    home.start()
    model.on("go", bash("mkdir first; touch marker"), bash("ls >marker"), bash("mkdir second && ls"), "ok")
    assert home.run().status == "warnings"
    assert [name for name in ("first", "marker", "second") if (folder / name).exists()] == ["second"]
