"""Sets up the demo's home, runs it and removes it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit

from clai_tui.client import launch
from clai_tui.config.paths import Paths
from clai_tui.demo import samples, script
from clai_tui.demo.scripted_model import MODEL, ScriptedModel
from clai_tui.protocol.commands import FireSchedule, Watch


@contextmanager
def demo_fleet(say: launch.Say, seconds_per_word: float = 0.03) -> Iterator[Paths]:
    """A running fleet whose schedules have just been fired."""
    with ExitStack() as stack:
        root = Path(stack.enter_context(TemporaryDirectory(prefix="clai-demo-"))).resolve()
        paths = Paths.under(root / "home")
        logs = root / "logs"
        jobs = script.jobs()
        model = stack.enter_context(ScriptedModel(script.Director(jobs, seconds_per_word)))
        _write_home(paths, logs, model.url, jobs)
        stack.callback(launch.stop, paths, say, now=True)
        client = launch.connect(paths, say)
        # The runtime stays only while it has a client, so it cannot outlive a killed demo.
        stack.enter_context(closing(client.subscribe(Watch())))
        for job in jobs:
            client.call(FireSchedule(job.workspace, job.schedule))
        yield paths


def _write_home(paths: Paths, logs: Path, model_url: str, jobs: list[script.Job]) -> None:
    paths.create()
    provider = {"kind": "openai", "base_url": model_url, "prices": {"input": 3, "output": 15}}
    config = {"default_model": f"demo:{MODEL}", "background": False, "providers": {"demo": provider}}
    config["skill_sources"] = {"default": {"enabled": False}}
    steps = {"draft": "Draft an answer to: {input}", "polish": "Make this shorter: {prev}"}
    config["pipelines"] = {"answer": [{"name": name, "prompt": prompt} for name, prompt in steps.items()]}
    _write_toml(paths.config_file, config)
    reviewer = {"description": "Checks a finding against its source.", "instructions": "Count for yourself."}
    _write_toml(paths.agent_file("reviewer"), reviewer)
    for job in jobs:
        settings: dict[str, Any] = {"title": job.title}
        if job.workspace == "api":
            settings |= {"agent": {"read": [str(logs)]}, "team": {"reviewer": {"read": [str(logs)]}}}
        settings["schedules"] = {job.schedule: {"every": job.every, "prompt": job.prompt}}
        _write_toml(paths.workspace_file(job.workspace), settings)
    samples.write_access_log(logs)
    (paths.workspaces / "api/logs").symlink_to(logs)
    samples.write_backups(paths.workspaces / "backups")
    samples.write_builds(paths.workspaces / "disk")
    samples.write_guide(paths.workspaces / "docs")
    samples.write_changes(paths.workspaces / "release")


def _write_toml(file: Path, settings: dict[str, Any]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(tomlkit.dumps(settings), encoding="utf-8")
