"""How well recall finds notes, and how fast among 100,000. Downloads the default embedding model."""

import os
import random
import sqlite3
import time
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from statistics import median, quantiles

from benchmarks.rig import Failed, megabytes, rig, until
from clai_tui.config.models.embeddings import EmbeddingSettings
from clai_tui.memory.terms import terms_of
from clai_tui.protocol.memory import GetIndexStatus, Recall, SyncMemory

NOTES = 100_000
_KEYWORDS_ONLY = "[memory.embeddings]\nenabled = false\n"


def questions():
    """Rows of note, question and paraphrase; and the unrelated prompts."""
    lines = Path(__file__).with_name("recall_questions.txt").read_text().splitlines()
    rows = [line.split(" | ") for line in lines if line[0] not in "#?"]
    for note, _, paraphrase in rows:
        if shared := set(terms_of(note)) & set(terms_of(paraphrase)):
            raise Failed(f"{paraphrase!r} shares {shared} with its note")
    return rows, [line[2:] for line in lines if line[0] == "?"]


def write_notes(memory, rows, routine=2000):
    """The labelled notes, among a schedule's near-identical ones on some of the same topics."""
    (memory / "runs").mkdir(parents=True)
    for number, (note, *_) in enumerate(rows):
        (memory / f"{number}.md").write_text(f"---\ndate: 2024-03-01\n---\n{note}\n")
    for number in range(routine):
        (memory / f"runs/check-{number}.md").write_text(
            f"Checked the staging database, the backups and the build server's disk: {number % 40}% used."
        )


def misses(recall, rows, unrelated):
    """Percentages. `recall` gives the top 3 for a query."""
    for column, kind in ((1, "Questions in the note's words"), (2, "Paraphrases with no word in common")):
        found = [
            next((hit for hit in recall(row[column]) if hit.path == f"memory/{number}.md"), None)
            for number, row in enumerate(rows)
        ]
        yield f"{kind}, not in the top 3", 100 * found.count(None) / len(rows)
        yield f"{kind}, not injected", 100 * sum(not (hit and hit.relevant) for hit in found) / len(rows)
    injected = sum(any(hit.relevant for hit in recall(prompt)) for prompt in unrelated)
    yield "Unrelated prompts that were given a note", 100 * injected / len(unrelated)


def start_without_model(clai):
    """Returns a workspace, its memory folder, and a function that turns the model on."""
    del clai.env["HF_HUB_OFFLINE"]
    clai.env |= {"HF_HOME": str(Path.home() / ".cache/huggingface")}
    clai.env |= {k: v for k, v in os.environ.items() if k.startswith(("HF_", "SSL_")) or "proxy" in k.lower()}
    config = clai.paths.config_file.read_text()
    clai.paths.config_file.write_text(config + _KEYWORDS_ONLY)
    (name,) = clai.workspaces(1)
    clai.clai("start")

    def use_model():
        clai.paths.config_file.write_text(config)
        until(lambda: clai.client.call(GetIndexStatus()).state != "off", "the new settings")
        clai.client.call(SyncMemory(name))
        if (status := clai.client.call(GetIndexStatus())).state != "ready":
            raise Failed(f"the embedding model is {status.state}: {status.problem}")

    return name, clai.paths.workspaces / name / "memory", use_model


def recall_quality():
    rows, unrelated = questions()
    with rig() as clai:
        name, memory, use_model = start_without_model(clai)
        write_notes(memory, rows)
        for mode, prepare in (
            ("keywords", lambda: clai.client.call(SyncMemory(name))),
            ("hybrid", use_model),
        ):
            prepare()
            for what, value in misses(
                lambda query: clai.client.call(Recall(query, name, 3)), rows, unrelated
            ):
                yield f"{what} ({mode})", value, "%", None


def _invent_vectors(clai):
    """The model would need a quarter of an hour, and the time of a search does not depend on the values."""
    (file,) = (clai.paths.state / "memory-index").glob("*.db")
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("INSERT INTO vectors SELECT NULL, passage, randomblob(384) FROM unembedded")
        db.execute("DELETE FROM unembedded")
        db.execute("UPDATE totals SET space = ?", (EmbeddingSettings().space,))


def recall_speed():
    rows, _ = questions()
    chance = random.Random(1)
    words = list(dict.fromkeys(" ".join(row[0] for row in rows).split()))
    chance.shuffle(words)
    words += [f"term{number}" for number in range(30_000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    queries = [query for row in rows for query in row[1:]]
    queries += [f"{row[1]} yesterday" for row in rows[:5]] + [" ".join(words[:300]), "What did we do today?"]
    with rig() as clai:
        name, memory, use_model = start_without_model(clai)
        write_notes(memory, rows, NOTES // 5)
        for number in range(NOTES - NOTES // 5 - len(rows)):
            (memory / f"runs/{number}.md").write_text(" ".join(chance.choices(words, cum_weights=zipf, k=40)))
        started = time.monotonic()
        clai.client.call(SyncMemory(name))
        yield f"Indexing {NOTES:,} notes", time.monotonic() - started, "s", None

        def milliseconds(query):
            started = time.monotonic()
            clai.client.call(Recall(query, name, 3))
            return (time.monotonic() - started) * 1000

        for mode in ("keywords", "hybrid"):
            if mode == "hybrid":
                _invent_vectors(clai)
                use_model()
            times = [milliseconds(query) for query in queries]
            yield f"Recall among {NOTES:,} notes, {mode}, median", median(times), "ms", 50
            yield (
                f"Recall among {NOTES:,} notes, {mode}, 95th percentile",
                quantiles(times, n=20)[-1],
                "ms",
                50,
            )
        yield "The runtime with the embedding worker", megabytes(clai.runtime), "MB", None


SCENARIOS = {"recall_quality": recall_quality, "recall_speed": recall_speed}
