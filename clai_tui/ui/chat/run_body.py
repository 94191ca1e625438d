"""What one run said and did, as entries."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from clai_tui.client.timeline import Timeline
from clai_tui.protocol.chats import SHELL_ORIGIN
from clai_tui.protocol.messages import Image, Message, Thinking, ToolCall, ToolResult
from clai_tui.protocol.plain_text import count
from clai_tui.protocol.runs import Run
from clai_tui.protocol.tasks import WAKE_PROMPT
from clai_tui.ui.chat.entries import OUTPUT, Entry, draw_text, gap, markdown_entries, text_entries
from clai_tui.ui.chat.lines import draw_call, draw_fold, draw_step, patch_of, spelled_out
from clai_tui.ui.drawer.code import patch_entries
from clai_tui.ui.look import MARKS

_LIVE_LINES = 6
_TYPED_COMMAND_LINES = 20
_GLIMPSE = 200
_WARNING = ("│ ", "warning")


def _in_order(messages: dict[int, Message]) -> list[Message]:
    return [message for _, message in sorted(messages.items())]


def _spaced(entries: Iterable[Entry]) -> Iterator[Entry]:
    after_prose = False
    for entry in entries:
        if entry.selectable and after_prose:
            yield gap(entry.key)
        after_prose = not entry.selectable and entry.gutter != OUTPUT
        yield entry


def _call_and_output(call: ToolCall, output: str) -> str:
    return f"{spelled_out(call)}\n\n{output}".rstrip()


class RunBody:
    def __init__(self, timeline: Timeline, run: Run, is_open: Callable[..., bool]) -> None:
        """`is_open` takes a key, and the texts that are folded under it."""
        self._timeline = timeline
        self._run = run
        self._is_open = is_open
        self._messages = _in_order(timeline.messages.get(run.id, {}))
        children = timeline.runs.values() if run.pipeline else ()
        self._steps = [step for step in children if step.parent == run.id and step.step]
        everything = [*self._messages, *(m for s in self._steps for m in self._of_step(s))]
        self._results = {result.call: result for message in everything for result in message.results}

    def entries(self) -> Iterator[Entry]:
        run = self._run
        if not self._messages and not run.finished and run.trigger != "wake":
            yield from text_entries(f"{run.id}:title", run.title, "muted", ("┃ ", "faint"))
        yield from _spaced(entry for message in self._messages for entry in self._message(message))
        if not self._messages and not run.report:
            yield from markdown_entries(f"{run.id}:output", run.output)
        if run.finished and (ending := list(self._ending())):
            yield from (gap(f"{run.id}:end"), *ending)

    def _of_step(self, step: Run) -> list[Message]:
        return _in_order(self._timeline.steps.get(step.id, {}))

    def _message(self, message: Message) -> Iterator[Entry]:
        key = f"message:{message.id}"
        if message.origin == SHELL_ORIGIN or message.role == "tool":
            return
        if message.from_task:
            quoted = message.text.partition("\n")[2].splitlines()
            yield from self._fold(key, "task result", "\n".join(line.removeprefix("> ") for line in quoted))
        elif message.role == "user" and self._is_wake_up(message):
            return  # the run's header says it, and nobody wrote it
        elif message.role == "user":
            yield from self._prompt(key, message)
        elif message.summary:
            yield from text_entries(key, message.text, "muted", ("│ ", "muted"))
            yield from self._fold(key, "summary", message.summary.text)
        elif message.role == "notice":
            heads = (s for s in self._steps if message.text.startswith("Step "))
            step = next((s for s in heads if message.text.endswith(f": {s.step}")), None)
            yield from (
                self._step(message.text, step)
                if step
                else text_entries(key, message.text, "warning", _WARNING)
            )
        elif not (message.run == self._run.id and self._steps and self._steps[-1].output == message.text):
            if thinking := "".join(part.text for part in message.parts if isinstance(part, Thinking)):
                yield from self._fold(key, "thinking", thinking)
            yield from markdown_entries(key, message.text)
            if message.interrupted:
                yield Entry(f"{key}:interrupted", draw_text, ("(interrupted)", "muted"))
            for call in message.calls:
                yield from self._call(call, self._results.get(call.id))

    def _is_wake_up(self, message: Message) -> bool:
        return self._run.trigger == "wake" and message.text == WAKE_PROMPT

    def _prompt(self, key: str, message: Message) -> Iterator[Entry]:
        images = "".join("\n(image)" for part in message.parts if isinstance(part, Image))
        # A schedule repeats its prompt every time, and adds context to it.
        prompt, _, rest = message.text.partition("\n\n") if self._run.schedule else (message.text, "", "")
        yield from text_entries(key, prompt + images, "", ("┃ ", "primary"))
        if rest:
            yield from self._fold(key, "rest of the prompt", rest)
        if recalled := message.recalled:
            label = f"recalled {count(len(recalled.sources), 'note')}"
            notes = recalled.text.partition("\n\n")[2].strip()
            yield from self._fold(key, label, notes, ", ".join(recalled.sources))

    def _step(self, heading: str, step: Run) -> Iterator[Entry]:
        """The latest step is open, and streams."""
        latest = step is self._steps[-1]
        shown = latest != self._is_open(step.id, "" if latest else step.output)
        arguments = (heading, step, shown)
        yield Entry(
            step.id, draw_step, arguments, ("", ""), self._run.id, True, step.id, partial(str, step.output)
        )
        if shown and step.finished:
            yield from markdown_entries(f"{step.id}:output", step.output)
        elif shown:
            for message in self._of_step(step):
                if message.role != "user":
                    yield from self._message(message)

    def _fold(self, key: str, label: str, text: str, glimpse: str = "") -> Iterator[Entry]:
        key = f"{key}:{label}"
        expanded = self._is_open(key, text)
        arguments = (label, (glimpse or text)[:_GLIMPSE], expanded)
        yield Entry(key, draw_fold, arguments, run=self._run.id, selectable=True, source=partial(str, text))
        if expanded:
            yield from text_entries(key, text, "muted", OUTPUT)

    def _call(self, call: ToolCall, result: ToolResult | None) -> Iterator[Entry]:
        timeline, run = self._timeline, self._run
        task = timeline.tasks.get(call.id)
        asks = any(r.call == call.id or (task and r.task == task.id) for r in timeline.requests.values())
        pending = "cancelled" if run.finished else "waiting" if asks else "running"
        output = result.text if result else timeline.outputs.get(call.id, "")
        expanded = self._is_open(call.id, call.arguments, output)
        yield Entry(
            call.id,
            draw_call,
            (call, result, pending, task, expanded),
            run=run.id,
            selectable=True,
            opens=task.id if task else "",
            source=partial(_call_and_output, call, output),
        )
        if expanded:
            if patch := patch_of(call):
                yield from (entry._replace(gutter=OUTPUT) for entry in patch_entries(call.id, patch))
            else:
                yield from text_entries(f"{call.id}:input", spelled_out(call), "busy", OUTPUT)
            yield from text_entries(f"{call.id}:output", output, "muted", OUTPUT)
            if task:
                words = ("Open the helper's transcript", "primary")
                yield Entry(f"{call.id}:open", draw_text, words, OUTPUT, run.id, True, task.id)
        elif not result or self._has_no_model():
            most = _TYPED_COMMAND_LINES if result and run.trigger == "chat" else _LIVE_LINES
            last_lines = (line[:_GLIMPSE] for line in output.splitlines()[-most:])
            yield from text_entries(f"{call.id}:output", "\n".join(last_lines), "muted", OUTPUT)

    def _has_no_model(self) -> bool:
        """Then what its command printed is its whole result."""
        return all(m.role not in ("user", "assistant") or m.origin == SHELL_ORIGIN for m in self._messages)

    def _ending(self) -> Iterator[Entry]:
        run, said = self._run, {message.text for message in self._messages if message.role == "notice"}
        for index, notice in enumerate(run.notices):
            if notice not in said:
                yield from text_entries(f"{run.id}:notice:{index}", notice, "warning", _WARNING)
        role = MARKS[run.outcome].role
        if run.report:
            yield Entry(f"{run.id}:report", draw_text, (f"Report: {run.report.status}", role), ("┃ ", role))
            yield from text_entries(f"{run.id}:report", run.report.summary, "", ("┃ ", role))
        if run.error and not (run.report and run.report.summary == run.error):
            yield from text_entries(f"{run.id}:error", run.error, role, ("┃ ", role))
