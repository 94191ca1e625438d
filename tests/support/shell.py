"""Runs commands in a real sandbox, without a runtime."""

from clai_tui.config.agents import Agent
from clai_tui.config.models.agent import AgentSettings
from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.sandbox.supervision import Command


class Shell:
    def __init__(self, home):
        self.folder, self.warnings = home.workspace(), []
        self.sandbox = Sandbox(home.paths, list, {}.get)

    async def __call__(self, text, timeout=100, **settings):
        agent, said = Agent("main", "work", self.folder, AgentSettings(**settings)), []
        await self.sandbox.run(
            Command(text, timeout, lambda: agent, said.append, None, print, self.warnings.append)
        )
        return b"".join(said).decode().strip()

    async def python(self, code, **settings):
        (self.folder / "script.py").write_text(code)
        return await self("python3 script.py", **settings)

    def add_repository(self, name):
        (self.folder / name / ".git" / "hooks").mkdir(parents=True)
        (self.folder / name / ".git" / "config").touch()
