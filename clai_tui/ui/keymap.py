"""The table of keys as it applies to the widgets on screen."""

from typing import Any, NamedTuple
from weakref import WeakSet

from textual.binding import BindingsMap
from textual.dom import DOMNode
from textual.screen import Screen

from clai_tui.config.models.ui import Keys
from clai_tui.ui.actions import BY_ID, REBOUND, Action, bind


class Available(NamedTuple):
    id: str
    node: DOMNode

    @property
    def scope(self) -> str:
        return self.id.partition(".")[0]

    @property
    def action(self) -> Action:
        return BY_ID[self.id]

    async def run(self) -> None:
        await self.node.app.run_action(self.action.name, self.node)


class Keymap:
    """Textual's own keymap cannot unbind, and drops the other bindings of a key that it moves."""

    def __init__(self) -> None:
        self._up_to_date: WeakSet[DOMNode] = WeakSet()
        self._ever_rebound = False

    def rebind(self, table: Keys) -> list[str]:
        """Returns the mistakes. With any, no key is rebound: half a swap would leave an action hidden."""
        REBOUND.clear()
        self._up_to_date.clear()
        if not table:
            return []
        from clai_tui.ui.actions.rebinding import read_keys

        rebound, mistakes = read_keys(table)
        if not mistakes:
            REBOUND.update(rebound)
            self._ever_rebound = True
        return [words for _, words in mistakes]

    def apply(self, screen: Screen[Any]) -> None:
        """Bring the bindings of the focused widget and those around it up to date."""
        if not self._ever_rebound:
            return
        for node in _chain(screen):
            if node not in self._up_to_date:
                self._up_to_date.add(node)
                defaults = [binding for _, binding in node._merged_bindings or ()]
                moved = dict.fromkeys(each.id for each in defaults if each.id in REBOUND)
                own = [binding for id in moved if id for binding in bind(id, REBOUND[id])]
                node._bindings = BindingsMap([*own, *(each for each in defaults if each.id not in moved)])

    def available(self, screen: Screen[Any]) -> list[Available]:
        """What can be done now, innermost first, even if its keys are taken or being typed as text."""
        found: dict[str, Available] = {}
        for node in _chain(screen):
            for id in dict.fromkeys(binding.id for _, binding in node._merged_bindings or ()):
                if id in BY_ID and screen.app._check_action_state(BY_ID[id].name, node):
                    found.setdefault(id, Available(id, node))
        return list(found.values())


def _chain(screen: Screen[Any]) -> list[DOMNode]:
    return [node for node in (screen.focused or screen).ancestors_with_self if node is not screen.app]
