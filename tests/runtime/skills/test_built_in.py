import re

from clai_tui.protocol import commands
from tests.support.home import results
from tests.support.model import bash, call
from tests.support.skills import system_prompt


def test_the_log_watch_can_do_what_its_skill_says_and_its_helper_knows_its_limits(home, model):
    log = home.root / "app.log"
    log.write_text("12:01 ERROR db 12 down\nfine\n12:02 ERROR db 13 down\n")

    def as_taught(prompt):
        return bash(re.search(r"grep -iE .*", prompt.texts("tool")[-1])[0].replace("app.log", str(log)))

    model.on(
        "error lines", call("load_skill", name="log-triage"), as_taught, bash(f"echo x >> {log}"), "done"
    )
    home.start().call(commands.CreateWorkspace("logs", template="log-watch", answers={"logs": str(log)}))
    run = home.wait(home.call(commands.FireSchedule("logs", "errors")))
    assert run.status == "ok" and results(run)[-2].split()[:3] == ["2", "12:01", "ERROR"]
    assert "x\n" not in log.read_text()

    model.on("ask", call("delegate", agent="operations", task="look"), "done")
    model.on("look", lambda prompt: system_prompt(home))
    assert "runs only these" in results(home.run("ask", "logs"))[0]
