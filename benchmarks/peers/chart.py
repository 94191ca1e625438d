"""A panel of bars for each target. Its own background keeps it legible on light and dark pages."""

from math import ceil

import matplotlib
from matplotlib.figure import Figure

from benchmarks.peers.report import PEER_TITLES, number

COLUMNS = 3
MET, MISSED, PEER, INK = "#0969da", "#bc4c00", "#afb8c1", "#1f2328"
STYLE = {"svg.hashsalt": "clai", "font.size": 9, "text.color": INK, "ytick.labelcolor": INK}


def _panel(axes, row):
    titles = {name: title for name, title in ({"clai": "clai"} | PEER_TITLES).items() if name in row.figures}
    values = [row.figures[name] for name in titles]
    own = MISSED if row.misses() else MET
    bars = axes.barh(titles.values(), values, color=[own if name == "clai" else PEER for name in titles])
    labels = [
        f"{number(row.figures[name])} {row.unit}{', queued' * (name in row.unranked)}" for name in titles
    ]
    axes.bar_label(bars, labels, padding=3)
    verdict = f"{row.ratio():.2f} × {row.yardstick[0]}; target {row.target:g}{', missed' * row.misses()}"
    axes.set_title(row.title, loc="left", fontsize=10, fontweight="bold", pad=17)
    axes.text(0, 1.03, verdict, transform=axes.transAxes, color=own)
    axes.set(xlim=(0, max(values) * 1.35), xticks=[], frame_on=False)
    axes.tick_params(length=0)
    axes.invert_yaxis()


def draw(rows, file):
    rows = [row for row in rows if row.target and row.ratio() is not None]
    lines = max(1, ceil(len(rows) / COLUMNS))
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(10.5, 0.3 + 1.85 * lines), layout="constrained")
        figure.get_layout_engine().set(w_pad=0.12, h_pad=0.1)
        for index, row in enumerate(rows, 1):
            _panel(figure.add_subplot(lines, COLUMNS, index), row)
        figure.supxlabel("Shorter is better. Each peer in its fastest way, all in one run.", fontsize=9)
        figure.savefig(file, metadata={"Date": None, "Creator": None})
