"""Notifications, the API, secrets, the memory index and the doctor."""

import re
from functools import partial
from itertools import count
from typing import Any, get_args

from rich.text import Text

from clai_tui.config.variables import REFERENCE
from clai_tui.protocol import api, commands
from clai_tui.protocol.commands import Access, Change
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.memory import GetIndexStatus, SyncMemory
from clai_tui.ui.confirm import confirm
from clai_tui.ui.link import Link
from clai_tui.ui.look import line, passage
from clai_tui.ui.settings import home_sheets
from clai_tui.ui.settings.dialogs import report, while_saying
from clai_tui.ui.settings.editor import CONFIG, Editor, part, read, write
from clai_tui.ui.settings.form import Field, FieldError, Form, Values
from clai_tui.ui.settings.section import (
    Row,
    Section,
    Verb,
    adding,
    findings_text,
    key_rows,
    marked,
    removing,
    sending,
)

_URLS = ("notify", "urls")


async def _add_target(link: Link) -> None:
    """Any part of such a URL may be its secret, so all but its scheme goes to the secret store."""

    async def save(values: Values) -> None:
        scheme, _, rest = (url := values["url"]).partition("://")
        if REFERENCE.search(url):
            return await write(link, CONFIG, Change(_URLS, url, "add"))
        if not (rest and re.fullmatch(r"[a-zA-Z][a-zA-Z0-9]{0,29}", scheme)):
            raise FieldError("url", "Write an Apprise URL, such as ntfy://my-topic.")
        taken = await link.call(commands.ListSecrets())
        name = next(name for n in count(1) if (name := f"NOTIFY_{scheme.upper()}_{n}") not in taken)
        await link.call(commands.StoreSecret(name, rest))
        try:
            await write(link, CONFIG, Change(_URLS, f"{scheme}://${{{name}}}", "add"))
        except ClaiError:
            await link.call(commands.DeleteSecret(name))
            raise

    fields = [Field("url", "Apprise URL", example="ntfy://my-topic", secret=True)]
    intro = "ntfy, Slack, Telegram, email, a webhook (json://) and more. It is kept as a secret."
    await link.app.push_screen_wait(Form("New target", fields, save, intro))


async def _send_test(link: Link) -> None:
    await report(link, "Test", findings_text(await while_saying(link, "Sending…", commands.SendTestAlert())))


async def _edit_targets(link: Link) -> None:
    await Editor(link, home_sheets.NOTIFY).open("Notifications")


async def _targets(link: Link, _: str) -> list[Row]:
    shown = part(await read(link, CONFIG), _URLS, list[str])
    written = part(await read(link, CONFIG, as_written=True), _URLS, list[str])
    test, rows = Verb("Send a test to every target", partial(_send_test, link), "test"), []
    for n, (label, url) in enumerate(zip(shown, written, strict=False)):
        remove = partial(write, link, CONFIG, Change(_URLS, url, "remove"))
        edit = Verb("Edit", partial(_edit_targets, link), "edit")
        verbs = [test, edit, removing(link, label, "It gets no more alerts.", remove)]
        rows.append(Row(str(n), label, Text(), "What ${NAME} stands for is under Secrets.", verbs))
    if rows:
        rows.append(Row("+test", "→ Send a test", Text(), "To every target.", [test]))
    about = "Without one, an alert only rings the terminals that are attached."
    return [*rows, adding("Add a target", partial(_add_target, link), about)]


async def _add_token(link: Link) -> None:
    async def save(values: Values) -> api.NewToken:
        scope: Any = values["scope"]
        try:
            return await link.call(api.CreateToken(values["name"], scope))
        except UsageError as error:
            raise FieldError("name", str(error)) from None

    about = "read: look only. run: also start runs. admin: everything, settings and approvals too."
    fields = [
        Field("name", "Name", example="dashboard"),
        Field("scope", "Scope", choices=get_args(Access), help=about),
    ]
    if new := await link.app.push_screen_wait(Form("New token", fields, save)):
        text = Text.assemble(("Copy it now: it is shown only this once.\n\n", "muted"), (new.token, "bold"))
        await report(link, f"Token {new.name}", text, new.token)


async def _api(link: Link, _: str) -> list[Row]:
    status = await link.call(api.GetApiStatus())
    level = "error" if status.problem else "warning" if status.beyond_loopback else "ok" if status.url else ""
    words = status.problem or status.url or "off"
    exposed = "It has no TLS, and other machines can reach it.\n" * status.beyond_loopback
    rows = [Row("status", "TCP listener", marked(level, words), f"{exposed}{words}\nSocket: {status.socket}")]
    rows += await key_rows(link, "API", home_sheets.API)
    for token in await link.call(api.ListTokens()):
        used = token.last_used_at and f"used {link.clock.when(token.last_used_at)}"
        revoke = sending(link, api.RevokeToken(token.name), f"Revoked {token.name}.")
        verb = removing(link, token.label, "Whoever uses it is refused at once.", revoke, "Revoke")
        value = Text.assemble(token.scope, (f"  {used or 'never used'}", "muted"))
        rows.append(Row(token.label, f"Token {token.name}", value, "Only its hash is kept.", [verb]))
    return [*rows, adding("Add a token", partial(_add_token, link), "Every caller over TCP needs one.")]


async def _store_secret(link: Link, name: str = "") -> None:
    async def save(values: Values) -> str:
        if not name and values["name"] in await link.call(commands.ListSecrets()):
            raise FieldError("name", "There is such a secret already. Open its row to replace it.")
        return await link.call(commands.StoreSecret(name or values["name"], values["value"]))

    fields = [Field("name", "Name", example="GH_TOKEN")] * (not name) + [Field("value", "Value", secret=True)]
    if where := await link.app.push_screen_wait(Form(name or "New secret", fields, save)):
        link.tell(f"Stored in {where}.")


async def _secrets(link: Link, _: str) -> list[Row]:
    rows = []
    for name in await link.call(commands.ListSecrets()):
        delete = sending(link, commands.DeleteSecret(name), f"Deleted {name}.")
        verbs = [
            Verb("Replace its value", partial(_store_secret, link, name), "edit"),
            removing(link, name, "What uses it stops working. It cannot be brought back.", delete, "Delete"),
        ]
        rows.append(Row(name, name, line("stored", "muted"), "A value can be replaced, never shown.", verbs))
    about = "Name it under an agent's Access, or as ${NAME} in a server's or a target's settings."
    return [*rows, adding("Add a secret", partial(_store_secret, link), about)]


async def _rebuild(link: Link) -> None:
    if not await confirm(link, "Rebuild the index?", "Every note is read and embedded again."):
        return
    synced = await while_saying(link, "Rebuilding the index…", SyncMemory(rebuild=True))
    link.tell(f"Notes in the index: {sum(workspace.notes for workspace in synced)}.")


async def _memory(link: Link, _: str) -> list[Row]:
    status = await link.call(GetIndexStatus())
    level = "warning" if status.problem else "ok" if status.state == "ready" else ""
    value = marked(level, status.state, f"{status.done / status.total:.0%}" if status.total else "")
    verb = Verb("Rebuild", partial(_rebuild, link))
    index = Row("index", "Index", value, status.problem or "Open it to rebuild it from the notes.", [verb])
    return [*await key_rows(link, "Memory", home_sheets.MEMORY), index]


async def _back_up(link: Link) -> None:
    await report(link, "Backup", passage(await while_saying(link, "Copying…", commands.Backup())))


async def _doctor(link: Link, _: str) -> list[Row]:
    findings = await link.call(commands.Diagnose())
    findings.sort(key=lambda finding: ("error", "warning", "ok").index(finding.level))
    rows = []
    for n, finding in enumerate(findings):
        detail = finding.detail + f"\nFix: {finding.fix}" * bool(finding.fix)
        show = Verb("Read", partial(report, link, finding.name, passage(detail), finding.fix))
        rows.append(Row(str(n), finding.name, marked(finding.level, finding.detail), detail, [show]))
    back_up = Verb("Back up", partial(_back_up, link))
    return [*rows, Row("+backup", "→ Back up the database", Text(), "To the state folder.", [back_up])]


NOTIFICATIONS = Section("Where alerts go while you are away.", _targets, (home_sheets.NOTIFY,))
API = Section("For scripts, dashboards and webhooks.", _api, (home_sheets.API,))
SECRETS = Section("Kept in the keyring, or in a file that only you can read.", _secrets)
MEMORY = Section("How notes are recalled, unless a workspace says otherwise.", _memory, (home_sheets.MEMORY,))
DOCTOR = Section("A test of this machine and the settings, worst first.", _doctor, polled=False)
