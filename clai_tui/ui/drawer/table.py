"""CSV as aligned columns."""

import csv
import re
from io import StringIO

from rich.cells import cell_len
from rich.text import Text

from clai_tui.protocol.plain_text import one_line
from clai_tui.ui.chat.entries import Entry

_DELIMITERS = ",;\t|"
_WIDEST_CELL = 40
_NUMBER = re.compile(r"[-+$€£]?[\d.,]+(e[-+]?\d+)?%?|", re.IGNORECASE)
_EXCELS_HINT = re.compile(r"\Asep=.\r?\n")
_RULE = " │ "


class Table:
    """Raises `csv.Error` for what is no table."""

    def __init__(self, text: str, header: str = "") -> None:
        text = _EXCELS_HINT.sub("", f"{header}\n{text}" if header else text)
        lines = re.sub(r'"[^"]*"', "", text).splitlines()
        first_line = next(
            (line for line in lines if re.search(f"[{_DELIMITERS}]", line)), ""
        )  # below a title
        records = csv.reader(StringIO(text, newline=""), delimiter=max(_DELIMITERS, key=first_line.count))
        self._rows = [[one_line(cell) for cell in record] for record in records if record] or [[""]]
        self.columns = max(map(len, self._rows))
        self._widths, self._numeric = [1] * self.columns, [True] * self.columns
        for number, row in enumerate(self._rows):
            for column, cell in enumerate(row):
                self._widths[column] = max(self._widths[column], cell_len(cell))
                self._numeric[column] &= not number or bool(_NUMBER.fullmatch(cell))
        self._natural_width = sum(self._widths) + len(_RULE) * (self.columns - 1)

    @property
    def records(self) -> int:
        return len(self._rows) - 1

    def entries(self, first_column: int) -> list[Entry]:
        return [Entry(f"row:{n}", self.draw_row, (n, first_column)) for n in range(1, len(self._rows))]

    def draw_row(self, width: int, number: int, first_column: int) -> Text:
        row, line = self._rows[number], Text(no_wrap=True)
        widest = width if self._natural_width <= width else _WIDEST_CELL
        for column in range(first_column, self.columns):
            if line.cell_len > width:
                break
            cell = Text(
                row[column] if column < len(row) else "", "" if number else "key", overflow="ellipsis"
            )
            cell.align("right" if self._numeric[column] else "left", min(self._widths[column], widest))
            line.append(_RULE if column > first_column else "", "faint").append(cell)
        line.truncate(width, overflow="ellipsis")
        return line
