"""The steps that each pipeline's run began with."""

import sqlite3

import msgspec

from clai_tui.config.models.pipelines import Step
from clai_tui.store.table import Table


class PipelineSteps(Table[tuple[Step, ...]]):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db, tuple[Step, ...])

    def of_run(self, run: str) -> tuple[Step, ...]:
        return self.first("SELECT body FROM pipeline_steps WHERE run = ?", run) or ()

    def save(self, run: str, steps: tuple[Step, ...]) -> None:
        self.db.execute(
            "INSERT OR IGNORE INTO pipeline_steps VALUES (?, ?)", (run, msgspec.json.encode(steps))
        )
