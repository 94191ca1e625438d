"""`web_fetch` and `web_search`."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated, Any

import anyio
from msgspec import Meta, structs

from clai_tui.config.agents import Agent
from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.models.home import SearchSettings
from clai_tui.sandbox.network.dialer import Dialer
from clai_tui.sandbox.network.guard import NetworkGuard, Refused, Unreachable
from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.tools.base import Arguments, Caller, Denied, Output, Tool, ToolError

_KEPT_PAGES = 4


class FetchArguments(Arguments, frozen=True):
    url: Annotated[str, Meta(min_length=1, max_length=16_384)]
    offset: Annotated[int, Meta(ge=0, description="The character to start at.")] = 0
    max_chars: Annotated[int, Meta(ge=1, le=200_000)] = 20_000
    raw: Annotated[bool, Meta(description="Return HTML as it is.")] = False


class SearchArguments(Arguments, frozen=True):
    query: Annotated[str, Meta(pattern=r"\S", max_length=1000)]
    max_results: Annotated[int, Meta(ge=1, le=20)] = 8


class _WebTool[A: Arguments](Tool[A]):
    concurrent = True
    resumable = True  # they only GET; so a host request still waits after a restart

    def __init__(self, sandbox: Sandbox, dialer: Dialer | None) -> None:
        self._sandbox = sandbox
        self._dialer = dialer

    def offered_to(self, agent: Agent) -> bool:
        return agent.settings.network != "off"

    @contextmanager
    def _guard(self, caller: Caller, settings: Callable[[], AgentSettings]) -> Iterator[NetworkGuard]:
        try:
            yield NetworkGuard(settings, caller.ask, lambda _: None, dialer=self._dialer)
        except Refused as refusal:
            raise Denied(str(refusal), "network") from refusal
        except Unreachable as error:
            raise ToolError(str(error)) from error


class WebFetch(_WebTool[FetchArguments]):
    name = "web_fetch"
    description = "Fetch a URL. HTML comes back as Markdown, other text as it is. Long pages come in parts."
    arguments = FetchArguments

    def __init__(self, sandbox: Sandbox, dialer: Dialer | None = None) -> None:
        super().__init__(sandbox, dialer)
        self._unfinished: OrderedDict[tuple[str, str, bool], str] = OrderedDict()
        """Pages that a run is part-way through, so that their parts fit together."""

    async def execute(self, arguments: FetchArguments, caller: Caller) -> Output:
        await anyio.to_thread.run_sync(import_module, "clai_tui.tools.web_client")
        from clai_tui.tools.web_client import get, parse_url
        from clai_tui.tools.web_pages import readable

        url = parse_url(arguments.url)
        key = (caller.run.id, str(url), arguments.raw)
        text = self._unfinished.pop(key, None)
        failed = False
        if text is None or arguments.offset == 0:
            with self._guard(caller, lambda: caller.agent.settings) as guard:
                page = await get(guard, url)
            failed = page.status >= 300
            heading = f"HTTP {page.status} from {page.url}\n\n" if failed or page.url != url else ""
            text = caller.masker.mask(heading + await readable(page, arguments.raw, self._sandbox))
        end = arguments.offset + arguments.max_chars
        if arguments.offset and arguments.offset >= len(text):
            raise ToolError(f"The offset is past the end: the page has {len(text)} characters.")
        part = text[arguments.offset : end] or "The page is empty."
        if end < len(text):
            part += f"\n\n[Characters {arguments.offset} to {end} of {len(text)}. Go on with offset={end}.]"
            self._unfinished[key] = text
            if len(self._unfinished) > _KEPT_PAGES:
                self._unfinished.popitem(last=False)
        return Output(part, is_error=failed)


class WebSearch(_WebTool[SearchArguments]):
    name = "web_search"
    description = "Search the web. Returns titles, URLs and excerpts; read a result with web_fetch."
    arguments = SearchArguments

    def __init__(
        self,
        search: Callable[[], SearchSettings],
        secret: Callable[[str], str | None],
        sandbox: Sandbox,
        dialer: Dialer | None = None,
    ) -> None:
        super().__init__(sandbox, dialer)
        self._search = search
        self._secret = secret

    async def execute(self, arguments: SearchArguments, caller: Caller) -> Output:
        await anyio.to_thread.run_sync(import_module, "clai_tui.tools.web_search")
        from clai_tui.tools.web_search import SearchService

        service = SearchService(self._search(), self._secret, self._sandbox)

        def settings() -> AgentSettings:
            own = caller.agent.settings
            return structs.replace(own, allow_hosts=service.listed_hosts)

        with self._guard(caller, settings) as guard:
            results = await service.search(guard, arguments.query, arguments.max_results)
        return Output("\n\n".join(f"{n}. {result}" for n, result in enumerate(results, 1)) or "No results.")


def web_tools(
    search: Callable[[], SearchSettings], secret: Callable[[str], str | None], sandbox: Sandbox
) -> list[Tool[Any]]:
    return [WebFetch(sandbox), WebSearch(search, secret, sandbox)]
