"""One index's vectors in memory, and the nearest of them to a question."""

import sqlite3
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from clai_tui.memory.database import LANES
from clai_tui.memory.worker.encoders import Matrix

_SHORTLIST = 1500
_NOTES = 30
_OF_A_FAMILY = 3
_OF_A_NOTE = 2
_ROW, _PASSAGE, _NOTE, _FAMILY, _LANE = range(5)


def packed(vector: Matrix) -> bytes:
    """A byte for each dimension. Only the direction is kept."""
    return bytes(np.round(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8).tobytes())


class Vectors:
    """Signs alone, compared as bits, shortlist the passages; the stored vectors then rank the shortlist."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._rows: NDArray[np.int64] = np.empty((5, 0), np.int64)
        self._signs = self._bits(np.empty((0, width), np.int8))
        self._identity: tuple[int, str] | None = None
        self._removals = self._last = 0

    def refresh(self, db: sqlite3.Connection) -> None:
        birth, space, removals = db.execute("SELECT birth, space, removals FROM totals").fetchone()
        if (birth, space) != self._identity:
            self._rows, self._signs = self._rows[:, :0], self._signs[:, :0]
            self._identity, self._last, self._removals = (birth, space), 0, removals
        # A few dead rows do no harm, since the shortlist is read from the file.
        if removals - self._removals > 20:
            living = np.fromiter((row[0] for row in db.execute("SELECT passage FROM vectors")), np.int64)
            kept = np.isin(self._rows[_PASSAGE], living)
            self._rows, self._signs, self._removals = self._rows[:, kept], self._signs[:, kept], removals
        new = db.execute(
            "SELECT v.id, passage, note, family, lane, vector FROM vectors v"
            " CROSS JOIN passages p ON p.id = passage CROSS JOIN notes n ON n.id = note"
            " WHERE v.id > ? ORDER BY v.id",
            (self._last,),
        )
        while rows := new.fetchmany(20_000):
            self._rows = np.hstack([self._rows, np.array([row[:5] for row in rows]).T])
            self._signs = np.hstack([self._signs, self._bits(self._matrix([row[5] for row in rows]))])
            self._last = rows[-1][0]

    def nearest(self, db: sqlite3.Connection, query: Matrix) -> list[tuple[int, int, int, float]]:
        """Passage, note, family and cosine, for the nearest notes of each lane."""
        distances = np.zeros(self._rows.shape[1], np.uint16)
        for word, asked in zip(self._signs, self._bits(query[None]), strict=True):
            distances += np.bitwise_count(word ^ asked)
        lanes = [np.flatnonzero(self._rows[_LANE] == lane) for lane in range(len(LANES))]
        return [row for lane in lanes for row in self._best(db, query, self._shortlist(lane, distances))]

    def _shortlist(self, lane: NDArray[np.intp], distances: NDArray[np.uint16]) -> NDArray[np.intp]:
        """The nearest by sign, and the nearest of each family, which a large family would push out."""
        if len(lane) <= _SHORTLIST:
            return lane
        ordered = lane[np.argsort(distances[lane], kind="stable")[:20_000]]
        _, firsts = np.unique(self._rows[_FAMILY, ordered], return_index=True)
        return np.union1d(ordered[: _SHORTLIST // 3], ordered[np.sort(firsts)[: _SHORTLIST // 3]])

    def _best(
        self, db: sqlite3.Connection, query: Matrix, places: NDArray[np.intp]
    ) -> list[tuple[int, int, int, float]]:
        rows = {row[_ROW]: row for row in self._rows[:, places].T.tolist()}
        stored = db.execute(
            "SELECT id, vector FROM vectors WHERE id IN (SELECT value FROM json_each(?))", (str(list(rows)),)
        ).fetchall()
        matrix = self._matrix([vector for _, vector in stored]).astype(np.float32)
        cosines = matrix @ query / np.maximum(np.sqrt(np.einsum("ij,ij->i", matrix, matrix)), 1)
        best = []
        notes: Counter[int] = Counter()
        families: Counter[int] = Counter()
        for at in np.argsort(-cosines).tolist():
            _, passage, note, family, _ = rows[stored[at][0]]
            if note not in notes:
                if len(notes) == _NOTES:
                    break
                if families.get(family) == _OF_A_FAMILY:
                    continue
                families[family] += 1
            notes[note] += 1
            if notes[note] <= _OF_A_NOTE:
                best.append((passage, note, family, float(cosines[at])))
        return best

    def _matrix(self, vectors: list[bytes]) -> NDArray[np.int8]:
        return np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), self._width)

    def _bits(self, matrix: NDArray[np.int8] | Matrix) -> NDArray[np.uint64]:
        """One row for each 64 dimensions, and one column for each vector."""
        signs = np.pad(matrix > 0, ((0, 0), (0, -self._width % 64)))
        return np.ascontiguousarray(np.packbits(signs, axis=1).view(np.uint64).T)
