"""A timeline as a list of entries, grouped by run. Only runs that changed are gone through again."""

from collections.abc import Iterator

from clai_tui.client.timeline import Draft, Timeline, fold_skipped
from clai_tui.protocol.messages import Image, Message, Thinking, ToolCall, ToolResult
from clai_tui.protocol.plain_text import count
from clai_tui.protocol.runs import Run
from clai_tui.ui.chat.blocks import Blocks
from clai_tui.ui.chat.entries import OUTPUT, Entry, draw_markdown, draw_text, markdown_entries, text_entries
from clai_tui.ui.chat.lines import draw_call, draw_fold, draw_header, spelled_out
from clai_tui.ui.look import MARKS
from clai_tui.ui.wording import Clock

_LIVE_LINES = 6
_GLIMPSE = 200


def _gap(key: str) -> Entry:
    return Entry(f"{key}:gap", draw_text, ("", ""))


class _GrowingText:
    """Pieces of Markdown as entries, at a cost that follows the new pieces alone."""

    def __init__(self, key: str, pieces: list[str]) -> None:
        self._key = key
        self.pieces = pieces
        self._taken = 0
        self._blocks = Blocks()
        self._entries: list[Entry] = []

    def entries(self) -> list[Entry]:
        self._blocks.feed("".join(self.pieces[self._taken :]))
        self._taken = len(self.pieces)
        del self._entries[-1:]
        for block in (*self._blocks.finished[len(self._entries) :], self._blocks.growing):
            self._entries.append(Entry(f"{self._key}:{len(self._entries)}", draw_markdown, (block,)))
        return self._entries


class Outline:
    def __init__(self, timeline: Timeline, clock: Clock) -> None:
        self._timeline = timeline
        self._clock = clock
        self._expanded: set[str] = set()
        self._bodies: dict[str, list[Entry]] = {}
        self._growing: dict[str, _GrowingText] = {}
        self._runs: list[tuple[Run, list[Entry]]] = []

    def toggle(self, entry: Entry) -> None:
        self._expanded ^= {entry.key}
        self._timeline.changed.add(entry.run)

    def entries(self) -> list[Entry]:
        timeline = self._timeline
        if timeline.changed:
            for run_id in timeline.changed:
                self._bodies.pop(run_id, None)
            timeline.changed.clear()
            self._runs = [(run, self._group(run)) for run in fold_skipped(timeline.shown_runs())]
        growing, self._growing = self._growing, {}
        entries: list[Entry] = []
        for run, group in self._runs:
            entries += group
            if draft := timeline.drafts.get(run.id):
                self._add_draft(entries, run, draft, growing)
        return entries[1:]  # without the gap above the first header

    def _group(self, run: Run) -> list[Entry]:
        time = self._clock.when(run.created_at)
        header = [_gap(run.id), Entry(run.id, draw_header, (run, time), run=run.id, selectable=True)]
        folded_at_first = run.status in ("skipped", "missed") and not self._timeline.only_run
        if folded_at_first != (run.id in self._expanded):
            return header
        if run.id not in self._bodies:
            self._bodies[run.id] = list(self._body(run))
        return header + self._bodies[run.id]

    def _body(self, run: Run) -> Iterator[Entry]:
        messages = [message for _, message in sorted(self._timeline.messages.get(run.id, {}).items())]
        results = {result.call: result for message in messages for result in message.results}
        if not messages and not run.finished:
            yield from text_entries(f"{run.id}:title", run.title, "muted", ("┃ ", "faint"))
        after_prose = False
        for message in messages:
            for entry in self._message(run, message, results):
                if entry.selectable and after_prose:
                    yield _gap(entry.key)
                after_prose = not entry.selectable and entry.gutter != OUTPUT
                yield entry
        said = {message.text for message in messages if message.role == "notice"}
        if ending := list(self._ending(run, said)):
            yield from (_gap(f"{run.id}:end"), *ending)

    def _message(self, run: Run, message: Message, results: dict[str, ToolResult]) -> Iterator[Entry]:
        key = f"message:{message.id}"
        if message.role == "user" and message.origin.startswith("task:"):
            yield from self._fold(run, key, "task result", message.text.partition("\n")[2])
        elif message.role == "user":
            images = "".join("\n(image)" for part in message.parts if isinstance(part, Image))
            # A schedule repeats its prompt every time, and adds context to it.
            prompt, _, rest = message.text.partition("\n\n") if run.schedule else (message.text, "", "")
            yield from text_entries(key, prompt + images, "", ("┃ ", "primary"))
            if rest:
                yield from self._fold(run, key, "rest of the prompt", rest)
            if recalled := message.recalled:
                label = f"recalled {count(len(recalled.sources), 'note')}"
                yield from self._fold(run, key, label, recalled.text.partition("\n\n")[2].strip())
        elif message.role == "notice":
            yield from text_entries(key, message.text, "warning", ("│ ", "warning"))
        elif message.role != "tool":
            if thinking := "".join(part.text for part in message.parts if isinstance(part, Thinking)):
                yield from self._fold(run, key, "thinking", thinking)
            yield from markdown_entries(key, message.text)
            if message.interrupted:
                yield Entry(f"{key}:interrupted", draw_text, ("(interrupted)", "muted"))
            for call in message.calls:
                yield from self._call(run, call, results.get(call.id))

    def _fold(self, run: Run, key: str, label: str, text: str) -> Iterator[Entry]:
        key = f"{key}:{label}"
        expanded = key in self._expanded
        yield Entry(key, draw_fold, (label, text[:_GLIMPSE], expanded), run=run.id, selectable=True)
        if expanded:
            yield from text_entries(key, text, "muted", OUTPUT)

    def _call(self, run: Run, call: ToolCall, result: ToolResult | None) -> Iterator[Entry]:
        timeline, expanded = self._timeline, call.id in self._expanded
        task = timeline.tasks.get(call.id)
        asks = any(r.call == call.id or (task and r.task == task.id) for r in timeline.requests.values())
        pending = "cancelled" if run.finished else "waiting" if asks else "running"
        yield Entry(call.id, draw_call, (call, result, pending, task, expanded), run=run.id, selectable=True)
        output = result.text if result else timeline.outputs.get(call.id, "")
        if expanded:
            yield from text_entries(f"{call.id}:input", spelled_out(call), "busy", OUTPUT)
            yield from text_entries(f"{call.id}:output", output, "muted", OUTPUT)
        elif not result or self._has_no_model(run):
            last_lines = (line[:_GLIMPSE] for line in output.splitlines()[-_LIVE_LINES:])
            yield from text_entries(f"{call.id}:output", "\n".join(last_lines), "muted", OUTPUT)

    def _has_no_model(self, run: Run) -> bool:
        """Then what its command printed is its whole result."""
        roles = (message.role for message in self._timeline.messages[run.id].values())
        return all(role not in ("user", "assistant") for role in roles)

    def _ending(self, run: Run, said: set[str]) -> Iterator[Entry]:
        if not run.finished:
            return
        for index, notice in enumerate(run.notices):
            if notice not in said:
                yield from text_entries(f"{run.id}:notice:{index}", notice, "warning", ("│ ", "warning"))
        role = MARKS[run.outcome].role
        if run.report:
            yield Entry(f"{run.id}:report", draw_text, (f"Report: {run.report.status}", role), ("┃ ", role))
            yield from text_entries(f"{run.id}:report", run.report.summary, "", ("┃ ", role))
        if run.error and not (run.report and run.report.summary == run.error):
            yield from text_entries(f"{run.id}:error", run.error, role, ("┃ ", role))

    def _add_draft(
        self, entries: list[Entry], run: Run, draft: Draft, known: dict[str, _GrowingText]
    ) -> None:
        def growing(key: str, pieces: list[str]) -> list[Entry]:
            text = known.get(key)
            self._growing[key] = text if text and text.pieces is pieces else _GrowingText(key, pieces)
            return self._growing[key].entries()

        if draft.thinking:
            key = f"{run.id}:thinking"
            expanded = key in self._expanded
            glimpse = "".join(draft.thinking[-20:])[-60:]
            if not entries[-1].selectable:
                entries.append(_gap(key))
            entries.append(
                Entry(key, draw_fold, ("thinking", glimpse, expanded), run=run.id, selectable=True)
            )
            if expanded:
                entries += (entry._replace(gutter=OUTPUT) for entry in growing(key, draft.thinking))
        if draft.text:
            entries += growing(f"{run.id}:draft", draft.text)
