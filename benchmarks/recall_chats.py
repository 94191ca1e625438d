"""Recall over long chats between two people, beside a plain sum of two BM25 scores and passage vectors."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path
from re import findall

import numpy as np

from benchmarks.recall import start_without_model
from benchmarks.rig import rig
from clai_tui.config.models.embeddings import DEFAULT_MODEL
from clai_tui.memory.passages import windows
from clai_tui.memory.worker.encoders import LocalEncoder
from clai_tui.memory.worker.fetching import model_files
from clai_tui.protocol.memory import Recall, SyncMemory

_SPEAKERS = {"A": "Ines", "B": "Ruth"}
_SMALL_TALK = [
    "Thanks, {}! Your support means so much to me.",
    "Wow, {}, that's great to hear!",
    "How is the family, {}?",
    "Work has been busy, but it is worth it.",
    "It's so important to make time for what we love.",
    "Keep going, {}, you've got this!",
    "What else have you been up to lately?",
    "That must have been a lot of fun.",
    "Friends and family really keep me motivated.",
    "Life is a journey, and I'm grateful for it.",
    "Let me know if you need any help, {}.",
    "I can't wait to hear how it goes.",
    "Any plans for the weekend?",
    "It feels good to have a goal.",
    "Nature always makes me feel calm.",
    "Small steps add up, {}.",
    "Kids grow up so fast.",
    "I've learned a lot about myself this year.",
    "Sleep has been hard to come by.",
    "We should get a coffee soon, {}!",
    "You always know what to say.",
    "Hobbies are a great way to relax.",
]


def chats(padding):
    """The notes, with `padding` turns of small talk after each line; and kind, sessions and question."""
    notes, questions, chance = [], [], random.Random(1)
    for line in Path(__file__).with_suffix(".txt").read_text().format(**_SPEAKERS).splitlines():
        if line[0] == "=":
            notes.append(f"# Session {len(notes) + 1}, {line[2:]}\n\n")
        elif line[0] == "?":
            kind, sessions, question = line[2:].split(" | ")
            questions.append((kind, set(map(int, sessions.split())), question))
        elif line[0] != "#":
            notes[-1] += f"{_SPEAKERS[line[0]]}{line[1:]}\n"
            for _ in range(padding):
                speaker, other = chance.sample(list(_SPEAKERS.values()), 2)
                notes[-1] += f"{speaker}: {' '.join(chance.sample(_SMALL_TALK, 2)).format(other, other)}\n"
    return notes, questions


def plain_ranking(notes):
    passages = [note[start:end] for note in notes for start, end in windows(note)]
    owners = [number for number, note in enumerate(notes) for _ in windows(note)]
    encoder = LocalEncoder(*model_files(DEFAULT_MODEL, lambda *_: None))
    vectors = encoder.encode(passages)[0]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

    def bm25(texts, question):
        scores = np.zeros(len(texts))
        with closing(sqlite3.connect(":memory:")) as db:
            db.execute("CREATE VIRTUAL TABLE t USING fts5 (text, tokenize = 'porter')")
            db.executemany("INSERT INTO t (rowid, text) VALUES (?, ?)", enumerate(texts))
            words = " OR ".join(f'"{word}"' for word in findall(r"\w+", question))
            for row, score in db.execute("SELECT rowid, -bm25(t) FROM t WHERE t MATCH ?", (words,)):
                scores[row] = score
        return scores

    def by_note(scores):
        np.maximum.at(best := np.full(len(notes), -np.inf), owners, scores)
        return best

    def top(question):
        similar = vectors @ encoder.encode([question])[0][0]
        parts = bm25(notes, question), by_note(bm25(passages, question)), by_note(similar)
        total = sum((part - part.mean()) / (part.std() or 1) for part in parts)
        return set(np.argsort(-total)[:3] + 1)

    return top


def _missed(top, questions):
    missed = sum(not sessions & top(question) for _, sessions, question in questions)
    return 100 * missed / len(questions)


def recall_in_chats():
    for length, padding in (("short", 0), ("long", 12)):
        notes, questions = chats(padding)
        label = f"Questions on {length} chats, not in the top 3"
        with rig() as clai:
            name, memory, use_model = start_without_model(clai)
            memory.mkdir()
            for number, note in enumerate(notes, 1):
                (memory / f"{number}.md").write_text(note)

            def top(question, name=name):
                return {int(Path(hit.path).stem) for hit in clai.client.call(Recall(question, name, 3))}

            clai.client.call(SyncMemory(name))
            yield f"{label} (keywords)", _missed(top, questions), "%", None
            use_model()
            yield f"{label} (hybrid)", _missed(top, questions), "%", None
        yield f"{label} (a plain sum)", _missed(plain_ranking(notes), questions), "%", None


SCENARIOS = {"recall_in_chats": recall_in_chats}
