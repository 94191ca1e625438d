"""Scoring candidates by words, meaning and time, and judging which are relevant."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from itertools import pairwise

from msgspec import Struct

from clai_tui.memory.candidates import Candidate, Counts
from clai_tui.memory.dates import Period, period_in
from clai_tui.memory.passages import wording
from clai_tui.memory.terms import MOST_QUERY_TERMS, query_terms

EXCERPT = 600
LONGEST_QUERY = 4000
# The two BM25 scores each reach 1. Similarity spreads over less, so it weighs more to count as much.
_MEANING, _PERIOD, _RECENCY, _LASTING = 2.5, 1.2, 0.15, 0.05
_HALF_LIFE_DAYS = 30
_UNRELATED, _RELATED = 0.15, 0.33
_PHRASE = 0.3
_SAME_WORDING = 0.7
_SAMPLE = 24

Similar = list[tuple[int, int, int, float]]
"""Passage, note, family and similarity."""


class Question(Struct, frozen=True):
    text: str
    weights: dict[str, float]
    date_terms: list[str]
    """A note may mention the date asked about. That helps it, but says nothing of the topic."""
    period: Period | None
    now: datetime

    @classmethod
    def of(cls, text: str, now: datetime) -> Question:
        if len(text) > LONGEST_QUERY:
            text = f"{text[: LONGEST_QUERY // 2]} {text[-LONGEST_QUERY // 2 :]}"
        period, rest = period_in(text, now.date())
        weights = query_terms(rest)
        dated = [term for term in query_terms(text) if term not in weights] if period else []
        return cls(text, weights, dated, period, now)

    @property
    def has_topic(self) -> bool:
        return any(weight > 0.25 for weight in self.weights.values())


class Scored(Struct):
    note: Candidate
    whole: float
    passage: float
    start: int
    found: set[str]
    """The question's terms in the best passage."""
    found_anywhere: set[str]
    similarity: float | None
    is_measured: bool
    score: float = 0
    relevant: bool = False


def rank(
    question: Question, notes: list[Candidate], counts: Counts, similar: Mapping[str, Similar]
) -> list[Scored]:
    """Best first, with repeats of a better note after the notes that add something."""
    if not notes:
        return []
    asked = dict.fromkeys(question.date_terms, 0.25) | question.weights
    known = sorted((term for term in asked if counts.passages[term]), key=counts.passages.__getitem__)
    kept = set(known[:MOST_QUERY_TERMS])
    emphasis = {term: max(weight, 0.6) for term, weight in asked.items() if term in kept}
    whole = _Bm25(emphasis, counts.notes, *counts.totals[:2])
    passage = _Bm25(emphasis, counts.passages, *counts.totals[2:])
    meaning = {workspace: _Meaning(rows) for workspace, rows in similar.items() if rows}
    scored = [_measure(note, whole, passage, meaning.get(note.workspace)) for note in notes]
    best_whole = max(each.whole for each in scored) or 1
    best_passage = max(each.passage for each in scored) or 1
    # When even the best match holds little of the question, words are weak evidence beside meaning.
    trust = min(1, max(_share(question, each.found_anywhere) for each in scored) / 0.5) ** 2 if meaning else 1
    # "What did we work on yesterday?" asks about the day, not about work.
    topic = 0.2 if question.period and not question.has_topic else 1
    for each in scored:
        words = max(trust, 0.1) * (each.whole / best_whole + each.passage / best_passage)
        similarity = each.similarity if each.similarity is not None else 0.25 * words * bool(meaning)
        closeness = question.period.closeness(each.note.date.date()) if question.period else 0
        age = max(0, (question.now - each.note.date).total_seconds() / 86400)
        each.relevant = _is_relevant(question, each, closeness)
        if words or closeness or similarity >= _UNRELATED:
            favour = _RECENCY * 0.5 ** (age / _HALF_LIFE_DAYS) + _LASTING * (each.note.lane == 0)
            each.score = (topic * (words + _MEANING * max(similarity, 0)) + _PERIOD * closeness) * (
                1 + favour
            )
    scored = [each for each in scored if each.score]
    _demote_repeats(question, scored)
    return sorted(scored, key=_order)


def excerpt(body: str, start: int = 0) -> str:
    if len(body) - start < EXCERPT - 1:
        earliest = max(0, len(body) - EXCERPT + 1)
        gap = re.search(r"\s+", body[earliest:start]) if earliest else None
        start = earliest + gap.end() if gap else earliest * (len(body) > EXCERPT)
    text = "…" * (start > 0) + body[start : start + EXCERPT + 1]
    return text if len(text) <= EXCERPT else re.sub(r"\s+\S{0,40}$", "", text[: EXCERPT - 1]) + "…"


class _Bm25:
    """With an IDF that stays positive. FTS5's is nothing for a term in half the notes, as in a new memory."""

    def __init__(self, emphasis: dict[str, float], holding: Counter[str], texts: int, terms: int) -> None:
        self._average = max(terms, 1) / max(texts, 1)
        self._terms = [
            (term, f" {term} ", weight * math.log(1 + (texts - holding[term] + 0.5) / (holding[term] + 0.5)))
            for term, weight in emphasis.items()
        ]
        # Words that stand together in the question count for more where they stand together.
        self._pairs = [(a[0], a[1] + b[1], _PHRASE * min(a[2], b[2])) for a, b in pairwise(self._terms)]

    def score(self, terms: str) -> tuple[float, set[str]]:
        damping = 1.2 * (0.4 + 0.6 * terms.count(" ") / 2 / self._average)
        score, found = 0.0, set()
        for term, spaced, weight in self._terms:
            if times := terms.count(spaced):
                score += weight * times / (times + damping)
                found.add(term)
        together = sum(weight for term, pair, weight in self._pairs if term in found and pair in terms)
        return score + together / (1 + damping), found


class _Meaning:
    def __init__(self, rows: Similar) -> None:
        self.passages = {passage: value for passage, _, _, value in rows}
        ascending = sorted(rows, key=lambda row: row[3])
        self._notes = {note: value for _, note, _, value in ascending}
        self._families = {family: value for _, _, family, value in ascending}
        self._floor = min(self._notes.values()) - 0.02

    def of(self, note: Candidate) -> float | None:
        """Only the nearest are reported. Another is as near as its family, or no nearer than the last."""
        if not note.embedded:
            return None
        return self._notes.get(note.id, self._families.get(note.family, self._floor))

    def is_measured(self, note: Candidate) -> bool:
        return note.id in self._notes or note.family in self._families


def _measure(note: Candidate, whole: _Bm25, passage: _Bm25, meaning: _Meaning | None) -> Scored:
    scores = {number: passage.score(terms) for number, (_, terms) in note.passages.items()}
    best, found = max(scores.values(), key=lambda pair: pair[0])
    near = meaning.passages if meaning else {}
    shown = max(scores, key=lambda number: scores[number][0] / (best or 1) + near.get(number, 0))
    similarity, is_measured = (meaning.of(note), meaning.is_measured(note)) if meaning else (None, False)
    overall, anywhere = whole.score(note.terms)
    return Scored(note, overall, best, note.passages[shown][0], found, anywhere, similarity, is_measured)


def _share(question: Question, found: set[str]) -> float:
    return sum(question.weights.get(term, 0) for term in found) / (sum(question.weights.values()) or 1)


def _is_relevant(question: Question, each: Scored, closeness: float) -> bool:
    if not question.has_topic:
        return closeness == 1
    share = _share(question, each.found)
    topical = sum(question.weights.get(term, 0) > 0.25 for term in each.found)
    by_words = (topical >= 1 and share >= 0.4) or (topical >= 2 and share >= 0.2) or topical >= 5
    if each.similarity is None:
        # A question looks something up. An instruction more often shares one word by chance.
        return by_words or (topical >= 1 and share >= 0.3 and "?" in question.text)
    if by_words:
        return share > 0.5 or each.similarity >= _UNRELATED
    return each.is_measured and each.similarity >= _RELATED - 0.06 * (topical > 0) - 0.08 * closeness


def _order(each: Scored) -> tuple[float, float, str]:
    return -each.score, -each.note.date.timestamp(), each.note.path


def _demote_repeats(question: Question, scored: list[Scored]) -> None:
    """A repeat has the wording of a better note, and no term of the question that those lack."""
    originals: list[tuple[set[str], set[str]]] = []
    repeats, lowest = [], math.inf
    for each in sorted(scored, key=_order):
        words = wording(terms := each.note.terms[:3000].split())
        sample = wording(terms[:: len(terms) // _SAMPLE + 1])  # shows most notes to be far apart
        for other, found in originals:
            shared = len(words & other) if len(sample & other) >= len(sample) // 3 else 0
            if shared and shared >= _SAME_WORDING * (len(words) + len(other) - shared):
                if each.found <= found:
                    repeats.append(each)
                    break
                found |= each.found
        else:
            if len(originals) < 20:
                originals.append((words, set(each.found)))
            if each.relevant or each.found or (each.similarity or 0) >= _UNRELATED + 0.05:
                lowest = min(lowest, each.score)
    if repeats:
        factor = min(1, 0.99 * lowest / repeats[0].score)
        for each in repeats:
            each.score *= factor
