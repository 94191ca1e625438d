"""The rotating log file."""

import logging
from collections.abc import Callable
from logging.handlers import RotatingFileHandler
from pathlib import Path

from clai_tui.config.masking import Masker


class MaskingFormatter(logging.Formatter):
    masker: Callable[[], Masker] = Masker

    def format(self, record: logging.LogRecord) -> str:
        return self.masker().mask(super().format(record))


def start_logging(file: Path) -> MaskingFormatter:
    formatter = MaskingFormatter("%(asctime)s %(levelname)s %(name)s: %(message)s")
    handler = RotatingFileHandler(file, maxBytes=5 << 20, backupCount=3, encoding="utf-8", errors="replace")
    handler.setFormatter(formatter)
    # Libraries log addresses and headers below WARNING, and some set their own level from the environment.
    handler.addFilter(lambda record: record.levelno >= logging.WARNING or record.name.startswith("clai_tui"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("clai_tui").setLevel(logging.INFO)
    logging.raiseExceptions = False  # a full disk must not print a traceback for each line
    return formatter
