"""A coding CLI behind the provider Protocol."""

import re
import secrets
import shutil
from contextlib import suppress
from functools import partial
from typing import Any

import anyio

from clai_tui.config.coding_clis import CODING_CLIS, DEFAULT_MODEL
from clai_tui.config.models.provider import WRAPPED_KINDS
from clai_tui.protocol.fleet import Finding, ModelInfo
from clai_tui.protocol.runs import Usage
from clai_tui.providers.api import estimates
from clai_tui.providers.base import Listener, ModelRequest, ProviderError, Reply
from clai_tui.providers.cli.attempt import forget_attempt, record_attempt
from clai_tui.providers.cli.bookmark import Bookmark
from clai_tui.providers.cli.driver import ConversationLost, Login
from clai_tui.providers.cli.drivers import driver_for
from clai_tui.providers.cli.launcher import Launcher, Surroundings
from clai_tui.providers.cli.session import Session
from clai_tui.providers.endpoint import Endpoint
from clai_tui.providers.pricing import priced

_PROBES = "probe"
_CLOSING_SECONDS = 5


class Sessions:
    """The CLIs that are running."""

    def __init__(self, around: Surroundings) -> None:
        self.around = around
        self.by_run: dict[str, Session] = {}
        self._by_chat: dict[str, Session] = {}

    def end(self, run: str) -> Session | None:
        if session := self.by_run.pop(run, None):
            session.close()
        return session

    async def vacate(self, chat: str) -> None:
        """The chat's last CLI may still be saving its conversation."""
        if session := self._by_chat.get(chat):
            session.close()
            await session.closed.wait()

    async def start(self, session: Session, run: str, chat: str) -> None:
        self._make_room(session.launcher)
        await self.around.spawn(partial(self._serve, session, chat, keep_folder=bool(run)))
        self._by_chat[chat] = session
        if run:
            self.by_run[run] = session

    def _make_room(self, launcher: Launcher) -> None:
        """A CLI that waits holds no slot, but hundreds of megabytes. One that is closed is rebuilt later."""
        running = [s for s in self.by_run.values() if s.running and s.launcher.name == launcher.name]
        idle = [session for session in running if session.idle_since is not None]
        if idle and len(running) >= 2 * launcher.settings.max_concurrent:
            min(idle, key=lambda session: session.idle_since or 0).close()

    async def _serve(self, session: Session, chat: str, keep_folder: bool) -> None:
        try:
            await session.serve()
        finally:
            if self._by_chat.get(chat) is session:
                del self._by_chat[chat]
            if not keep_folder:
                shutil.rmtree(session.launcher.scratch, ignore_errors=True)


class CliProvider:
    def __init__(self, endpoint: Endpoint, key: str | None, sessions: Sessions) -> None:
        self._endpoint = endpoint
        self._sessions = sessions
        self._driver = driver_for(endpoint.settings.kind)
        self._wrapped = endpoint.settings.kind in WRAPPED_KINDS
        self._launcher = partial(Launcher, sessions.around, endpoint.name, endpoint.settings, key)

    async def complete(self, request: ModelRequest, listener: Listener) -> Reply:
        try:
            return await self._complete(request, listener)
        except BaseException as error:
            session = self._sessions.end(request.run)
            if session and self._wrapped:
                # It can write in the workspace, so the run must not end before it has.
                with anyio.move_on_after(_CLOSING_SECONDS, shield=True):
                    await session.closed.wait()
            if isinstance(error, ProviderError):
                error.args = (self._sessions.around.mask(str(error)),)
                if not self._driver.has_tools and request.run:
                    # A command may have done half of its work, which a retry would do again.
                    error.retryable = error.kind == "rate_limit"
                    forget_attempt(self._launcher(request.cache_key).scratch)
            raise

    def estimate(self, request: ModelRequest, output_characters: int) -> Usage:
        return priced(estimates.usage(request, output_characters), self._endpoint, [request.model])

    async def list_models(self) -> list[ModelInfo]:
        return [ModelInfo(id=DEFAULT_MODEL), *await self._driver.models(self._launcher(_PROBES))]

    async def diagnose(self, label: str) -> Finding:
        """Its version and login state. No model is asked."""
        launcher, known = self._launcher(_PROBES), CODING_CLIS.get(self._endpoint.settings.kind)
        number = re.search(r"\d+(\.\d+)+", await self._driver.version(launcher))
        about = f"{launcher.title} {number[0]}" if number else launcher.title
        if known and (not number or number[0] != known.tested):
            about += f" (tested with {known.tested})"
        login = Login(True, "API key") if launcher.key else await self._driver.login(launcher)
        if login.logged_in is False:
            return Finding(label, "error", f"{about}, not logged in.", launcher.login_fix)
        state = "logged in" if login.logged_in else "login state unknown"
        detail = f"{about}, {state}{f' ({login.detail})' if login.detail else ''}."
        if not self._endpoint.settings.sandbox:
            fix = "Remove `sandbox = false`, and grant what it needs with `read` and `write`."
            return Finding(label, "warning", f"{detail} UNSANDBOXED: it has all of your rights.", fix)
        if known and not launcher.key and not self._endpoint.settings.prices:
            detail += " Budgets count its work at API prices, even on a subscription."
        return Finding(label, "ok", detail)

    async def aclose(self) -> None:
        """Sessions end with their runs."""

    async def _complete(self, request: ModelRequest, listener: Listener) -> Reply:
        name = self._endpoint.name
        if not request.run:
            return await self._begin(request, listener, f"aside-{secrets.token_hex(8)}")
        session = self._sessions.by_run.get(request.run)
        same = session and (session.launcher.name, session.model) == (name, request.model)
        if session and same and (unseen := session.unseen(request)):
            return await session.reply(request, unseen, listener)
        chat = request.cache_key
        await self._sessions.vacate(chat)
        folder = self._launcher(chat).scratch
        interrupted = self._wrapped and await anyio.to_thread.run_sync(record_attempt, folder, request)
        bookmark = Bookmark.take(folder)
        usable = bookmark and bookmark.kind == self._endpoint.settings.kind
        if bookmark and usable and (unseen := bookmark.position.unseen(request.messages, name)):
            with suppress(ConversationLost):
                return await self._begin(request, listener, chat, bookmark.resume, len(unseen))
            await self._sessions.vacate(chat)
        return await self._begin(request, listener, chat, interrupted=interrupted)

    async def _begin(
        self,
        request: ModelRequest,
        listener: Listener,
        place: str,
        resume: dict[str, Any] | None = None,
        unseen: int = 0,
        *,
        interrupted: bool = False,
    ) -> Reply:
        """With the last `unseen` messages of a conversation to resume, or else with all."""
        launcher = self._launcher(place, self._sessions.around.agent_of(request.run))
        session = Session(self._driver, launcher, request, resume, interrupted)
        with anyio.CancelScope(shield=True):
            await self._sessions.start(session, request.run, place)
        try:
            return await session.reply(request, request.messages[-unseen:], listener)
        finally:
            if not request.run:
                session.close()
