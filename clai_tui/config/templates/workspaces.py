"""Workspaces that are useful at once: what each asks for, and how the answers go into its settings."""

import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from string import Template
from typing import Any

from clai_tui.config.documents import Document, parse, parse_toml
from clai_tui.config.errors import suggestion
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.config.zones import zone_named
from clai_tui.protocol.commands import Change
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.library import Question, WorkspaceTemplate

_ERROR_LINES = 'error|fatal|panic|critical|exception|" 5[0-9][0-9] '
_TEMPLATES: dict[str, tuple[str, *tuple[Question, ...]]] = {
    "log-watch": (
        "Looks into new errors in your logs. It calls no model while there are none.",
        Question("logs", "path", "The log file, or a folder of logs"),
        Question("pattern", "text", "What an error line holds, for grep -iE", _ERROR_LINES),
    ),
    "repo-review": (
        "Reviews a git repository's new commits. It calls no model while there are none.",
        Question("repo", "path", "The repository's folder"),
    ),
    "research-digest": (
        "Writes a digest of what is new on a topic, with sources.",
        Question("topic", "text", "The topic to follow"),
        Question("sites", "hosts", "Sites it may open", "arxiv.org, *.wikipedia.org, news.ycombinator.com"),
    ),
}


def template_document(name: str) -> Document[WorkspaceSettings]:
    """With a `${key}` where each answer goes."""
    if name not in _TEMPLATES:
        hint = suggestion(name, _TEMPLATES, "`clai templates` lists them")
        raise NotFound(f'there is no workspace template "{name}"{hint}')
    file = Path(__file__).with_name("workspace_files") / f"{name}.toml"
    return parse(file, file.read_text(encoding="utf-8"), WorkspaceSettings)


def workspace_templates() -> Iterator[WorkspaceTemplate]:
    for name, (description, *asks) in _TEMPLATES.items():
        settings = template_document(name).settings
        yield WorkspaceTemplate(
            name=name,
            description=description,
            asks=tuple(asks),
            runs="; ".join(schedule.words(zone_named(None)) for schedule in settings.schedules.values()),
            day_usd=settings.budget.day_usd,
        )


def answered(name: str, given: Mapping[str, str]) -> list[Change]:
    """The changes that fill the template in."""
    document, (_, *questions) = template_document(name), _TEMPLATES[name]
    keys = [question.key for question in questions]
    for key in given:
        if key not in keys:
            raise UsageError(f'{name} does not ask for "{key}", but for: {", ".join(keys)}')
    answers = {question.key: _answer(name, question, given.get(question.key)) for question in questions}
    return list(_filled((), parse_toml(document.file, document.text), answers))


def _answer(template: str, question: Question, given: str | None) -> list[str]:
    text = (given or "").strip() or question.default
    if text is None:
        raise UsageError(f"{template} needs an answer: --set {question.key}=... ({question.text})")
    if question.kind == "hosts":
        return text.replace(",", " ").split()
    if question.kind == "path":
        text = os.path.expanduser(text)
        if not (os.path.isabs(text) and os.path.exists(text)):
            raise UsageError(f"{question.key}: {text} is not the full path of something that exists")
    return [text]


def _filled(path: tuple[str, ...], value: Any, answers: Mapping[str, list[str]]) -> Iterator[Change]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _filled((*path, key), inner, answers)
    elif isinstance(value, list):
        lists = {f"${{{key}}}": items for key, items in answers.items()}
        yield Change(path, [item for entry in value for item in lists.get(entry, [entry])])
    elif isinstance(value, str):
        join = shlex.join if path[-1] == "check" else ", ".join
        yield Change(path, Template(value).substitute({key: join(items) for key, items in answers.items()}))
