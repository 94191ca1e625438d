"""Separates thinking that a model writes into its text."""

from collections.abc import Callable

_OPENING_TAGS = ("<think>", "<thinking>", "<thought>")


class ThinkSplitter:
    """Only a tag that opens the reply counts. Anywhere else the model is quoting one."""

    def __init__(self, text: Callable[[str], None], thinking: Callable[[str], None]) -> None:
        self.feed: Callable[[str], None] = self._at_start
        self._text = text
        self._thinking = thinking
        self._leading_space: list[str] = []
        self._held = ""
        self._closing_tag = ""

    @property
    def unclosed(self) -> bool:
        return bool(self._closing_tag)

    def finish(self) -> None:
        if self.unclosed:
            self._thinking(self._held)
        else:
            self._text("".join(self._leading_space) + self._held)

    def _at_start(self, piece: str) -> None:
        piece = self._held + piece
        start = piece.lstrip()
        self._leading_space.append(piece[: len(piece) - len(start)])
        self._held = ""
        if tag := next((tag for tag in _OPENING_TAGS if start.startswith(tag)), None):
            self._leading_space.clear()
            self._closing_tag = f"</{tag[1:]}"
            self.feed = self._inside
            self._inside(start[len(tag) :])
        elif any(tag.startswith(start) for tag in _OPENING_TAGS):
            self._held = start
        else:
            self.feed = self._text
            self._text("".join(self._leading_space) + start)
            self._leading_space.clear()

    def _inside(self, piece: str) -> None:
        thought, closed, answer = (self._held + piece).partition(self._closing_tag)
        self._held = ""
        if closed:
            self._thinking(thought)
            self._closing_tag = ""
            self.feed = self._before_answer
            self._before_answer(answer)
            return
        cut = thought.rfind("<")
        if cut >= 0 and self._closing_tag.startswith(thought[cut:]):
            thought, self._held = thought[:cut], thought[cut:]
        self._thinking(thought)

    def _before_answer(self, piece: str) -> None:
        if answer := piece.lstrip():
            self.feed = self._text
            self._text(answer)
