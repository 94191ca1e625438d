"""The names and texts of the notes that clai writes."""

import hashlib
import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo

from clai_tui.config.masking import MASK, Masker
from clai_tui.config.pasted_keys import without_keys
from clai_tui.config.skill_names import slug
from clai_tui.memory.records import FOLDER, RUNS
from clai_tui.protocol.plain_text import one_line, printable
from clai_tui.protocol.runs import Run

FACTS = f"{FOLDER}/facts/"
_LONGEST_REQUEST, _LONGEST_REPLY = 8000, 32_000
_MOST_FILES = 50
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[\w+/=\s:,\\]|-(?!-))*(?:-----END [A-Z ]{0,40}-----)?"
)
_URL_PASSWORD = re.compile(r"(://[^\s/@:]{0,200}:)(?!\$)[^\s/@]{1,200}@")


def without_secrets(text: str, masker: Masker) -> str:
    """Also what only looks like one: a note outlives its chat, and reaches other providers."""
    text = masker.mask(printable(masker.mask(text)))
    return without_keys(_URL_PASSWORD.sub(rf"\1{MASK}@", _PRIVATE_KEY.sub(MASK, text)))


def run_note_path(run: str, finished_at: datetime) -> str:
    return f"{RUNS}{finished_at.astimezone(UTC):%Y-%m-%d-%H%M%S}-{run}.md"


def run_note(run: Run, asked: str, files: Sequence[str], zone: tzinfo, masker: Masker) -> str:
    assert run.finished_at
    asked, reply = without_secrets(asked, masker), without_secrets(run.output, masker)
    report = without_secrets(run.report.summary, masker) if run.report else ""
    names = [one_line(without_secrets(name, masker), 300) for name in files[:_MOST_FILES]]
    more = f" and {len(files) - len(names):,} more" if len(files) > len(names) else ""
    sections = {
        "Asked": _clipped(asked, _LONGEST_REQUEST),
        "Files written": ", ".join(f"`{name}`" for name in names) + more,
        "Reply": _clipped(reply, _LONGEST_REPLY),
        "Report": report if report not in reply else "",
    }
    head = _front_matter(
        type="run",
        date=run.finished_at.astimezone(zone),
        run=run.id,
        chat=run.chat,
        agent=run.agent,
        model=run.model,
        status=run.outcome,
        schedule=run.schedule,
        pipeline=run.pipeline,
        step=run.step,
        caller=run.parent,
        files=names,
    )
    return head + "\n\n".join(f"**{label}:**\n{text}" for label, text in sections.items() if text) + "\n"


def files_written(body: str) -> list[str]:
    """As `run_note` lists them."""
    section = re.search(r"\*\*Files written:\*\*\n(.+)", body)
    return re.findall("`([^`]+)`", section[1]) if section else []


def fact_path(text: str) -> str:
    """The same words get the same name, so a fact is kept once, and two facts never share a file."""
    digest = hashlib.sha256(text.encode()).hexdigest()[:10]
    return f"{FACTS}{slug(text[:48]) or 'fact'}-{digest}.md"


def fact_note(text: str, at: datetime, run: Run | None) -> str:
    """Without a run, it is the operator's."""
    source = {"run": run.id, "agent": run.agent, "model": run.model} if run else {"by": "operator"}
    return f"{_front_matter(type='fact', date=at, **source)}{text}\n"


def _front_matter(**keys: datetime | str | list[str] | None) -> str:
    lines = (f"{key}: {_yaml(value)}\n" for key, value in keys.items() if value)
    return f"---\n{''.join(lines)}---\n"


def _yaml(value: datetime | str | list[str]) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    return json.dumps("".join(filter(str.isprintable, value)), ensure_ascii=False)


def _clipped(text: str, limit: int) -> str:
    text = text.strip()
    if len(text) <= limit:
        return text
    return f"{text[: limit * 3 // 4]}\n\n[{len(text) - limit:,} characters left out]\n\n{text[-limit // 4 :]}"
