"""One request and the keys that decide it.

The keys work only while the panel has the focus, which a person must give it, and which it gives back as soon
as it shows another request. So no key meant for something else decides anything.
"""

import time
from functools import partial
from typing import ClassVar, Literal

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from clai_tui.protocol.commands import Decide
from clai_tui.protocol.inbox import Request, Scope
from clai_tui.protocol.plain_text import one_line
from clai_tui.ui.actions import bindings
from clai_tui.ui.inbox.request_text import WANTS, RequestText, kind_of, spelled
from clai_tui.ui.link import NO_ALERTS, Link
from clai_tui.ui.look import line

_SECONDS_TO_NOTICE = 1


class RequestPanel(VerticalScroll, can_focus=False):
    DEFAULT_CLASSES = NO_ALERTS
    BINDINGS: ClassVar[list[BindingType]] = bindings("Request")
    DEFAULT_CSS = """
    RequestPanel { padding: 0 1; border: round $warning 60%; border-title-color: $warning; }
    RequestPanel { border-subtitle-color: $warning; border-title-style: bold; }
    RequestPanel:focus { border: heavy $warning; }
    """

    def __init__(self, link: Link, way_back: Widget, entry_key: str) -> None:
        super().__init__()
        self._link = link
        self._way_back = way_back
        self._entry_key = entry_key
        self._body = Static()
        self._decided = ""
        self._readable_at = 0.0
        self._measured: Request | None = None
        self.request: Request | None = None

    def compose(self) -> ComposeResult:
        yield self._body

    def on_mount(self) -> None:
        self._link.restyled.subscribe(self, lambda _: self._body.refresh(layout=True))

    def show(self, request: Request | None) -> None:
        if request == self.request:
            return
        self.action_leave()
        last = self.request
        gone = last and last.id not in self._link.fleet.inbox and last.id != self._decided
        if gone and (request or self.check_action("approve", ("once",))):  # the next may come a moment later
            self._readable_at = time.monotonic() + _SECONDS_TO_NOTICE
        self.request, self._measured = request, None
        if request:
            who = " · ".join(filter(None, (request.workspace, request.agent)))
            self.border_title = line(f"{who} {WANTS[kind_of(request)]}")
            self._body.update(RequestText(request, self._link))
            self.scroll_home(animate=False)
            self._invite()
            self.call_after_refresh(setattr, self, "_measured", request)

    def enter(self) -> None:
        if self.request:
            self.app.clear_notifications()  # they could cover part of it
            self.can_focus = True
            self.screen.set_focus(self)
            self.border_subtitle = None

    def on_click(self) -> None:
        self.enter()

    def _invite(self) -> None:
        self.border_subtitle = Text(f"{self._entry_key} to answer")

    def on_blur(self) -> None:
        if self.screen.focused is not self:
            self.can_focus = False
            self._invite()

    def action_leave(self) -> None:
        if self.is_attached and self.screen.focused is self:
            self.screen.set_focus(self._way_back)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if not (request := self.request):
            return False
        if action == "approve":
            offered = {
                "once": request.kind not in ("question", "login"),
                "always": request.setting,
                "domain": request.domain,
            }
            return bool(offered[str(parameters[0])])
        if action == "log_in":
            return request.kind == "login"
        if action in ("scroll_left", "scroll_right"):
            return False
        return action != "answer" or request.kind in ("question", "budget")

    def action_approve(self, scope: Scope) -> None:
        if self._measured is self.request:
            self._approve(self.request, scope)
        else:  # typed ahead: until it is laid out, a long request would pass for one that fits
            self.call_after_refresh(self._approve, self.request, scope)

    def _approve(self, request: Request | None, scope: Scope) -> None:
        if request is not self.request or self.screen.focused is not self:
            return
        if time.monotonic() < self._readable_at:
            self.border_subtitle = Text("The last one was settled elsewhere; this is another")
        elif self.scroll_y < self.max_scroll_y:
            self.scroll_page_down(animate=False)
            self.border_subtitle = Text("There is more to read; approve from its end")
        elif self.request:
            self._link.attempt(partial(self._decide, self.request, "approve", scope=scope))
            self.action_leave()

    def action_deny(self) -> None:
        if self.request:
            self._link.attempt(partial(self._deny, self.request))

    def action_answer(self) -> None:
        if self.request:
            self._link.attempt(partial(self._answer, self.request))

    def action_log_in(self) -> None:
        from clai_tui.ui.settings import log_in

        if self.request:
            log_in(self._link, self.request.entries[0])

    async def _decide(
        self,
        request: Request,
        decision: Literal["approve", "deny", "answer"],
        text: str = "",
        scope: Scope = "once",
    ) -> None:
        self._decided = request.id
        await self._link.call(Decide(request.id, decision, self._link.person, scope, text))

    async def _deny(self, request: Request) -> None:
        from clai_tui.ui.settings.form import Field, Form

        field = Field("reason", "Reason, for the agent (optional)", required=False)
        what = one_line(spelled(request.summary[:300], self._link), 140)
        form = Form(
            "Deny", [field], lambda values: self._decide(request, "deny", values["reason"]), what, verb="Deny"
        )
        await self.app.push_screen_wait(form)

    async def _answer(self, request: Request) -> None:
        from clai_tui.ui.settings.form import Field, Form
        from clai_tui.ui.settings.picker import Choice, Picker

        if request.options:
            choices = [Choice(option, option) for option in request.options]
            picker = Picker("Answer", choices, request.summary, own="Answer with", own_first=True)
            if answer := await self.app.push_screen_wait(picker):
                await self._decide(request, "answer", answer)
        else:
            field = Field("answer", "New cap" if request.kind == "budget" else "Your answer")
            form = Form(
                "Answer",
                [field],
                lambda v: self._decide(request, "answer", v["answer"]),
                request.summary,
                verb="Answer",
            )
            await self.app.push_screen_wait(form)
