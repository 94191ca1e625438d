"""What is in the composer, kept for each workspace as it is typed."""

from clai_tui.ui.chat.composer import Composer
from clai_tui.ui.chat.keeping import Keeper, Unsent
from clai_tui.ui.link import Link
from clai_tui.ui.timers import after

_SAVE_SECONDS = 0.3


class Drafts:
    def __init__(self, link: Link, composer: Composer) -> None:
        self._link = link
        self._composer = composer
        self._keeper = Keeper(link.client.paths.state)
        self._workspace = ""
        self._save_due = False
        self._disk_fault: str | None = None

    def unsent(self, workspace: str) -> Unsent:
        return self._keeper.draft(workspace)

    def turn_to(self, workspace: str) -> None:
        self.save()
        self._workspace = workspace
        self._composer.put(self.unsent(workspace).text if workspace else "")

    def give_back(self, workspace: str, text: str) -> None:
        """Before whatever has been written since."""
        here = workspace == self._workspace
        written = self._composer.text if here else self.unsent(workspace).text
        self.unsent(workspace).text = text = "\n".join(filter(None, (text, written)))
        if here:
            self._composer.put(text)

    def history(self, written: str) -> list[str]:
        self.save(remember=written)
        try:
            return [*(text for text in self._keeper.history(self._workspace) if text != written), written]
        except OSError:
            return [written]

    def save_soon(self) -> None:
        if not self._save_due:
            self._save_due = True
            after(_SAVE_SECONDS, self._composer, self.save)

    def save(self, workspace: str = "", remember: str = "") -> None:
        self._save_due, workspace = False, workspace or self._workspace
        if self._workspace:
            self.unsent(self._workspace).text = self._composer.text
        try:
            for each in {workspace, self._workspace} & self._link.fleet.cards.keys():
                self._keeper.save(each)
            if remember.strip():
                self._keeper.remember(workspace, remember)
        except OSError as error:
            if self._disk_fault != error.strerror:
                self._disk_fault = error.strerror
                self._link.tell(f"Drafts and history are not being saved: {error.strerror}.", failed=True)

    def forget_removed(self) -> None:
        """A new workspace of the same name starts clean."""
        self._keeper.forget_all_but(lambda name: name == self._workspace or name in self._link.fleet.cards)

    def close(self) -> None:
        self.save()
        self._keeper.close()
