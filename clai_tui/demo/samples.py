"""Made-up files for the demo's agents to work on."""

import hashlib
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

ACCESS_LOG = "access.log"
_FAILURE_RATES = {"/": 0.001, "/search": 0.004, "/cart": 0.002, "/api/checkout": 0.2, "/api/products": 0.003}


def write_access_log(folder: Path) -> None:
    chance = random.Random()
    requests = chance.randint(1800, 2400)
    lines = []
    for age in range(requests, 0, -1):
        at = datetime.now(UTC) - timedelta(seconds=age)
        path = chance.choice(list(_FAILURE_RATES))
        status = chance.choice((500, 502, 504)) if chance.random() < _FAILURE_RATES[path] else 200
        client = f"192.0.2.{chance.randint(1, 254)}"
        request = f'"GET {path} HTTP/1.1" {status} {chance.randint(1000, 9000)}'
        lines.append(f"{client} - - [{at:%d/%b/%Y:%H:%M:%S %z}] {request}\n")
    folder.mkdir()
    (folder / ACCESS_LOG).write_text("".join(lines))


def write_backups(folder: Path) -> None:
    sums = []
    for name in ("orders.dump", "users.dump", "uploads.tar"):
        data = random.randbytes(20_000)
        (folder / name).write_bytes(data)
        sums.append(f"{hashlib.sha256(data).hexdigest()}  {name}\n")
    (folder / "SHA256SUMS").write_text("".join(sums))


def write_builds(folder: Path) -> None:
    (folder / "old-builds").mkdir()
    for number in range(101, 109):
        (folder / "old-builds" / f"build-{number}.tar").write_bytes(random.randbytes(100_000))


def write_guide(folder: Path) -> None:
    links = "Read [the setup](http://example.com/setup) first,\nthen [the API](http://example.com/api).\n"
    (folder / "guide.md").write_text(f"# Guide\n\n{links}")


def write_changes(folder: Path) -> None:
    (folder / "changes.md").write_text("- Search is faster.\n- Carts keep for a week.\n- Bills show VAT.\n")
