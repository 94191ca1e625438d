"""`load_skill`."""

from functools import partial

from clai_tui.config.agents import Agent
from clai_tui.config.skill_names import canonical
from clai_tui.protocol.errors import UsageError
from clai_tui.runtime.skills.catalog import Catalog
from clai_tui.runtime.skills.folders import SourceError, read_skill
from clai_tui.runtime.skills.sources import Sources
from clai_tui.tools.base import Arguments, Caller, Output, Tool, ToolError

_MOST_LISTED = 100
_FOLDER_PLACEHOLDERS = ("${CLAUDE_SKILL_DIR}", "{baseDir}")


class Loading(Arguments, frozen=True):
    name: str


class LoadSkill(Tool[Loading]):
    name = "load_skill"
    description = "Read one of your skills in full, and learn where its files are."
    arguments = Loading
    concurrent = True
    resumable = True

    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def offered_to(self, agent: Agent) -> bool:
        return bool(agent.settings.skills)

    async def execute(self, arguments: Loading, caller: Caller) -> Output:
        attached = dict.fromkeys(map(canonical, caller.agent.settings.skills))
        if (name := canonical(arguments.name)) not in attached:
            raise ToolError(f"You have no such skill. Yours are: {', '.join(attached)}.")
        try:
            return Output(await self._sources.read(partial(self._load, name)))
        except (UsageError, SourceError) as error:
            raise ToolError(f"The skill cannot be loaded: {error}") from error

    def _load(self, name: str, catalog: Catalog) -> str:
        skill = catalog.find(name)
        folder, files = self._sources.shelf.publish(name, skill)
        body = read_skill(skill.root, skill.file).body.strip()
        for placeholder in _FOLDER_PLACEHOLDERS:
            body = body.replace(placeholder, str(folder))
        more = f", and {len(files) - _MOST_LISTED:,} more" if len(files) > _MOST_LISTED else ""
        return (
            f"Folder: {folder}\nIt is read-only, and the skill's relative paths start there.\n"
            f"Files: {', '.join(files[:_MOST_LISTED])}{more}\n\n{body}"
        )
