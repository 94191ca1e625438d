"""What the worker does with a loaded model."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np

from clai_tui.memory.database import Connections, is_damage
from clai_tui.memory.worker.encoders import Encoder, LocalEncoder, Matrix, RemoteEncoder
from clai_tui.memory.worker.messages import Answer, Embed, Find, Load
from clai_tui.memory.worker.vectors import Vectors, packed

_UNRELATED = (
    "The train to the coast leaves at noon.",
    "Fold the egg whites into the batter.",
    "The compiler rejected the second argument.",
    "Interest rates were left unchanged.",
    "She tuned the violin before the concert.",
    "Moss grows on the north side of the wall.",
)


class Jobs:
    def __init__(self, order: Load) -> None:
        self._settings = order.settings
        self._encoder: Encoder
        if order.files:
            self._encoder = LocalEncoder(*order.files)
        else:
            assert order.remote and order.settings.served
            self._encoder = RemoteEncoder(order.remote, order.settings.served.model)
        # Models differ in how alike they find unrelated texts. That much counts as nothing.
        probes = self._encode(self._settings.passage_prefix, list(_UNRELATED), Answer())
        self._baseline = float(np.clip((probes @ probes.T)[np.triu_indices(len(probes), 1)].mean(), 0, 0.9))
        self._width = probes.shape[1]
        self._connections = Connections()
        self._vectors = lru_cache(maxsize=64)(lambda _file: Vectors(self._width))
        self._lock = threading.Lock()

    def embed(self, request: Embed) -> Answer:
        answer, file = Answer(request.id), Path(request.file)
        with _noting_damage(answer, request.file):
            with self._connections.transaction(file, write=True) as db:
                if not self._fits(db):
                    db.execute("DELETE FROM vectors")
                    db.execute("INSERT OR IGNORE INTO unembedded SELECT id FROM passages")
                    db.execute("UPDATE totals SET space = ?, birth = random()", (self._settings.space,))
                due = db.execute(
                    "SELECT id, text FROM unembedded CROSS JOIN passages ON id = passage"
                    " ORDER BY passage LIMIT ?",
                    (request.most,),
                ).fetchall()
            texts = list({text for _, text in due})
            encoded = self._encode(self._settings.passage_prefix, texts, answer) if texts else ()
            vectors = dict(zip(texts, map(packed, encoded), strict=True))
            with self._connections.transaction(file, write=True) as db:
                for passage, text in due:
                    # The note may have changed, or the index been rebuilt, in the meantime.
                    if db.execute(
                        "DELETE FROM unembedded WHERE passage ="
                        " (SELECT id FROM passages WHERE id = ? AND text = ?)",
                        (passage, text),
                    ).rowcount:
                        db.execute("INSERT INTO vectors VALUES (NULL, ?, ?)", (passage, vectors[text]))
                answer.embedded, answer.left = (
                    len(due),
                    db.execute("SELECT count(*) FROM unembedded").fetchone()[0],
                )
            if not answer.left:
                with self._lock, self._connections.transaction(file) as db:
                    self._vectors(request.file).refresh(db)
        return answer

    def find(self, request: Find) -> Answer:
        answer = Answer(request.id)
        (query,) = self._encode(self._settings.query_prefix, [request.query[:2000]], answer)
        scale = (1 if self._encoder.knows_language(request.query) else 0.35) / (1 - self._baseline)
        for name, file in request.files.items():
            with _noting_damage(answer, name), self._lock, self._connections.transaction(Path(file)) as db:
                if self._fits(db):
                    (vectors := self._vectors(file)).refresh(db)
                    answer.similar[name] = [
                        (passage, note, family, (cosine - self._baseline) * scale)
                        for passage, note, family, cosine in vectors.nearest(db, query)
                    ]
        return answer

    def _fits(self, db: sqlite3.Connection) -> bool:
        space, width = db.execute("SELECT space, (SELECT length(vector) FROM vectors) FROM totals").fetchone()
        return space == self._settings.space and width in (None, self._width)

    def _encode(self, prefix: str, texts: list[str], bill: Answer) -> Matrix:
        vectors, bill.tokens = self._encoder.encode([prefix + text for text in texts])
        unit: Matrix = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return unit


@contextmanager
def _noting_damage(answer: Answer, name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        pass  # It is being rebuilt, or its workspace is gone.
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        answer.damaged.append(name)
