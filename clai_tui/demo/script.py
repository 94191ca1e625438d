"""What the demo's model says. Every figure in it is read from a tool's real output."""

import re
import shlex
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace

from clai_tui.demo.samples import ACCESS_LOG
from clai_tui.demo.scripted_model import Prompt, Say
from clai_tui.protocol.plain_text import one_line

Scene = Generator[Say, str, str]
"""Yields a reply with one call, is sent the call's result, and returns the final reply."""

_SERVER_ERROR = """'" 5[0-9][0-9] '"""
_LOG = f"logs/{ACCESS_LOG}"
_REVIEW = "Check this claim against the log yourself:"
_CHAT_REPLY = (
    "I am a **scripted** model and cannot read your message. I only play this workspace's schedule.\n\n"
    "To talk to a real model, leave the demo and run `clai`."
)


class Unexpected(Exception):
    """A tool's output is not what the scene needs, as when the machine has no sandbox."""


@dataclass(frozen=True)
class Job:
    workspace: str
    title: str
    schedule: str
    every: str
    prompt: str
    scene: Callable[[], Scene]


def jobs() -> list[Job]:
    return [
        Job("api", "API servers", "errors", "15m", "Look into 5xx errors in the access log.", _find_errors),
        Job("backups", "Backups", "verify", "1m", "Verify the backups' checksums.", _verify_backups),
        Job("billing", "Billing", "totals", "1h", "Count the rows of today's export.", _count_invoices),
        Job("disk", "Disk clean-up", "tidy", "1d", "Free the space taken by old builds.", _free_space),
        Job("docs", "Docs", "links", "1d", "Mend the links that still use http.", _mend_links),
        Job("mail", "Mail queue", "queue", "30m", "Check the length of the mail queue.", _check_mail),
        Job("release", "Release notes", "draft", "7d", "Draft the next release's notes.", _draft_notes),
    ]


@dataclass(frozen=True)
class Director:
    """Answers a request by replaying its scene with the tool results so far."""

    jobs: list[Job]
    seconds_per_word: float

    def __call__(self, prompt: Prompt) -> Say:
        return replace(self._next_line(prompt), seconds_per_word=self.seconds_per_word)

    def _next_line(self, prompt: Prompt) -> Say:
        task = prompt.texts("user")[-1].rpartition("</memory>\n\n")[2]
        if _REVIEW in task:
            scene = _review(task)
        elif job := next((job for job in self.jobs if job.prompt in task), None):
            scene = _or_failure(job.scene())
        else:
            return Say(_CHAT_REPLY)
        try:
            line = next(scene)
            for result in prompt.texts("tool")[-prompt.step :] if prompt.step else ():
                line = scene.send(result)
        except StopIteration as end:
            return Say(end.value)
        except Unexpected as error:
            return Say(f"I could not check it: {error}")
        return line


def _call(text: str, tool: str, /, **arguments: object) -> Say:
    return Say(text, [(tool, arguments)])


def _expect(pattern: str, output: str) -> re.Match[str]:
    if found := re.search(pattern, output, re.MULTILINE):
        return found
    raise Unexpected(one_line(output))


def _conclude(status: str, summary: str) -> Scene:
    yield _call("", "report", status=status, summary=summary)
    return "That is all for this run."


def _or_failure(scene: Scene) -> Scene:
    try:
        return (yield from scene)
    except Unexpected as error:
        return (yield from _conclude("failed", f"Could not finish: {error}"))


def _find_errors() -> Scene:
    counted = yield _call("First, the size of the log.", "bash", command=f"wc -l {_LOG}")
    requests = int(_expect(r"^\s*(\d+) logs/", counted)[1])
    by_path = f"grep {_SERVER_ERROR} {_LOG} | cut -d' ' -f7 | sort | uniq -c | sort -rn"
    grouped = yield _call("Now the server errors, by path.", "bash", command=by_path)
    worst_count, worst = _expect(r"^\s*(\d+) (/\S*)$", grouped).groups()
    paths = re.findall(r"^\s*(\d+) (/\S*)$", grouped, re.MULTILINE)
    errors = sum(int(count) for count, _ in paths)
    finding = f"{errors} of {requests} requests failed ({errors / requests:.1%}), {worst_count} on {worst}."
    task = f"{_REVIEW} {errors} requests ended in a 5xx status.\nThe log: {_LOG}"
    answer = yield _call("I will have the count checked.", "delegate", agent="reviewer", task=task)
    verdict = answer.strip().rpartition("\n")[2]
    rows = "".join(f"| `{path}` | {count} |\n" for count, path in paths)
    report = f"# Server errors\n\n{finding}\n\n| Path | Errors |\n|---|--:|\n{rows}\n## Review\n\n{verdict}\n"
    yield _call("Writing it up.", "write_file", path="report.md", content=report)
    yield _call("", "report", status="alert", summary=finding)
    return f"| Path | Errors |\n|---|--:|\n{rows}\n{verdict} The details are in `report.md`."


def _review(task: str) -> Scene:
    claimed, log = _expect(r"(\d+) requests ended.*\nThe log: (.+)$", task).groups()
    recount = f"grep -c {_SERVER_ERROR} {shlex.quote(log)}"
    counted = _expect(r"^(\d+)$", (yield _call("I will count them again.", "bash", command=recount)))[1]
    return f"{'Confirmed' if counted == claimed else 'Not confirmed'}: I count {counted} server errors."


def _verify_backups() -> Scene:
    verify = "sha256sum -c SHA256SUMS 2>/dev/null || shasum -a 256 -c SHA256SUMS"
    checked = yield _call("Comparing each backup with its checksum.", "bash", command=verify)
    _expect(r": (OK|FAILED)", checked)
    if damaged := set(re.findall(r"^(\S+): FAILED", checked, re.MULTILINE)):
        return (yield from _conclude("alert", f"Damaged: {', '.join(sorted(damaged))}."))
    return (yield from _conclude("quiet", f"All {checked.count(': OK')} backups match their checksums."))


def _count_invoices() -> Scene:
    counted = yield _call("Reading today's export.", "bash", command="wc -l invoices.csv")
    rows = _expect(r"^\s*(\d+) invoices", counted)[1]
    return (yield from _conclude("done", f"The export has {rows} rows."))


def _free_space() -> Scene:
    measure = "du -sk . | cut -f1"
    before = int(_expect(r"^(\d+)$", (yield _call("Measuring the folder.", "bash", command=measure)))[1])
    yield _call(f"It holds {before} KB. Removing the old builds.", "bash", command="rm -rf old-builds")
    after = int(_expect(r"^(\d+)$", (yield _call("Measuring again.", "bash", command=measure)))[1])
    summary = f"Freed {before - after} KB." if after < before else "Nothing was removed."
    return (yield from _conclude("done", summary))


def _mend_links() -> Scene:
    found = yield _call("Looking for plain links.", "bash", command="grep -o 'http://[^)]*' guide.md || true")
    links = re.findall(r"^http://\S+", found, re.MULTILINE)
    if not links:
        return (yield from _conclude("quiet", "Every link uses https."))
    yield _call("", "read_file", path="guide.md")
    for link in links:
        yield _call("", "edit_file", path="guide.md", old=link, new=link.replace("http", "https", 1))
    return (yield from _conclude("done", f"Moved {len(links)} links in guide.md to https."))


def _check_mail() -> Scene:
    found = yield _call("I need the server's login.", "bash", command="printenv MAIL_PASSWORD || echo unset")
    _expect(r"^unset$", found)
    return (yield from _conclude("blocked", "I have no MAIL_PASSWORD. Grant it as a secret."))


def _draft_notes() -> Scene:
    changes = re.findall(r"^- .+", (yield _call("", "bash", command="cat changes.md")), re.MULTILINE)
    question = f"There are {len(changes)} changes. Which version is this?"
    answer = one_line((yield _call("", "ask_user", question=question, options=["2.4.1", "2.5.0"])))
    yield _call("", "write_file", path="notes.md", content="\n".join([f"# {answer}", "", *changes, ""]))
    return (yield from _conclude("done", f"Drafted notes.md with {len(changes)} changes."))
