from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clai_tui.cli.wording import request_card
from clai_tui.protocol import chats, commands, tasks
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.inbox import Request
from clai_tui.protocol.messages import Message, Summary
from clai_tui.protocol.moving import Moved
from clai_tui.protocol.overview import Problem
from clai_tui.protocol.runs import Run
from clai_tui.runtime.hosts.names import addressee, qualified, unqualified

NAIVE = datetime.fromisoformat("2027-01-01T00:00")


@given(st.text("ab/.~"))
def test_whatever_a_host_says_names_only_its_own(text):
    run = qualified(Run(id=text, workspace=text, chat=text, trigger="chat", created_at=NAIVE), "box")
    assert run.id == run.workspace == run.chat == f"box/{text}" and run.created_at.tzinfo
    assert unqualified(commands.ShowRun(run.id), "box").run == text
    path = qualified(Moved(workspace="w", path=text), "box").path
    assert path.startswith("box:/") and ".." not in path.split("/")


def test_a_host_cannot_have_a_local_file_edited_or_a_local_login_begun():
    assert qualified(Problem(words="Mend it", file="/etc/passwd"), "box").file is None
    login = Request(kind="login", summary="", entries=("github",), id="r", workspace="w", created_at=NAIVE)
    assert qualified(login, "box").entries == ("box/github",)


def test_a_hosts_id_cannot_forge_a_line_or_a_command_to_paste():
    forged = Request(kind="command", summary="", id="r; rm -r ~\nabcde", workspace="w", created_at=NAIVE)
    card = request_card(qualified(forged, "box"), "")
    assert "\nabcde" not in card and "clai approve 'box/r; rm -r ~\\nabcde'" in card


def test_words_are_not_taken_for_names():
    summary = Summary("text", "the user's request", 1)
    message = Message(id=1, chat="c", run="r", role="user", parts=(), at=NAIVE, summary=summary)
    assert qualified(message, "box").summary == summary
    assert addressee(chats.SwitchChat("box/a title", "work"), {"box"}) is None
    assert addressee(commands.StartRun("box/site"), {"box"}) is None


def test_one_command_goes_to_one_machine():
    assert addressee(tasks.ReviewTasks(("box/a", "box/b")), {"box"}) == "box"
    with pytest.raises(UsageError, match="different machines"):
        addressee(tasks.ReviewTasks(("box/a", "b")), {"box"})
