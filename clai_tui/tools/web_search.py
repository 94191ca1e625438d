"""The search services of `[search]`."""

import html
import re
import socket
from collections.abc import Callable

import anyio
import msgspec
from msgspec import Struct

from clai_tui.config.models.home import SearchSettings
from clai_tui.protocol.plain_text import one_line
from clai_tui.sandbox.network.guard import NetworkGuard
from clai_tui.sandbox.network.proxy import serve_proxy
from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.tools.base import ToolError
from clai_tui.tools.web_client import endpoint_of, get, parse_url
from clai_tui.tools.web_process import run_module

_URLS = {
    "duckduckgo": "https://html.duckduckgo.com/html/",
    "brave": "https://api.search.brave.com/res/v1/web/search",
}


class Result(Struct, frozen=True):
    url: str
    title: str | None = None
    content: str | None = None
    description: str | None = None
    """Brave's name for the excerpt, in HTML."""

    def __str__(self) -> str:
        excerpt = self.content or html.unescape(re.sub(r"</?strong>", "", self.description or ""))
        lines = (one_line(self.title or ""), one_line(self.url, 2000), one_line(excerpt, 500))
        return "\n   ".join(filter(None, lines))


class _Results(Struct, frozen=True):
    results: list[Result]


class _BraveAnswer(Struct, frozen=True):
    web: _Results | None = None


class SearchService:
    def __init__(
        self, settings: SearchSettings, secret: Callable[[str], str | None], sandbox: Sandbox
    ) -> None:
        self._sandbox = sandbox
        if not (url := settings.url or _URLS.get(settings.kind)):
            raise ToolError("SearXNG needs `url` under [search] in config.toml. Tell the operator.")
        self._kind = settings.kind
        self._url = parse_url(url)
        self.listed_hosts = (str(endpoint_of(self._url)),) if settings.url else ()
        """An address that the operator wrote counts as listed, for searching only."""
        name = settings.secret or ("BRAVE_API_KEY" if settings.kind == "brave" else None)
        self._key = (secret(name) or "").strip() if name else ""
        if name and not self._key:
            raise ToolError(
                f"The search key {name} is neither a stored secret nor a variable. Tell the operator."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise ToolError(f"The search key {name} has characters that no key has. Tell the operator.")

    async def search(self, guard: NetworkGuard, query: str, count: int) -> list[Result]:
        try:
            if self._kind == "duckduckgo":
                results = await self._duckduckgo(guard, query)
            elif self._kind == "searxng":
                results = await self._searxng(guard, query)
            else:
                results = await self._brave(guard, query, count)
        except msgspec.DecodeError as error:
            raise ToolError(f"{self._url.host} did not answer with {self._kind} results: {error}.") from error
        return results[:count]

    async def _searxng(self, guard: NetworkGuard, query: str) -> list[Result]:
        url = self._url.copy_with(path=self._url.path.rstrip("/").removesuffix("/search") + "/search")
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        page = await get(guard, url.copy_merge_params({"q": query, "format": "json"}), headers)
        self._check(page.status, {403: "add json to search.formats in its settings.yml"})
        return msgspec.json.decode(page.body, type=_Results).results

    async def _brave(self, guard: NetworkGuard, query: str, count: int) -> list[Result]:
        headers = {"Accept": "application/json", "X-Subscription-Token": self._key}
        page = await get(guard, self._url.copy_merge_params({"q": query, "count": count}), headers)
        self._check(page.status, dict.fromkeys((401, 403, 422), "check the key"))
        web = msgspec.json.decode(page.body, type=_BraveAnswer).web
        return web.results if web else []

    async def _duckduckgo(self, guard: NetworkGuard, query: str) -> list[Result]:
        """ddgs brings its own HTTP client, so it is given our proxy for as long as it runs."""
        await guard.permit(endpoint_of(self._url))
        if self._sandbox.problem:
            raise ToolError(
                "DuckDuckGo's pages are only parsed in a sandbox, and none works. Tell the operator: "
                "`clai doctor` prints the fix, and the other kinds of [search] need no sandbox."
            )
        outcome: bytes | ToolError
        with socket.create_server(("127.0.0.1", 0)) as listener:
            arguments = [f"http://127.0.0.1:{listener.getsockname()[1]}", str(self._url)]
            async with anyio.create_task_group() as proxy:
                proxy.start_soon(serve_proxy, listener, guard)
                try:
                    outcome = await run_module(
                        self._sandbox,
                        "clai_tui.tools.web_duckduckgo",
                        "The search",
                        arguments,
                        query.encode(),
                        network=True,
                    )
                except ToolError as error:
                    outcome = error
                proxy.cancel_scope.cancel()
        if isinstance(outcome, ToolError):
            raise outcome
        return msgspec.json.decode(outcome, type=list[Result])

    def _check(self, status: int, hints: dict[int, str]) -> None:
        if status != 200:
            hint = {429: "too many searches; wait", **hints}.get(status)
            raise ToolError(f"{self._url.host} answered {status}" + (f": {hint}." if hint else "."))
