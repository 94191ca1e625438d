import re
from concurrent.futures import ThreadPoolExecutor

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import commands, memory
from tests.support.notes import recalled, write_note


def test_a_fact_is_remembered_recalled_and_replaced(agent, home):
    home.start().call(commands.StoreSecret("TOKEN", "hunter2-hunter2"))
    said = agent.call("remember", text="Deploys leave on Tuesdays, with hunter2-hunter2.").text
    old = re.search(r"memory/\S+\.md", said)[0]
    assert "hunter2" not in old + (agent.folder / old).read_text()
    found = agent.call("recall", query="when do deploys leave").text
    assert old in found and "> Deploys leave on Tuesdays" in found

    agent.call("remember", text="Deploys leave on Fridays.", replaces=old)
    assert ["Fridays" in note.excerpt for note in recalled(home, "deploys leave")] == [True]
    assert "Tuesdays" in next(agent.folder.glob("memory/.history/facts/*/*.md")).read_text()

    assert "memory/runs/" not in agent.call("grep", pattern="done").text
    assert "memory/runs/" in agent.call("grep", pattern="done", path="memory").text

    (agent.folder / "plan.md").write_text("not a note")
    assert agent.call("remember", text="x", replaces="../plan.md").is_error
    assert agent.call("recall", note="../plan.md").is_error
    assert agent.call("remember", text=" ").is_error and agent.call("recall").is_error


def test_concurrent_writers_lose_nothing(home, model):
    folder = home.workspace()
    shared = write_note(home, "shared.md", "".join(f"slot {n};\n" for n in range(16)))
    home.start()
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda n: home.call(memory.AddNote("work", f"Fact {n // 2}")), range(200)))
    assert sorted(path.read_text().split()[-1] for path in folder.glob("memory/facts/*")) == sorted(
        map(str, range(100))
    )

    def edits(numbers):
        changes = ({"path": "memory/shared.md", "old": f"slot {n};", "new": f"filled {n};"} for n in numbers)
        return Say(calls=[("edit_file", change) for change in changes])

    model.on("evens", edits(range(0, 16, 2)), "done")
    model.on("odds", edits(range(1, 16, 2)), "done")
    for run in [home.begin(prompt, own_chat=True) for prompt in ("evens", "odds")]:
        home.wait(run)
    assert shared.read_text() == "".join(f"filled {n};\n" for n in range(16))

    shared.write_text("typed by hand")
    model.on("clobber", Say(calls=[("write_file", {"path": "memory/shared.md", "content": "new"})]), "done")
    home.run("clobber")
    versions = sorted(folder.glob("memory/.history/shared.md/*"))
    assert len(versions) == 17 and versions[-1].read_text() == "typed by hand"
