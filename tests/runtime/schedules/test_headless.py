import subprocess
import sys
from datetime import UTC, datetime

from clai_tui.protocol import commands
from tests.support.home import PATIENCE, until


def test_a_second_runtime_fires_nothing_and_a_scheduled_run_can_be_replied_to(home, model):
    home.workspace(toml=f'[schedules.job]\nat = {datetime.now(UTC).isoformat()}\nprompt = "work"')
    home.start()
    second = subprocess.run([sys.executable, "-m", "clai_tui.server.main"], env=home.env, timeout=PATIENCE)
    assert second.returncode == 1
    (run,) = until(lambda: home.call(commands.ListRuns("work")))
    assert home.wait(run).status == "ok"
    assert home.call(commands.GetStatus()).last_tick_at
    home.run("why?", reply_to=run.id)
    assert model.prompts[-1].texts("user") == ["work", "why?"]
