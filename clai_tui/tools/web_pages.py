"""A fetched page as text for a model."""

from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.tools.base import ToolError
from clai_tui.tools.web_client import Page
from clai_tui.tools.web_process import run_module

_HTML = ("text/html", "application/xhtml+xml")
_NOT_TEXT = ("image/", "audio/", "video/", "font/", "application/pdf")


async def readable(page: Page, raw: bool, sandbox: Sandbox) -> str:
    """With no working sandbox, HTML is not parsed at all."""
    if page.media_type in _HTML and page.body.strip() and not raw and not sandbox.problem:
        arguments = [str(page.url.copy_with(userinfo=b"")), page.charset or ""]
        markdown = await run_module(
            sandbox, "clai_tui.tools.web_markdown", "Converting the page", arguments, page.body
        )
        return markdown.decode() or "The page has no text; it may need JavaScript. raw=true shows its HTML."
    text = page.body.decode(page.charset or "utf-8-sig", "replace")
    if "\0" in text or (page.media_type.startswith(_NOT_TEXT) and not page.media_type.endswith("+xml")):
        kind = page.media_type or "binary data"
        raise ToolError(
            f"{page.url} is {kind} ({len(page.body)} bytes), not text. Download it with the shell."
        )
    return text
