import json
import sqlite3
from contextlib import closing

import pytest

from benchmarks.homes import BIG, LONG_CHAT, RARE_WORD, write_history
from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import chats, commands
from clai_tui.protocol.errors import Conflict, NotFound, UsageError
from clai_tui.protocol.words import excerpt, terms
from clai_tui.store.database import migrations, open_database
from tests.support.home import results, until
from tests.support.model import call, http_error

TITLES = '[side_jobs.titles]\nmodel = "local:small"\neffort = "low"'


def titles(home):
    return [chat.title for chat in home.call(chats.ListChats())]


def found(home, query, **scope):
    return [hit.excerpt for hit in home.call(chats.SearchChats(query, **scope))]


def test_chats_from_the_command_line(home, model, tmp_path):
    home.workspace(toml="max_chats = 2")
    model.reply(call("glob", pattern="```"), "Try this:\n```sh\nls")
    first = home.start().run("Why is *nginx* slow? " + "Details. " * 20)
    second, third = home.run("Disks", new_chat=True), home.run("Backups", new_chat=True)
    assert len(model.prompts) == 4  # titles cost nothing
    listed = home.clai("chat", "list")
    assert f"{third.chat} *" in listed.stdout and first.chat not in listed.stdout
    assert "1 older chat archived" in listed.stderr
    assert first.chat in home.clai("chat", "search", "NGINX", "slow").stdout

    home.clai("run", "--chat", first.chat[:6], "And now?")
    assert model.prompts[-1].texts("user")[0].startswith("Why is")
    now = [(c.id, c.current, c.archived) for c in home.call(chats.ListChats("work"))]
    assert now == [(first.chat, True, False), (third.chat, False, False), (second.chat, False, True)]
    assert titles(home)[0].endswith("…") and len(titles(home)[0]) <= 60

    home.clai("chat", "export", "-w", "work", "-o", "chat.md")
    text = (tmp_path / "chat.md").read_text()
    assert (
        text.startswith("# Why is \\*nginx\\* slow?") and "````json" in text and "ls\n```\n\n## You" in text
    )
    assert "File exists" in home.clai("chat", "export", first.chat, "-o", "chat.md", code=2).stderr

    assert home.json("chat", "rename", "disks", "Full", "disks")["title"] == "Full disks"
    assert home.json("chat", "switch", "Full disks")["current"]
    assert home.run("more").chat == second.chat
    home.clai("chat", "rm", second.chat)
    assert found(home, "more") == [] and len(titles(home)) == 2
    assert home.run("again").chat not in (first.chat, second.chat, third.chat)


def test_a_chat_is_kept_from_the_wrong_hands(home, model):
    home.workspace()
    home.workspace("other")
    secret = home.start().run("the code is swordfish")
    model.reply(
        call("search_chat", query="swordfish"), call("search_chat", message=secret.messages[0].id), "ok"
    )
    assert "swordfish" not in str(results(home.run("the code is", new_chat=True)))
    with pytest.raises(NotFound):
        home.begin("hi", "other", chat=secret.chat)
    home.run("the code is", "other")
    with pytest.raises(UsageError, match="fits 2 chats"):
        home.call(chats.RemoveChat("the code is"))

    aside = home.run("from outside", own_chat=True)
    assert not home.call(chats.ShowChat(aside.chat)).current

    model.reply(model.hang())
    busy = home.begin(chat=secret.chat)
    with pytest.raises(Conflict, match=busy.id):
        home.call(chats.RemoveChat(secret.chat))
    home.call(commands.RemoveWorkspace("work"))
    home.workspace()
    assert home.call(chats.ListChats("work")) == [] and found(home, "swordfish") == []


def test_a_long_chat_is_removed_whole_and_nothing_else_is(home):
    home.workspace(BIG)
    write_history(home.paths, [BIG, "other"], 1200)
    assert home.start().call(chats.ShowChat(workspace=BIG)).cost_usd == pytest.approx(120 * 0.004)
    home.call(chats.RemoveChat(LONG_CHAT))
    left = home.call(commands.ListRuns(BIG, limit=1000))
    assert len(left) == 240 and LONG_CHAT not in {run.chat for run in left}
    assert found(home, RARE_WORD) == [] and not any(chat.current for chat in home.call(chats.ListChats()))


def test_search_ignores_case_and_accents_and_needs_no_spaces(home, model):
    home.workspace()
    texts = [
        "Le CAFÉ de Łódź",
        "明日は東京タワーへ行く",
        "서버가 느립니다",
        "हिन्दी में",
        "a AND b: c* 🔥 src/app.py",
    ]
    home.start()
    for text in texts:
        model.reply("filler ñ " * 100 + text)
        home.run()
    for number, queries in enumerate(
        [
            ["cafe\u0301", "lodz caf", '"cafe de"'],
            ["東京", "タワー", "京"],
            ["서버"],
            ["हिन्दी"],
            ["AND", 'b: c* "', "🔥", "app.py"],
        ]
    ):
        for query in queries:
            (excerpt,) = found(home, query)
            assert texts[number] in excerpt, query
    assert found(home, "京東") == found(home, '"de cafe"') == found(home, "NEAR(a\0 ^b") == []
    with pytest.raises(UsageError, match="at least one word"):
        found(home, "* -")


def test_a_title_comes_after_the_reply_is_billed_and_yields_to_the_operator(home, model):
    home.configure(provider="max_concurrent = 1", tables=TITLES)
    home.workspace()
    model.reply("ok", model.hang(), "second", Say('"Slow nginx"\nHope it helps', tokens=(7, 3)))
    home.start().run("why is it slow")
    until(lambda: len(model.prompts) == 2)
    assert home.run("and now?").output == "second"  # although the title held the only slot
    until(lambda: titles(home) == ["Slow nginx"])
    assert (model.prompts[-1].body["model"], model.prompts[-1].body["reasoning_effort"]) == ("small", "low")
    assert {row.key: row.calls for row in home.call(commands.GetUsage("model"))}["local:small"] == 2

    model.reply("ok", http_error(401))
    home.run("disks", new_chat=True)
    until(lambda: "local:small failed" in str(home.call(commands.GetStatus()).problems))
    home.call(chats.RenameChat("Mine", workspace="work"))
    home.run()
    home.workspace(toml="[budget]\nrun_tokens = 1")
    home.run("over budget", new_chat=True)
    home.run("so is this", new_chat=True)
    assert titles(home)[1:3] == ["over budget", "Mine"] and len(model.prompts) == 9


def test_chats_of_the_first_format_are_listed_and_searched(home, model):
    at = "2026-03-01T10:00:00.5Z"
    with closing(open_database(home.paths.database, migrations()[:1])) as db:
        for n, (chat, trigger) in enumerate([("old", "chat"), ("old", "chat"), ("timed", "schedule")], 1):
            run = {"id": f"r{n}", "workspace": "work", "chat": chat, "status": "ok", "agent": "main"}
            run |= {"title": f"prompt {n}", "trigger": trigger, "created_at": at}
            message = {"id": n, "chat": chat, "run": f"r{n}", "role": "user", "at": at}
            message["parts"] = [{"type": "text", "text": f"needle {n}"}]
            db.execute(
                "INSERT INTO runs (id, workspace, chat, status, finished_at, body) "
                "VALUES (?, 'work', ?, 'ok', 1, ?)",
                (f"r{n}", chat, json.dumps(run).encode()),
            )
            db.execute(
                "INSERT INTO messages VALUES (?, ?, ?, 'work', ?)",
                (n, f"r{n}", chat, json.dumps(message).encode()),
            )
        db.execute("INSERT INTO workspaces (name, chat) VALUES ('work', 'old')")
    home.workspace()
    (chat,) = home.start().call(chats.ListChats())
    assert (chat.title, chat.current, chat.used_at.hour) == ("prompt 1", True, 10)
    assert found(home, "needle") == ["needle 2", "needle 1"]
    home.run("next")
    assert model.prompts[0].texts("user") == ["needle 1", "needle 2", "next"]
    home.call(chats.RemoveChat("old"))
    with closing(sqlite3.connect(home.paths.database)) as db:
        assert db.execute("SELECT words FROM message_words").fetchall() == [("needle 3",)]


@pytest.mark.parametrize("filler", ["日志", "Straße ", "e\u0301"])
def test_an_excerpt_finds_its_word_deep_in_text_that_folding_resizes(filler):
    assert "Needle" in excerpt(f"{filler * 5000} Needle {filler * 5000}", terms("needle"))
