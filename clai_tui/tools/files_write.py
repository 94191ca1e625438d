"""`write_file` and `edit_file`. A change to AGENTS.md is shown to the operator first."""

import io
import os
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, BinaryIO, ClassVar
from weakref import WeakKeyDictionary

from msgspec import Meta, Struct

from clai_tui.config.disk import read_limited
from clai_tui.config.masking import MASK
from clai_tui.memory import vault
from clai_tui.memory.vault import Vault
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.inbox import Need
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.sandbox import instructions
from clai_tui.sandbox.access import Level
from clai_tui.sandbox.instructions import Version
from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.tools.base import Arguments, Caller, Output, ToolError
from clai_tui.tools.files_view import FileTool, FileView

_LARGEST_EDIT = 20 << 20
_ATTEMPTS = 5


class Changing(Arguments, frozen=True):
    path: str


class _Proposal(Struct, frozen=True):
    before: Version
    after: Version


class _ChangeFile[C: Changing](FileTool[C]):
    flags: ClassVar[int]

    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__(sandbox)
        self._instructions = sandbox.policy.instructions
        self._proposals: WeakKeyDictionary[Caller, _Proposal] = WeakKeyDictionary()

    @abstractmethod
    def rewrite(self, arguments: C, file: BinaryIO, path: str, view: FileView) -> tuple[bytes, str]:
        """The file's new contents, and what to tell the model."""

    async def review(self, arguments: C, caller: Caller) -> Need | None:
        self._proposals.pop(caller, None)
        folder = str(caller.agent.folder)
        if caller.agent.name != MAIN_AGENT or not self._names_instructions(arguments.path, folder):
            return None
        proposal = await self._in_thread(self._propose, arguments, await self._view(caller))
        self._proposals[caller] = proposal
        counted, _ = self._instructions.versions(folder)
        return Need(
            kind="path",
            # The gate asks again if the summary has changed by the time of the approval.
            summary=f"write {folder}/{instructions.NAME} (version {proposal.after.digest})",
            detail=proposal.after.changes_from(counted) or "The text stays the same.",
            rule="every agent here follows this file",
        )

    async def execute(self, arguments: C, caller: Caller) -> Output:
        view, proposal = await self._view(caller), self._proposals.pop(caller, None)
        with self._instructions.watch(view.access.workspaces, partial(caller.notice, denial=True)):
            if proposal is None:
                return await self._in_thread(self.work, arguments, view)
            output = await self._in_thread(partial(self._carry_out, proposal), arguments, view)
            self._instructions.approve(view.access.folder, proposal.after)
            return output

    def work(self, arguments: C, view: FileView) -> Output:
        path = view.resolve(arguments.path, Level.WRITE)
        for folder in (view.access.folder, *view.access.workspaces):
            if vault.is_note(note := path.removeprefix(f"{folder}/")):
                with vault.changing:
                    return self._change_note(arguments, view, path, partial(Vault(folder).keep_version, note))
        with view.open(path, self.flags) as file:
            data, outcome = self.rewrite(arguments, file, path, view)
            _replace_contents(file, data)
        return Output(outcome)

    def _change_note(self, arguments: C, view: FileView, path: str, keep: Callable[[bytes], None]) -> Output:
        """Others write notes too. What is replaced is kept, and a change made meanwhile is built upon."""
        for _ in range(_ATTEMPTS):
            with view.open(path, self.flags) as file:
                before = read_limited(file, _LARGEST_EDIT)
            data, outcome = self.rewrite(arguments, io.BytesIO(before), path, view)
            if before and before != data:
                try:
                    keep(before)
                except ClaiError as error:
                    raise ToolError(f"Not changed, since its present text cannot be kept. {error}") from error
            with view.open(path, self.flags) as file:
                if file.read(len(before) + 1) == before:
                    _replace_contents(file, data)
                    return Output(outcome)
        raise ToolError(f"{view.shown(path)} keeps changing. Read it, and try again.")

    def _names_instructions(self, typed: str, folder: str) -> bool:
        """A quick look. Any other way to the file is refused by `FileView.resolve`."""
        with suppress(OSError, ValueError):
            path = os.path.realpath(self._sandbox.policy.absolute(typed, folder))
            return instructions.is_instructions(path, folder)
        return False

    def _propose(self, arguments: C, view: FileView) -> _Proposal:
        path = view.resolve(arguments.path, Level.WRITE, approved=True)
        before = instructions.on_disk(view.access.folder)
        if before.problem:
            raise ToolError(f"The operator must mend {instructions.NAME} first: {before.problem}.")
        data, _ = self.rewrite(arguments, io.BytesIO(before.data), path, view)
        if len(data) > instructions.LARGEST:
            raise ToolError(f"{instructions.NAME} may hold {instructions.LARGEST:,} bytes at most.")
        return _Proposal(before, Version(data, before.file or instructions.NAME))

    def _carry_out(self, proposal: _Proposal, arguments: C, view: FileView) -> Output:
        path = view.resolve(proposal.after.file, Level.WRITE, approved=True)
        if instructions.on_disk(view.access.folder) != proposal.before:
            raise ToolError(f"{instructions.NAME} has just changed. Read it again.")
        with view.open(path, os.O_RDWR | os.O_CREAT) as file:
            _replace_contents(file, proposal.after.data)
        return Output(f"The operator approved. The new {instructions.NAME} counts from the next turn.")


class Writing(Changing, frozen=True):
    content: str


class WriteFile(_ChangeFile[Writing]):
    name = "write_file"
    description = "Create or replace a file, and any folders it needs."
    arguments = Writing
    flags = os.O_RDWR | os.O_CREAT

    def rewrite(self, arguments: Writing, file: BinaryIO, path: str, view: FileView) -> tuple[bytes, str]:
        if MASK in arguments.content:
            old = file.read(_LARGEST_EDIT).decode(errors="replace")
            if view.masker.mask(old) != old:
                raise ToolError(f"That would replace a real secret in the file with {MASK}. Use edit_file.")
        data = arguments.content.encode()
        private = " (private to your sandbox)" if view.access.rule(path).private else ""
        return data, f"Wrote {len(data):,} bytes to {view.shown(path)}{private}."


class Editing(Changing, frozen=True):
    old: Annotated[str, Meta(description="Must occur exactly once, unless `all` is set.", min_length=1)]
    new: str
    all: bool = False


class EditFile(_ChangeFile[Editing]):
    name = "edit_file"
    description = "Replace exact text in a file."
    arguments = Editing
    flags = os.O_RDWR

    def rewrite(self, arguments: Editing, file: BinaryIO, path: str, view: FileView) -> tuple[bytes, str]:
        old, new = arguments.old.encode(), arguments.new.encode()
        if len(data := file.read(_LARGEST_EDIT + 1)) > _LARGEST_EDIT:
            raise ToolError(f"{path} is over 20 MB. Edit it with the shell.")
        if b"\r" not in old + new and 0 < data.count(b"\r\n") == data.count(b"\n"):
            old, new = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
        if not (found := data.count(old)):
            raise ToolError(f"`old` is not in {view.shown(path)}. Read the file, and copy the text exactly.")
        if found > 1 and not arguments.all:
            raise ToolError(f"`old` occurs {found} times. Give more of the text around it, or set `all`.")
        if len(data) + found * (len(new) - len(old)) > _LARGEST_EDIT:
            raise ToolError(f"That would make {path} over 20 MB. Edit it with the shell.")
        return data.replace(old, new), f"Replaced {found} occurrence(s) in {view.shown(path)}."


def _replace_contents(file: BinaryIO, data: bytes) -> None:
    """In place, since a grant may cover this file alone. The end goes first, so a full disk harms nothing."""
    descriptor = file.fileno()
    size = os.fstat(descriptor).st_size
    try:
        _write_at(descriptor, data[size:], size)
    except OSError:
        os.ftruncate(descriptor, size)
        raise
    _write_at(descriptor, data[:size], 0)
    os.ftruncate(descriptor, len(data))
    os.fsync(descriptor)


def _write_at(descriptor: int, data: bytes, offset: int) -> None:
    while data:
        written = os.pwrite(descriptor, data, offset)
        data, offset = data[written:], offset + written
