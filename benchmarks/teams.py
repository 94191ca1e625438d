"""How much longer a team takes than its slowest helper's model."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.rig import Failed, Rig, cpu_seconds
from clai_tui.demo.scripted_model import Say, ScriptedModel
from clai_tui.protocol import commands

HELPERS = 20
MODEL_SECONDS = 2


class Script:
    """Every helper takes equally long, so that they all start and end at once."""

    def __init__(self):
        self.model_times = []
        self.delegated = self.heard = 0

    def __call__(self, prompt):
        now = time.monotonic()
        if not prompt.texts("user")[-1].endswith("lead"):  # recalled notes come first
            time.sleep(MODEL_SECONDS)
            self.model_times.append(time.monotonic() - now)
            return Say("done")
        if prompt.step:
            self.heard = now
            return Say(str(sum("ended ok" in verdict for verdict in prompt.texts("tool"))))
        self.model_times, self.delegated = [], now
        return Say(calls=[("delegate", {"agent": "helper", "task": f"part {n}"}) for n in range(HELPERS)])


def helpers():
    script = Script()
    with TemporaryDirectory(prefix="clai-bench") as root, ScriptedModel(script) as model:
        clai = Rig(Path(root), model.server_port, "openai")
        try:
            clai.paths.agent_file("helper").write_text("")
            (workspace,) = clai.workspaces(1, "[team.helper]")
            clai.clai("start")
            overheads, costs = [], []
            for _ in range(5):
                before = cpu_seconds(clai.runtime)
                run = clai.client.call(commands.StartRun("lead", workspace, new_chat=True))
                if clai.client.call(commands.WaitRun(run.id)).output != str(HELPERS):
                    raise Failed("not every helper gave its verdict")
                overheads.append((script.heard - script.delegated) / max(script.model_times) - 1)
                costs.append(cpu_seconds(clai.runtime) - before)
        finally:
            clai.close()
    what = f"{HELPERS} helpers at once, beyond the slowest one's {MODEL_SECONDS} s of model time"
    yield what, 100 * median(overheads), "%", 10
    yield "CPU for each of them", 1000 * median(costs) / HELPERS, "ms", None


SCENARIOS = {"helpers": helpers}
