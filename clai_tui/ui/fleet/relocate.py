"""Moving a workspace to another machine."""

from clai_tui.protocol import hosts
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.moving import Moved
from clai_tui.ui.confirm import confirm
from clai_tui.ui.fleet.manage import tell_moved
from clai_tui.ui.link import Link
from clai_tui.ui.settings.form import Field, Form, Values

_INTRO = (
    "Its files, memory and history move; secrets stay. It stands still meanwhile, and its schedules start "
    "again once you confirm its grants in the inbox. The old copy goes to the trash."
)


async def move_workspace(link: Link, name: str) -> None:
    link.hold_keys()
    if earlier := next((move for move in await link.call(hosts.ListMoves()) if move.workspace == name), None):
        words = f"It is on its way to {earlier.to}. {earlier.problem or ''}"
        if await confirm(link, f"Cancel the move of {name}?", words):
            await link.call(hosts.CancelMove(name))
            link.tell(f"{name} stays where it was.")
        return
    machines = [hosts.LOCAL, *(host.name for host in await link.call(hosts.ListHosts()))]
    if not (others := [each for each in machines if each != (hosts.host_of(name) or hosts.LOCAL)]):
        raise UsageError("There is no other machine yet. Add one in the settings, under Hosts.")

    async def save(values: Values) -> Moved:
        return await link.call(hosts.MoveWorkspace(name, values["to"], values["name"]))

    fields = [Field("to", "To", choices=others), Field("name", "Name there", name.rpartition("/")[2])]
    if moved := await link.app.push_screen_wait(Form(f"Move {name}", fields, save, _INTRO, verb="Move")):
        await tell_moved(link, moved, f"Moved {name} to {moved.workspace}.", "there")
