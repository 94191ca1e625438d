"""Rich's Markdown, made to drop nothing and to link nowhere."""

from functools import cache
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement, TableElement
from rich.segment import Segment
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from clai_tui.protocol.plain_text import printable
from clai_tui.ui.chat.blocks import Block
from clai_tui.ui.look import code_theme


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code, ground = self.text.plain.removesuffix("\n"), console.get_style("code").bgcolor
        background = ground.name if ground else None
        yield Syntax(
            code,
            self.lexer_name,
            theme=self.theme,
            word_wrap=True,
            padding=(0, 1),
            background_color=background,
        )


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"
            yield table


@cache
def _parser() -> MarkdownIt:
    # As HTML, `<name>` would vanish; so would a link's definition, which may sit in another block.
    return MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("reference")


def code_in(text: str) -> list[str]:
    return [token.content for token in _parser().parse(text) if token.type in ("fence", "code_block")]


class _Markdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {
        **Markdown.elements,
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

    def __init__(self, source: str, console: Console) -> None:
        super().__init__("", code_theme=code_theme(console), hyperlinks=False)
        self.parsed = _parser().parse(source)
        for token in self.parsed:
            for child in token.children or ():
                if child.type == "softbreak":
                    child.type = "hardbreak"


class MarkdownBlock:
    def __init__(self, block: Block) -> None:
        self._block = block

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        markdown = _Markdown(printable(self._block.lead + self._block.source), console)
        lines = console.render_lines(markdown, options, pad=False)
        while lines and not any(segment.text for segment in lines[0]):
            del lines[0]
        if not self._block.continues:
            yield Text()
        for line in lines:
            # Again, as an entity such as `&#x202e;` is decoded by the parser.
            yield from (Segment(printable(text), style) for text, style, _ in Segment.simplify(line))
            yield Segment.line()
