"""A timeline as a list of entries, grouped by run. Only runs that changed are gone through again."""

from collections.abc import Iterator
from functools import partial

from clai_tui.client.timeline import Draft, Timeline, fold_skipped
from clai_tui.protocol.changes import Changes
from clai_tui.protocol.runs import Run
from clai_tui.ui.actions import key_for
from clai_tui.ui.chat.blocks import Blocks
from clai_tui.ui.chat.entries import OUTPUT, Entry, draw_markdown, draw_text, gap
from clai_tui.ui.chat.lines import draw_changes, draw_chat_start, draw_fold, draw_header
from clai_tui.ui.chat.run_body import RunBody
from clai_tui.ui.wording import Clock


class _GrowingText:
    """Pieces of Markdown as entries, at a cost that follows the new pieces alone."""

    def __init__(self, key: str, pieces: list[str], gutter: tuple[str, str]) -> None:
        self._key = key
        self._gutter = gutter
        self.pieces = pieces
        self._taken = 0
        self._blocks = Blocks()
        self._entries: list[Entry] = []

    def entries(self) -> list[Entry]:
        self._blocks.feed("".join(self.pieces[self._taken :]))
        self._taken = len(self.pieces)
        del self._entries[-1:]
        for block in (*self._blocks.finished[len(self._entries) :], self._blocks.growing):
            key = f"{self._key}:{len(self._entries)}"
            self._entries.append(Entry(key, draw_markdown, (block,), self._gutter))
        return self._entries


class Outline:
    def __init__(self, timeline: Timeline, clock: Clock) -> None:
        self._timeline = timeline
        self._clock = clock
        self._toggled: set[str] = set()
        self._sought = ""
        self._bodies: dict[str, list[Entry]] = {}
        self._growing: dict[str, _GrowingText] = {}
        self._groups: list[tuple[list[Entry], Run, str]] = []
        """Each with its run, and the run whose draft belongs at its end."""
        self.hidden: set[str] = set()
        self.changes: dict[str, Changes | None] = {}
        """By run; None once asked for."""

    def toggle(self, entry: Entry) -> None:
        self._toggled ^= {entry.key}
        self._timeline.changed.add(entry.run)

    def reveal(self, sought: str) -> None:
        """Open whatever is folded and holds these lower-case words."""
        self._sought = sought
        self._timeline.changed.update(self._timeline.runs)

    def reply_of(self, run: str) -> str:
        messages = sorted(self._timeline.messages.get(run, {}).items())
        replies = "\n\n".join(m.text for _, m in messages if m.role == "assistant" and m.text.strip())
        return replies or self._timeline.runs[run].summary

    def queued(self) -> list[Run]:
        """Messages that wait behind another run of their chat, oldest first."""
        going = [run for run in self._timeline.shown_runs() if not run.finished]
        firsts = {run.chat: run for run in reversed(going)}
        return [r for r in going if r.status == "queued" and r.trigger == "chat" and r is not firsts[r.chat]]

    def entries(self) -> list[Entry]:
        timeline = self._timeline
        if timeline.changed:
            for run_id in timeline.changed:
                self._bodies.pop(run_id, None)
            timeline.changed.clear()
            self._groups = list(self._regroup())
        growing, self._growing = self._growing, {}
        entries: list[Entry] = []
        for group, run, speaker in self._groups:
            entries += group
            if draft := timeline.drafts.get(speaker):
                self._add_draft(entries, run, draft, growing)
        del entries[:1]  # the gap above the first header
        return entries

    def _is_open(self, key: str, *folded: str) -> bool:
        found = bool(self._sought) and any(self._sought in text.lower() for text in folded)
        return (key in self._toggled) != found

    def _regroup(self) -> Iterator[tuple[list[Entry], Run, str]]:
        timeline, queued = self._timeline, {run.id for run in self.queued()}
        steps = {r.parent: r.id for r in timeline.runs.values() if r.step and not r.finished}
        chats: dict[str, str] = {}
        last = None
        for run in fold_skipped(r for r in timeline.shown_runs() if r.id not in self.hidden):
            group = [gap(run.id), *self._group(run, run.id in queued)]
            if run.trigger in ("chat", "wake") and run.chat != last and not timeline.only_run:
                again = run.chat in chats
                title = chats.setdefault(run.chat, timeline.titles.get(run.chat, run.title))
                if last or self.hidden or not timeline.more:  # or else it may have begun on an earlier page
                    group.insert(1, Entry(f"{run.id}:chat", draw_chat_start, (title, again)))
                last = run.chat
            elif run.schedule and run.chat in timeline.titles:
                chats[run.chat] = timeline.titles[run.chat]
            yield group, run, steps.get(run.id, run.id)

    def _group(self, run: Run, queued: bool) -> Iterator[Entry]:
        arguments, reply = (run, self._clock.when(run.created_at)), partial(self.reply_of, run.id)
        yield Entry(run.id, draw_header, arguments, run=run.id, selectable=True, source=reply)
        folded_at_first = run.status in ("skipped", "missed") and not self._timeline.only_run
        if folded_at_first != (run.id in self._toggled):
            return
        if run.id not in self._bodies:
            self._bodies[run.id] = list(RunBody(self._timeline, run, self._is_open).entries())
        yield from self._bodies[run.id]
        if queued:
            words = f"Queued. {key_for('Chat', 'edit_queued')} edits it, /withdraw takes it back."
            yield Entry(f"{run.id}:queued", draw_text, (words, "busy"), ("┃ ", "faint"))
        if (changes := self.changes.get(run.id)) and changes.files:
            keys = "" if self._timeline.only_run else f"/undo {run.id}"
            yield gap(f"{run.id}:changes")
            yield Entry(f"{run.id}:changes", draw_changes, (changes, keys), run=run.id, selectable=True)

    def _add_draft(
        self, entries: list[Entry], run: Run, draft: Draft, known: dict[str, _GrowingText]
    ) -> None:
        def growing(key: str, pieces: list[str], gutter: tuple[str, str] = ("", "")) -> list[Entry]:
            text = known.get(key)
            self._growing[key] = text if text and text.pieces is pieces else _GrowingText(key, pieces, gutter)
            return self._growing[key].entries()

        if draft.thinking:
            key = f"{run.id}:thinking"
            expanded = key in self._toggled
            glimpse = "".join(draft.thinking[-20:])[-60:]
            if not entries[-1].selectable:
                entries.append(gap(key))
            entries.append(
                Entry(key, draw_fold, ("thinking", glimpse, expanded), run=run.id, selectable=True)
            )
            if expanded:
                entries += growing(key, draft.thinking, OUTPUT)
        if draft.text:
            entries += growing(f"{run.id}:draft", draft.text)
