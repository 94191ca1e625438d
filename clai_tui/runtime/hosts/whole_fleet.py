"""`FollowFleet` for this machine and its hosts together. It never waits for one: it shows the copies."""

from collections.abc import AsyncGenerator

from msgspec.structs import replace

from clai_tui.protocol.events import Alerted, Event, FleetChanged, FleetSnapshot, RequestChanged
from clai_tui.protocol.fleet import Status
from clai_tui.runtime.bus import Bus, Queue, as_line
from clai_tui.runtime.fleet import Fleet
from clai_tui.runtime.hosts.feature import Hosts

_MOST_PROBLEMS = 10
_MOST_ALERTS = 10


async def follow_whole_fleet(fleet: Fleet, hosts: Hosts, bus: Bus) -> AsyncGenerator[bytes]:
    queue, journal = Queue(), hosts.services.journal
    here: Status

    def hear_here(event: Event) -> None:
        nonlocal here
        if isinstance(event, FleetChanged):
            here = event.status
            hear(event)

    def hear(event: Event | None) -> None:
        if event is None:
            queue.take()
            queue.stale = True
            queue.filled.fire()
        elif queue.stale:
            if isinstance(event, Alerted):  # no snapshot holds it
                alerts.append(as_line(event))
                del alerts[:-_MOST_ALERTS]
        elif isinstance(event, FleetChanged):
            queue.put(as_line(replace(event, status=_for_the_screen(here, hosts))))
        elif isinstance(event, RequestChanged | Alerted):
            queue.put(as_line(event))

    alerts: list[bytes] = []
    hosts.listeners.append(hear)
    journal.listeners.append(hear)
    try:
        with bus.tap("fleet", hear_here):
            while True:
                await queue.filled.until(lambda: queue.stale or queue.lines)
                if queue.stale:
                    here = (snapshot := fleet.snapshot()).status
                    lines, queue.stale = [as_line(_whole(snapshot, hosts)), *alerts], False
                    alerts.clear()
                    yield b"".join(lines)
                else:
                    yield queue.take()
    finally:
        hosts.listeners.remove(hear)
        journal.listeners.remove(hear)


def _whole(here: FleetSnapshot, hosts: Hosts) -> FleetSnapshot:
    others = hosts.known.values()
    inbox = [*here.inbox, *(request for host in others for request in host.known.inbox.values())]
    return replace(
        here,
        status=_for_the_screen(here.status, hosts),
        cards=[*here.cards, *(card for host in others for card in host.cards())],
        inbox=sorted(inbox, key=lambda request: request.created_at),
    )


def _for_the_screen(status: Status, hosts: Hosts) -> Status:
    """A machine with no workspaces needs no model of its own, so it is not asked to connect one."""
    for host in () if status.workspaces else hosts.known.values():
        if (there := host.known.status) and not status.default_model:
            status = replace(status, default_model=there.default_model, providers=there.providers)
    return whole_status(status, hosts)


def whole_status(status: Status, hosts: Hosts) -> Status:
    """This machine's, with the counts and problems of all."""
    for name, host in hosts.known.items():
        if there := host.known.status:
            status = replace(
                status,
                workspaces=status.workspaces + there.workspaces,
                waiting=status.waiting + there.waiting,
                attention=status.attention + there.attention,
            )
            if host.connected:  # what ran then, and that day's cost, say nothing of now
                problems = (f"{name}: {problem}" for problem in there.problems[:_MOST_PROBLEMS])
                status = replace(
                    status,
                    running=status.running + there.running,
                    today=status.today + there.today,
                    problems=(*status.problems, *problems),
                )
    return status
