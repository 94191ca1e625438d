"""A file of the workspace."""

from collections.abc import Iterable

from textual.widget import Widget

from clai_tui.protocol.fleet import FilePreview
from clai_tui.ui.chat.entries import markdown_entries, text_entries
from clai_tui.ui.chat.reader import Reader
from clai_tui.ui.window import Window


class PreviewWindow(Window[None]):
    def __init__(self, file: FilePreview) -> None:
        super().__init__(file.path)
        self._file = file

    def contents(self) -> Iterable[Widget]:
        file, reader = self._file, Reader(follows=False)
        if not file.text:
            words = f"A binary file of {file.size:,} bytes." if file.text is None else "The file is empty."
            reader.entries += text_entries("note", words, "muted")
        elif file.path.lower().endswith((".md", ".markdown")):
            reader.entries += markdown_entries("text", file.text)
        else:
            reader.entries += text_entries("text", file.text)
        if file.text and file.truncated:
            reader.entries += text_entries("note", f"\nThis is the start of {file.size:,} bytes.", "warning")
        yield reader
