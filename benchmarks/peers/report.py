"""Turns the raw results into standings, and those into Markdown."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from benchmarks.peers.floors import FLOOR
from benchmarks.peers.scenarios import STREAM_CHUNKS, STREAM_RATE

IDEAL = STREAM_CHUNKS / STREAM_RATE
PEER_TITLES = {"codex": "Codex", "hermes": "Hermes", "opencode": "opencode", "openclaw": "OpenClaw"}
VARIANT_TITLES = {"clai-anthropic": "Anthropic format", "clai-embeddings": "Embedding model loaded"}
METRICS = {
    "launch": ("Launch to a usable screen", "s", 0.75),
    "typing": ("Launch until typed text shows", "s", None),
    "prompt": ("One prompt from the shell", "s", 0.5),
    "step": ("Overhead of one shell step", "ms", 0.4),
    "chunk": ("CPU per chunk, headless", "µs", 0.5),
    "ui_chunk": ("CPU per chunk, with the UI", "µs", 0.25),
    "streams_wall": (f"{{streams}} streams of {IDEAL:g} s: wall", "s", 1.05),
    "streams_cpu": (f"{{streams}} streams of {IDEAL:g} s: CPU", "s", 0.2),
    "streams_peak": (f"{{streams}} streams of {IDEAL:g} s: peak memory", "MB", 0.5),
    "idle": ("Idle daemon", "MB", 0.7),
    "cold_launch": ("Cold launch, no daemon up", "s", None),
    "cold_prompt": ("Cold prompt, no daemon up", "s", None),
}
"""Title, unit, and the most that clai's figure may be of the yardstick's."""


@dataclass
class Standing:
    title: str
    unit: str
    target: float | None
    figures: dict
    """Each contestant's median, in its best way."""
    ways: dict
    yardstick: tuple[str, float] | None
    unranked: set

    @property
    def label(self):
        return f"{self.title}, {self.unit}"

    def ratio(self, name="clai"):
        return self.figures[name] / self.yardstick[1] if name in self.figures and self.yardstick else None

    def misses(self, name="clai"):
        return bool(self.target and (self.ratio(name) or 0) > self.target)


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}" if value >= 1 else f"{value:.3f}"


def _medians(results, metric):
    """{contestant: (median, way)}, leaving out any way that failed in some round."""
    failed = {(s["contestant"], s["scenario"], s["way"]) for s in results["samples"] if "error" in s}
    rounds, best = defaultdict(list), {}
    for sample in results["samples"]:
        name, way = sample["contestant"], sample["way"]
        if (name, sample["scenario"], way) not in failed and metric in sample["figures"]:
            rounds[name, way].append(sample["figures"][metric])
    for (name, way), values in rounds.items():
        best[name] = min(best.get(name, (float("inf"), "")), (median(values), way))
    return best


def _queuers(results):
    """{peer: streams at once}, of those that ran under half at once: their memory is for a smaller job."""
    at_once = {name: count for name, (count, _) in _medians(results, "at_once").items()}
    return {name: count for name, count in at_once.items() if count < results["plan"]["streams"] / 2}


def standings(results):
    for metric, (title, unit, target) in METRICS.items():
        if not (best := _medians(results, metric)):
            continue
        figures = {name: value for name, (value, _) in best.items()}
        unranked = _queuers(results).keys() & figures if metric == "streams_peak" else set()
        peers = [
            (PEER_TITLES[name], figures[name]) for name in PEER_TITLES.keys() & figures.keys() - unranked
        ]
        yardstick = min(peers, key=lambda peer: peer[1], default=None)
        if metric == "streams_wall":
            yardstick = ("the ideal", IDEAL)
        ways = {name: way for name, (_, way) in best.items()}
        yield Standing(title.format(**results["plan"]), unit, target, figures, ways, yardstick, unranked)


def _table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _figure(standing, name):
    if name not in standing.figures:
        return ""
    return number(standing.figures[name]) + "†" * (name in standing.unranked)


def _against_peers(rows, peers):
    for row in rows:
        ratio = f"{row.ratio():.2f} × {row.yardstick[0]}" if row.ratio() is not None else ""
        target = f"{row.target:g}{' **missed**' * row.misses()}" if row.target else ""
        yield [row.label, *(_figure(row, name) for name in (*peers, "clai")), ratio, target]


def _with_ratio(row, name):
    ratio = f" ({row.ratio(name):.2f}{', **over**' * row.misses(name)})" if row.ratio(name) else ""
    return _figure(row, name) + ratio


def markdown(results):
    rows, names = list(standings(results)), {sample["contestant"] for sample in results["samples"]}
    peers = [name for name in PEER_TITLES if name in names]
    versions = ", ".join(f"{PEER_TITLES[name]} {results['versions'][name]}" for name in peers)
    header = ["Scenario", *(PEER_TITLES[name] for name in peers), "clai", "Ratio", "Target"]
    parts = [f"{results['machine']}. {versions}".strip(), _table(header, _against_peers(rows, peers))]
    for name, count in _queuers(results).items():
        parts.append(
            f"† {PEER_TITLES.get(name, name)} ran {count:g} streams at a time, so this is no yardstick."
        )
    if variants := [name for name in VARIANT_TITLES if name in names]:
        header = ["clai (ratio)", *(VARIANT_TITLES[name] for name in variants)]
        cells = [[row.label, *(_with_ratio(row, name) for name in variants)] for row in rows]
        parts.append(_table(header, cells))
    if floors := [row for row in rows if FLOOR in row.figures]:
        cells = [[row.label, row.ways[FLOOR], _with_ratio(row, FLOOR)] for row in floors]
        parts.append(_table(["Scenario", "Floor", "Measured (ratio)"], cells))
    if failures := [sample for sample in results["samples"] if "error" in sample]:
        line = "- {contestant} ({way}) failed `{scenario}`: {reason}"
        parts.append("\n".join(line.format(**s, reason=s["error"].splitlines()[0][:120]) for s in failures))
    return "\n\n".join(parts) + "\n"
