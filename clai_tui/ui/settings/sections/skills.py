"""Skills and their sources, and a workspace's AGENTS.md."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

from rich.text import Text

from clai_tui.client.artifacts import upload
from clai_tui.config.documents import value_at
from clai_tui.protocol import skills
from clai_tui.protocol.commands import Change
from clai_tui.protocol.errors import NotFound
from clai_tui.protocol.plain_text import count
from clai_tui.ui.inbox.request_text import spelled
from clai_tui.ui.link import Link, in_thread
from clai_tui.ui.look import DIFF_ROLES, line, passage
from clai_tui.ui.settings.dialogs import report, while_saying
from clai_tui.ui.settings.editor import CONFIG, Editor, Table, changed
from clai_tui.ui.settings.form import Values
from clai_tui.ui.settings.home_sheets import SKILL_SOURCE
from clai_tui.ui.settings.pickers import choose, pick_agent
from clai_tui.ui.settings.section import Row, Section, Verb, adding, marked, removing, sending
from clai_tui.ui.settings.sheet import Sheet

_INSTRUCTIONS = "AGENTS.md"
_LEVELS = {"ok": "ok", "waiting": "warning", "failed": "error"}


class _SourceEditor(Editor):
    def find(self, whole: Table) -> Table:
        """A source that clai brings has no table until it is changed."""
        return value_at(whole, self.path) or {}

    async def store(self, changes: Sequence[Change], values: Values) -> None:
        if self.is_new:
            await self.link.call(skills.AddSkillSource(values["name"], **changed({}, changes)))
        else:
            await super().store(changes, values)


async def _add_source(link: Link) -> None:
    sheet = Sheet(SKILL_SOURCE.model, tuple(key for key in SKILL_SOURCE.keys if key.name != "enabled"))
    await _SourceEditor(link, sheet, CONFIG, ("skill_sources",), {}).open("New source of skills")


async def _edit_source(link: Link, name: str) -> None:
    await _SourceEditor(link, SKILL_SOURCE, CONFIG, ("skill_sources", name)).open(name)


async def _update(link: Link, name: str) -> None:
    for source in await while_saying(link, f"Fetching {name}…", skills.UpdateSkillSources(name)):
        words = source.detail or count(source.skills, "skill")
        link.tell(f"{source.name}: {words}", failed=source.state == "failed")


async def _show(link: Link, name: str) -> None:
    skill = await link.call(skills.ShowSkill(name))
    facts = f"Used by: {', '.join(skill.used_by) or 'nobody yet'}\nFiles: {', '.join(skill.files) or 'none'}"
    await report(link, name, Text.assemble(passage(facts, "muted"), "\n\n", passage(skill.body)))


async def _attach(link: Link, name: str) -> None:
    if picked := await pick_agent(link):
        await link.call(skills.AttachSkills(picked[0], [name], picked[1]))
        link.tell(f"{'/'.join(picked)} has {name}.")


async def _detach(link: Link, name: str) -> None:
    users = dict.fromkeys((await link.call(skills.ShowSkill(name))).used_by, "")
    if user := await choose(link, f"Take {name} from", users, f"No agent has {name}."):
        workspace, _, agent = user.partition("/")
        still = name in await link.call(skills.DetachSkills(workspace, [name], agent))
        link.tell(f"{user} still has it from the library." if still else f"{user} no longer has {name}.")


async def _rows(link: Link, _: str) -> list[Row]:
    rows, every = [], await link.call(skills.ListSkills())
    for source in await link.call(skills.ListSkillSources()):
        name = source.name
        remove = sending(link, skills.RemoveSkillSource(name), f"Removed {name}.")
        verbs = [
            Verb("Edit", partial(_edit_source, link, name), "edit"),
            Verb("Fetch it again", partial(_update, link, name), "test"),
            removing(link, name, "Agents lose its skills. A folder of yours stays as it is.", remove),
        ]
        words = count(source.skills, "skill") if source.state == "ok" else source.state
        value = marked(_LEVELS.get(source.state, ""), words, source.location)
        detail = "\n".join(filter(None, (source.location, source.ref, source.detail)))
        rows.append(Row(name, name, value, detail, verbs))
        for skill in (skill for skill in every if skill.source == name):
            verbs = [
                Verb("Give it to an agent", partial(_attach, link, skill.name)),
                Verb("Take it from an agent", partial(_detach, link, skill.name)),
                Verb("Read it", partial(_show, link, skill.name)),
            ]
            value = marked("error", skill.problem) if skill.problem else line(skill.description, "muted")
            detail = skill.problem or skill.description
            rows.append(
                Row(f"{name} {skill.path}", skill.name, value, detail, verbs * (not skill.problem), 1)
            )
    return [*rows, adding("Add a source", partial(_add_source, link), "A folder or a git repository.")]


async def _review(link: Link, workspace: str, info: skills.InstructionsInfo) -> None:
    lines = (
        Text(spelled(text, link), DIFF_ROLES.get(text[:1], "")) for text in (info.change or "").split("\n")
    )
    if await report(link, f"The change to AGENTS.md of {workspace}", Text("\n").join(lines), asks=True):
        await link.call(skills.ApproveInstructions(workspace, info.version))
        link.tell("Agents get the new AGENTS.md from their next turn.")


async def _edit_instructions(link: Link, workspace: str) -> None:
    """The change is then shown for approval, as the file may also hold one of an agent's."""
    from clai_tui.ui.drawer.file_actions import edit_file

    try:
        await edit_file(link, workspace, _INSTRUCTIONS)
    except NotFound:
        if text := await link.edit(""):
            await in_thread(partial(_create_instructions, link, workspace, text))
    if (info := await link.call(skills.ShowInstructions(workspace))).change:
        await _review(link, workspace, info)


def _create_instructions(link: Link, workspace: str, text: str) -> None:
    with NamedTemporaryFile(buffering=0) as file:
        file.write(text.encode())
        upload(link.client, workspace, Path(file.name), _INSTRUCTIONS)


async def _instructions(link: Link, workspace: str) -> list[Row]:
    info, rows = await link.call(skills.ShowInstructions(workspace)), []
    if info.change:
        verb = Verb("Review", partial(_review, link, workspace, info))
        words = "Open it to read the change. Until you approve it, agents get the earlier text."
        rows.append(Row("change", "A change", marked("warning", "waits for your approval"), words, [verb]))
    if info.problem:
        rows.append(Row("problem", "Problem", marked("error", info.problem), info.problem))
    edit = Verb("Edit in $EDITOR", partial(_edit_instructions, link, workspace), "edit")
    if not info.text:
        words = "Open it to write an AGENTS.md, or give instructions under Agent."
        return [*rows, Row("text", "In effect", line("none", "muted"), words, [edit])]
    show = Verb("Read", partial(report, link, "AGENTS.md", passage(info.text)))
    return [*rows, Row("text", "In effect", line(info.text), info.text[:2000], [show, edit])]


SECTION = Section("Instructions that an agent loads when it needs them, by source.", _rows, (SKILL_SOURCE,))
INSTRUCTIONS = Section("Standing instructions from the workspace's folder.", _instructions)
